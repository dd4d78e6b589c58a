#!/usr/bin/env bash
# `npm test`: installs, builds, lints and tests. With arguments, it runs only the test files whose paths hold them.
set -euo pipefail
cd "$(dirname "$0")/.."

bash scripts/setup.sh tests
npm run --silent build
# Node takes long to load these at each start, and the tests reach only loopback with it.
vitest() { env -u NODE_EXTRA_CA_CERTS node_modules/.bin/vitest run "$@"; }
if [ $# -gt 0 ]; then
  vitest "$@"
else
  npm run --silent lint
  echo 'The files named *.slow.test.ts are left to `npm test -- slow`.'
  vitest --exclude '**/*.slow.test.ts'
fi
