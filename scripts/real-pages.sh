#!/usr/bin/env bash
# Tries the shipped profiles against real pages, with a scripted model behind them. The pages are installed in .cache/.
# Usage: scripts/real-pages.sh [open-webui] [llama-cpp]
set -euo pipefail
cd "$(dirname "$0")/.."
pages=("$@")
[ $# -gt 0 ] || pages=(open-webui llama-cpp)

for page in "${pages[@]}"; do
  folder=$PWD/.cache/$page
  [ ! -e "$folder/installed" ] || continue
  case $page in
    open-webui)
      .venv/bin/uv venv --quiet --clear --python '>=3.11,<3.13' "$folder"
      .venv/bin/uv pip install --quiet --python "$folder" open-webui
      ;;
    llama-cpp)
      command -v micromamba >/dev/null || { echo "llama.cpp comes from conda-forge: install micromamba." >&2; exit 2; }
      micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge 'llama.cpp=*=cpu*'
      ;;
    *)
      echo "Unknown page $page: choose open-webui or llama-cpp." >&2
      exit 2
      ;;
  esac
  touch "$folder/installed"
done

exec npx tsx test/support/pages/real-pages.ts "${pages[@]}"
