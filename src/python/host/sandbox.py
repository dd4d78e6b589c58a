"""The sandbox that jobs run in: what it hides and shows, and the command for bubblewrap or sandbox-exec."""

from __future__ import annotations

import functools
import glob
import os
import pwd
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from . import bytecode, seatbelt, variables
from .faults import UserFault
from .workspace import Workspace, digest

if TYPE_CHECKING:
    from .environment import Environment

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
PRIVATE = ("/tmp", "/var/tmp", "/run", "/etc/ssh", "/etc/shadow", "/Users", "/Volumes", "/private/var/folders")
WINDOWS_HOMES = "/mnt/?/Users"  # as WSL shows them
# These may be links to outside the home folder. A Python in ~/.local must not open the keyrings beside it.
IN_HOME = (".ssh", ".gnupg", ".aws", ".kaggle", ".netrc", ".config", ".mozilla", ".local")
KEY_SETTING = re.compile(r'(?im)^\s*Identity(?:File|Agent)[\s=]+"?([^"\n]+?)"?\s*$')


def is_seatbelt() -> bool:
    return shutil.which("sandbox-exec") is not None


@functools.cache
def obstacle(network: bool) -> str | None:
    """Why there can be no sandbox here."""
    if is_seatbelt():
        name, argv = "sandbox-exec", [*seatbelt.command({}, network), sys.executable, "-c", "import ctypes, socket"]
    elif shutil.which("bwrap"):
        name, argv = "bubblewrap", ["bwrap", *BASE, *([] if network else ["--unshare-net"]), "true"]
    else:
        return f"{'sandbox-exec' if sys.platform == 'darwin' else 'bubblewrap'} is not installed"
    trial = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return None if trial.returncode == 0 else f"{name} fails ({trial.stderr.strip()[-200:]})"


def check(space: Workspace) -> bool:
    """Whether jobs are sandboxed. Refuses where they have to be and cannot."""
    wanted = space.settings["sandbox"]
    if wanted == "off":
        return False
    reason = obstacle(space.settings["network"])
    if reason is None or wanted == "optional":
        return reason is None
    install = "Install bubblewrap and allow it user namespaces, or " if sys.platform == "linux" else "You can "
    if wanted == "required":
        raise UserFault(
            f"Host {space.name} can have no sandbox: {reason}.\n{install}remove `sandbox: true` and `network: false`."
        )
    raise UserFault(
        f"A chat's code could reach all your files on {space.name}, which has no sandbox: {reason}.\n"
        f"{install}accept that in config.yaml with `hosts: {{ {space.name}: {{ kind: local, sandbox: false }} }}`."
    )


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def credentials(home: Path) -> list[Path]:
    """A home folder, and the keys that it links to or that its ssh config names."""
    found = [home, *(home / name for name in IN_HOME)]
    with suppress(OSError):
        found += [path for path in (home / ".ssh").iterdir() if path.is_symlink()]
        named = KEY_SETTING.findall((home / ".ssh/config").read_text(errors="replace"))
        found += [home / re.sub(r"^(~|%d)/", "", name) for name in named]
    return found


def private(space: Workspace) -> set[Path]:
    homes = [Path.home()]
    with suppress(KeyError):  # ssh goes by this one, whatever HOME says.
        homes.append(Path(pwd.getpwuid(os.getuid()).pw_dir))
    paths: list[str | Path] = [*PRIVATE, *glob.glob(WINDOWS_HOMES), space.workdir, *space.settings["hidden"]]
    paths += variables.key_files()
    paths += [path for home in homes for path in credentials(home)]
    paths += filter(None, map(os.environ.get, ("SSH_AUTH_SOCK", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "XAUTHORITY")))
    return {real(path) for path in paths if os.path.exists(path)} - SYSTEM


def interpreter(environment: Environment, hidden: set[Path]) -> list[Path]:
    home = Path(environment.config()["home"])  # and not the link bin/python, which an install can change
    prefixes = [real(home / "python3").parent.parent, home.parent]
    prefixes += [real(sys.base_prefix), *([real(sys.prefix)] if environment.overlay else [])]
    shown = [environment.folder, *environment.borrowed]
    for prefix in prefixes:  # A prefix may be a hidden folder itself, as after `python -m venv .`
        shown += [prefix / part for part in ("bin", "lib", "lib64", "pyvenv.cfg")] if prefix in hidden else [prefix]
    return shown


def temporary(space: Workspace) -> Path:
    """The jobs' own temporary folder. macOS cannot give them a /tmp, and a socket's path must be short."""
    return real("/tmp") / f"nightfit-{digest(space.root)}" if is_seatbelt() else Path("/tmp")


def access(space: Workspace, environment: Environment) -> dict[Path, str]:
    """Everything is read-only, and the deepest rule over a path says whether it is hidden, shown or writable."""
    hidden = private(space)
    shown = [*interpreter(environment, hidden), space.code, real("/etc/resolv.conf")]
    shown += [Path(os.environ[name]).absolute() for name in variables.CERTIFICATES if os.environ.get(name)]
    shown += [Path("/run/opengl-driver"), Path("/run/current-system"), space.state / "view"]
    rules = dict.fromkeys(shown, "shown") | dict.fromkeys(hidden, "hidden")
    if data := space.data():
        rules[data] = "shown"
    rules[space.root] = rules[space.home] = "writable"
    return rules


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


def bubblewrap(space: Workspace, rules: dict[Path, str], network: bool) -> list[str]:
    argv = ["bwrap", *BASE, *([] if network else ["--unshare-net"])]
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


def command(
    space: Workspace, environment: Environment, rules: dict[Path, str] | None = None, network: bool | None = None
) -> list[str]:
    """What to put before a program and its arguments. The rules and the network are a job's unless given."""
    rules = rules or access(space, environment)
    network = space.settings["network"] if network is None else network
    if not is_seatbelt():
        return bubblewrap(space, rules, network)
    temporary(space).mkdir(mode=0o700, exist_ok=True)
    # macOS takes these out of the environment of its own programs.
    libraries = [f"{name}={value}" for name, value in environment.variables().items() if name.startswith("DYLD_")]
    profile = seatbelt.command(rules | {temporary(space): "writable"}, network)
    return [*profile, "/usr/bin/env", *libraries]


def confined(space: Workspace, env: dict[str, str]) -> dict[str, str]:
    """The variables for inside the sandbox, where the user's own caches are out of reach."""
    own = {"HOME": space.home, "TMPDIR": temporary(space), bytecode.VARIABLE: space.home / ".cache/bytecode"}
    kept = {name: value for name, value in env.items() if name not in variables.CACHES}
    return kept | {name: str(path) for name, path in own.items()} | {"NIGHTFIT_SANDBOX": "1"}
