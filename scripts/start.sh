#!/usr/bin/env bash
# `npm start`: installs and builds, then runs nightfit with the arguments, or a short demonstration without any.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

bash "$root/scripts/setup.sh"
npm --prefix "$root" run --silent build
cd "${INIT_CWD:-$PWD}"
if [ $# = 0 ]; then
  table=$root/.cache/demo/breast-cancer.csv
  node "$root/dist/cli/demo.js" "$table"
  set -- run "$table" --target diagnosis --positive malignant --chat none --host local --mlflow off --time 30s
fi
exec node "$root/dist/cli/main.js" "$@"
