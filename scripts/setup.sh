#!/usr/bin/env bash
# Installs what is missing of what nightfit needs to run or, given `tests` or `slurm`, of what those tests need too.
set -euo pipefail
cd "$(dirname "$0")/.."

apt_install() {
  if ! command -v apt-get >/dev/null; then
    echo "Install these with your system's package manager, then run this again: $*" >&2
    exit 2
  fi
  local sudo=""
  [ "$(id -u)" = 0 ] || sudo=sudo
  echo "About to install these system packages${sudo:+ with sudo}, with their services off: $*"
  $sudo apt-get update -qq
  # The tests start servers of their own. The system is to start none now, and none at the next boot.
  $sudo env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 RUNLEVEL=1 apt-get install -y -qq --no-install-recommends "$@" >/dev/null
  for package in "$@"; do
    case $package in openssh-server | rsync | munge | slurmd | slurmctld) ;; *) continue ;; esac
    for unit in $(dpkg -L "$package" | grep -E '/systemd/system/[^/@]+\.(service|socket)$' || true); do
      $sudo env DPKG_MAINTSCRIPT_PACKAGE="$package" deb-systemd-helper disable "${unit##*/}"
    done
    for script in $(dpkg -L "$package" | grep '^/etc/init\.d/' || true); do
      $sudo env SYSTEMD_OFFLINE=1 update-rc.d "${script##*/}" disable
    done
  done
}

# once STAMP INPUT COMMAND...: runs the command unless it has already run for this content of INPUT.
once() {
  local stamp=$1 sum
  sum=$(cksum <"$2")
  shift 2
  [ "$(cat "$stamp" 2>/dev/null)" = "$sum" ] && return
  "$@"
  echo "$sum" >"$stamp"
}

python_packages() {
  echo "Installing the Python packages for the tests into .venv/"
  [ -x .venv/bin/python ] || python3 -m venv .venv
  .venv/bin/python -m pip install -q uv
  .venv/bin/uv pip install -q --compile-bytecode --python .venv/bin/python -r test/requirements.txt
}

missing=()
python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3 python3-venv ca-certificates)
if command -v apt-get >/dev/null; then
  # LightGBM loads libgomp.
  wanted=(libgomp1 bubblewrap)
  [ $# = 0 ] || wanted+=(openssh-server openssh-client xvfb xauth procps python3-fusepy iproute2 rsync)
  [ "${1:-}" != slurm ] || wanted+=(slurmctld slurmd slurm-client munge)
  for package in "${wanted[@]}"; do
    dpkg-query -Wf '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
fi
[ ${#missing[@]} = 0 ] || apt_install "${missing[@]}"

npm_packages() {
  once node_modules/.installed package-lock.json npm ci --no-audit --no-fund --loglevel=error
}

# The makers' own commands, some 700 MB, which only the tests of the command chats start.
chat_commands() {
  echo "Installing the claude and codex commands into .cache/ for the tests"
  mkdir -p .cache/commands
  cp test/chat/command/package.json .cache/commands/
  npm install --prefix .cache/commands --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error
  node .cache/commands/node_modules/@anthropic-ai/claude-code/install.cjs
}

browser() {
  if grep -qs '^ID=ubuntu' /etc/os-release; then
    # Ubuntu's own Chromium is a snap, which cannot open a profile outside the home folder.
    wait "$npm"
    once node_modules/.chromium package-lock.json npx playwright install --with-deps chromium
  elif ! command -v chromium >/dev/null; then
    apt_install chromium fonts-dejavu-core
  fi
}

# Side by side, since each mostly waits for its downloads.
npm_packages &
npm=$!
if [ $# -gt 0 ]; then
  once .venv/.installed test/requirements.txt python_packages &
  python=$!
  once .cache/commands/.installed test/chat/command/package.json chat_commands &
  commands=$!
  browser
  wait "$python"
  wait "$commands"
fi
wait "$npm"
