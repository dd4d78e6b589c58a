#!/usr/bin/env bash
# Installs the last commit from its git URL into an empty project, and runs a search there.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

echo '{}' >package.json
npm install --no-audit --no-fund --loglevel=error "git+file://$root#$(git -C "$root" rev-parse HEAD)"
node node_modules/nightfit/dist/cli/demo.js table.csv
npx --no nightfit run table.csv --target diagnosis --mlflow off --iterations 2 --out run
ls run/report.html run/notebook.ipynb run/model
