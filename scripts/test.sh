#!/usr/bin/env bash
# `npm test`: installs, builds, lints and tests. With arguments, it runs only the tests that they name.
set -euo pipefail
cd "$(dirname "$0")/.."

bash scripts/setup.sh tests
npm run --silent build
[ $# -gt 0 ] || npm run --silent lint
npx vitest run "$@"
