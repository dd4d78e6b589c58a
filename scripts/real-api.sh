#!/usr/bin/env bash
# Proves the API wire formats against llama.cpp's server with a small model. Needs micromamba and scripts/setup.sh.
set -euo pipefail
cd "$(dirname "$0")/.."
cache=.cache/real-api
mkdir -p "$cache"

if [ ! -x "$cache/llama/bin/llama-server" ]; then
  command -v micromamba >/dev/null || { echo "Install micromamba, which fetches llama.cpp from conda-forge." >&2; exit 2; }
  micromamba create -q -y -p "$PWD/$cache/llama" --override-channels -c conda-forge 'llama.cpp=*=cpu*'
fi
if [ ! -f "$cache/model.gguf" ]; then
  HF_HOME="$cache/hub" HF_HUB_DISABLE_TELEMETRY=1 .venv/bin/uv run -q --no-project --isolated \
    --with gguf --with safetensors --with huggingface_hub scripts/real-api/convert.py "$cache/model.gguf"
fi
exec npx tsx scripts/real-api/prove.ts "$cache/llama/bin/llama-server" "$cache/model.gguf"
