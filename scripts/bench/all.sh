#!/usr/bin/env bash
# `npm run bench -- [NAME...]`: the benchmarks in this folder, one after another. Keep the machine idle meanwhile.
set -euo pipefail
cd "$(dirname "$0")/../.."

bash scripts/setup.sh tests
[ $# -gt 0 ] || set -- loop reply attempt-cost tables scoring resume honesty browser tracking slots upload disk images page
for name in "$@"; do
  echo "== $name"
  npx tsx --expose-gc "scripts/bench/$name.ts"
done
