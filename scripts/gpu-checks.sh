#!/usr/bin/env bash
# Proves the GPU path on a host: bash scripts/gpu-checks.sh [--host NAME] [--config FILE] [--rows N] [--only torch,xgboost,catboost] [--no-gpu]
# --no-gpu rehearses the same jobs on a host without one. Needs `npm ci`.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
exec "$root/node_modules/.bin/tsx" "$root/scripts/gpu-checks/checks.ts" "$@"
