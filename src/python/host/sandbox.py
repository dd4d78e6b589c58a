"""The bubblewrap command that jobs run under."""

from __future__ import annotations

import functools
import glob
import os
import shutil
import subprocess
import sys
from pathlib import Path

from . import variables
from .environment import Environment
from .faults import UserFault
from .workspace import Workspace

BASE = [
    "--unshare-pid",
    "--unshare-ipc",
    "--cap-drop",
    "ALL",
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--proc",
    "/proc",
]
SYSTEM = {Path(path) for path in ("/", "/usr", "/usr/bin", "/usr/lib", "/etc", "/dev", "/proc", "/sys")}
GPUS = ("/dev/nvidia*", "/dev/dri", "/dev/kfd", "/dev/dxg")


@functools.cache
def obstacle(network: bool) -> str | None:
    """Why there can be no sandbox here."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed" if sys.platform == "linux" else "bubblewrap needs Linux"
    argv = ["bwrap", *BASE, *([] if network else ["--unshare-net"]), "true"]
    trial = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return None if trial.returncode == 0 else f"bubblewrap fails ({trial.stderr.strip()[-200:]})"


def check(space: Workspace) -> tuple[bool, list[str]]:
    """Whether jobs are sandboxed, and a warning if they should have been."""
    wanted = space.settings["sandbox"]
    if wanted == "off":
        return False, []
    reason = obstacle(space.settings["network"])
    if reason is None:
        return True, []
    if wanted == "required":
        raise UserFault(
            f"Host {space.name} can have no sandbox: {reason}.\n"
            "Install bubblewrap and allow user namespaces, or remove `sandbox: true` and `network: false`."
        )
    return False, [f"Scripts run on {space.name} with no sandbox and can reach all your files: {reason}."]


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def interpreter(environment: Environment, hidden: set[Path]) -> list[Path]:
    prefixes = [real(environment.python).parent.parent, Path(environment.config()["home"]).parent]
    prefixes += [real(sys.base_prefix), *([real(sys.prefix)] if environment.overlay else [])]
    shown = [environment.folder, *environment.borrowed]
    for prefix in prefixes:  # A prefix may be a hidden folder itself, as after `python -m venv .`
        shown += [prefix / part for part in ("bin", "lib", "lib64", "pyvenv.cfg")] if prefix in hidden else [prefix]
    return shown


def mount(space: Workspace, rules: dict[Path, str]) -> list[str]:
    """Shows a folder of the workspace as /mnt/data. /mnt is read-only, so it is rebuilt around that."""
    mnt, point = Path("/mnt"), Path("/mnt/data")
    usable = mnt.is_dir() and not mnt.is_symlink() and os.access(mnt, os.R_OK)
    if not space.settings.get("mount") or not usable or any(path.is_relative_to(point) for path in rules):
        return []
    argv = ["--tmpfs", str(mnt)]
    for path in sorted(set(mnt.iterdir()) - {point}):
        # A link stays a link: binding it would show its target, hidden or not.
        argv += ["--symlink", os.readlink(path)] if path.is_symlink() else ["--ro-bind-try", str(path)]
        argv.append(str(path))
    return [*argv, "--symlink", str(space.root / space.settings["mount"]), str(point)]


def command(space: Workspace, environment: Environment) -> list[str]:
    """Everything is read-only, and the deepest rule over a path says whether it is hidden, shown or writable."""
    private: list[str | Path] = [Path.home(), "/tmp", "/var/tmp", "/run", space.workdir, *space.settings["hidden"]]
    hidden = {real(path) for path in private} - SYSTEM
    shown = [*interpreter(environment, hidden), space.code, real("/etc/resolv.conf")]
    shown += [Path(os.environ[name]).absolute() for name in variables.CERTIFICATES if os.environ.get(name)]
    shown += [Path("/run/opengl-driver"), Path("/run/current-system"), space.state / "view"]
    rules = dict.fromkeys(shown, "shown") | dict.fromkeys(hidden, "hidden")
    if data := space.data():
        rules[data] = "shown"
    rules[space.root] = rules[space.home] = "writable"

    argv = ["bwrap", *BASE, *([] if space.settings["network"] else ["--unshare-net"])]
    argv += mount(space, rules)
    for device in (device for pattern in GPUS for device in glob.glob(pattern)):
        argv += ["--dev-bind", device, device]
    for path in sorted(filter(os.path.exists, rules)):
        around = next((rules[parent] for parent in path.parents if parent in rules), "shown")
        if rules[path] == around:
            continue
        if rules[path] != "hidden":
            argv += ["--bind" if rules[path] == "writable" else "--ro-bind", str(path), str(path)]
        else:
            argv += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
    return [*argv, "--chdir", str(space.code), "--"]
