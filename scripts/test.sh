#!/usr/bin/env bash
# `npm test`: installs, builds, lints and tests. Given `slow`, `slurm` or parts of paths, it runs only those tests.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ "${1:-}" = slurm ]; then bash scripts/setup.sh slurm; else bash scripts/setup.sh tests; fi
npm run --silent build
# Node takes long to load these at each start, and the tests reach only loopback with it.
vitest() { env -u NODE_EXTRA_CA_CERTS node_modules/.bin/vitest run "$@"; }
case "${1:-}" in
  slow | slurm) vitest --project "$@" ;;
  "")
    # Beside the tests, in the time that they spend waiting.
    nice npm run --silent lint &
    lint=$!
    echo 'The longest tests are left to `npm test -- slow`, and those on Slurm to `npm test -- slurm`.'
    status=0
    vitest --project unit --project system || status=$?
    wait "$lint"
    exit "$status"
    ;;
  *) vitest --project '!slurm' "$@" ;;
esac
