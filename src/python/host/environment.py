"""nightfit's own Python environments: a whole one, or an overlay on the packages of the user's `python`."""

from __future__ import annotations

import json
import operator
import os
import re
import sys
import threading
from pathlib import Path

from . import builds, sandbox, variables
from .installer import Installer, InstallFailed
from .workspace import Workspace, delete, digest, locked, replace_text

COMPARE = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "==": operator.eq}
# These are built for each other and for the image's driver.
TORCH = re.compile(r"torch(vision|audio)?|(pytorch-)?triton|nvidia-(cu|nccl|nv).+")
PIP = '#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n'


def normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def name_of(requirement: str) -> str:
    return normalise(re.split(r"[^\w.-]", requirement)[0])


def release(version: str) -> list[int] | None:
    parts = version.partition("+")[0].split(".")
    return [*map(int, parts), *[0] * (6 - len(parts))] if all(part.isdigit() for part in parts) else None


def plainly_meets(version: str, requirement: str) -> bool:
    """Settles the simple cases with no installer. False where it takes one to know."""
    clauses = re.sub(r"^[\w.-]+|\s", "", requirement)
    for clause in filter(None, clauses.split(",")):
        sign = clause[:2] if clause[:2] in COMPARE else clause[0]
        have, want = release(version), release(clause[len(sign) :])
        if clause != f"=={version}" and not (sign in COMPARE and have and want and COMPARE[sign](have, want)):
            return False
    return True


def installed(sites: list[Path]) -> dict[str, str]:
    """Read from folder names, which is a hundred times faster than importlib.metadata."""
    found: dict[str, str] = {}
    for site in filter(Path.is_dir, sites):
        for entry in os.listdir(site):
            if match := re.fullmatch(r"(\w[\w.]*)(?:-([^-]+))?(?:-py.*)?\.(?:dist|egg)-info", entry):
                found.setdefault(normalise(match[1]), match[2] or "")
    return found


def torch_pins(packages: dict[str, str]) -> list[str]:
    if not packages.get("torch"):
        return []
    pins = [f"{name}=={have.partition('+')[0]}" for name, have in packages.items() if have and TORCH.fullmatch(name)]
    return [*pins, "numpy<2"] if plainly_meets(packages["torch"], "torch<2.3") else pins


class Environment:
    def __init__(self, space: Workspace, name: str) -> None:
        self.space = space
        self.overlay: bool = space.settings["overlay"]
        self.shared = name == "default"
        self.tools = space.workdir / "tools"
        self.gpu = builds.local_gpu() if self.shared else None  # a saved model's own versions come first
        # A volume may come back on a machine with another driver.
        key = digest(sys.prefix, sys.version, self.overlay, *builds.limits(self.gpu))
        self.folder = space.workdir / "envs" / f"{name}-{key}"
        self.python = self.folder / "bin" / "python"
        self.made = self.folder / "made"
        self.installing = self.folder / "installing"
        # Outside the folder, which an install can write to.
        self.untrusted = self.folder.with_name(f"{self.folder.name}.untrusted")
        self.met = self.folder / "met.json"
        sites = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
        self.borrowed = [Path(os.path.realpath(path)) for path in sites] if self.overlay else []

    def site(self) -> Path:
        return next(self.folder.glob("lib/*/site-packages"))

    def config(self) -> dict[str, str]:
        return dict(re.findall(r"(?m)^(\S+) = (.*)$", (self.folder / "pyvenv.cfg").read_text("utf-8")))

    def version(self) -> str:
        config = self.config()
        return config.get("version") or config["version_info"]

    def variables(self) -> dict[str, str]:
        kept = variables.allowed()
        folders = [self.python.parent, *([Path(sys.executable).parent] if self.overlay else [])]
        path = os.pathsep.join([*map(str, folders), kept.get("PATH", os.defpath)])
        # On macOS, LightGBM needs an OpenMP library that only Homebrew would supply. scikit-learn brings one along.
        for library in (file for site in self.sites() for file in site.glob("sklearn/.dylibs/libomp.dylib")):
            kept.setdefault("DYLD_FALLBACK_LIBRARY_PATH", f"{library.parent}:/usr/local/lib:/usr/lib")
        return {**kept, "PATH": path, "VIRTUAL_ENV": str(self.folder), "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"}

    def sites(self) -> list[Path]:
        return [*self.folder.glob("lib/*/site-packages"), *self.borrowed]

    def packages(self) -> dict[str, str]:
        """Any build of XGBoost also counts as `xgboost`, whose files it has."""
        found = installed(self.sites())
        for name in ("xgboost-cu12", "xgboost-cpu"):
            if name in found:
                found.setdefault("xgboost", found[name])
        return found

    def remembered(self) -> dict[str, str]:
        """Requirements that an installer has met, and with which version."""
        return dict(json.loads(self.met.read_text())) if self.met.exists() else {}

    def ready(self, requirements: list[str]) -> bool:
        if not self.made.exists() or not self.python.exists() or self.installing.exists():
            return False
        packages, met = self.packages(), self.remembered()
        versions = {text: packages.get(name_of(text)) for text in requirements}
        return all(
            version is not None and (met.get(text) == version or plainly_meets(version, text))
            for text, version in versions.items()
        )

    def ensure(self, requirements: list[str], aborted: threading.Event, trusted: bool = True) -> str:
        """Makes the environment and installs what it lacks. Gives the installer's output.

        A package's code runs as it is built, and from a .pth file whenever this Python starts. So once one has come
        that nightfit did not choose, as any of a saved model's may be, every later install is sandboxed too.
        """
        if self.ready(requirements):
            return ""
        with locked(self.folder.with_name(f"{self.folder.name}.lock"), aborted) as lock:
            installer = Installer(self.tools, lock, aborted)
            if not self.made.exists() or not self.python.exists():
                self.create(installer)
            self.forget_half_installed()
            if not (trusted and self.shared):
                self.untrusted.touch()
            return "" if self.ready(requirements) else self.install(installer, requirements)

    def create(self, installer: Installer) -> None:
        delete(self.folder)
        # Training code needs 3.10, which uv can find or fetch for a host that has only 3.9.
        uv = installer.uv() if not self.overlay and sys.version_info[1] < 10 else None
        if not (uv and installer.works(uv, "venv", "--python", ">=3.10", self.folder)):
            installer.run(os.path.realpath(sys.executable), "-m", "venv", "--without-pip", self.folder)
        lines = [f"import site; site.addsitedir({str(site)!a})\n" for site in self.borrowed]
        replace_text(self.site() / "nightfit-overlay.pth", "".join(lines))
        for name in ("pip", "pip3"):  # else a script that calls pip would change the user's environment
            replace_text(self.python.with_name(name), PIP)
            self.python.with_name(name).chmod(0o755)
        self.keep_torch()
        self.made.touch()

    def keep_torch(self) -> list[str]:
        """Holds every pip here, a script's too, to the user's torch or one that suits the GPU. Gives pip's options."""
        pins = (torch_pins(installed(self.borrowed)) or builds.limits(self.gpu)) if self.shared else []
        file = self.folder / "constraints.txt"
        replace_text(file, "".join(f"{pin}\n" for pin in pins))
        replace_text(self.folder / "pip.conf", f"[install]\nconstraint = {file.as_uri()}\n" if pins else "")
        return ["--constraint", file.as_uri()] if pins else []  # The host's PIP_CONSTRAINT would override pip.conf.

    def forget_half_installed(self) -> None:
        """What a killed installer touched counts as missing, so it is installed again."""
        if self.installing.exists():
            began = self.installing.stat().st_mtime
            for record in self.site().glob("*.dist-info"):
                if record.stat().st_ctime >= began:
                    delete(record)
            self.installing.unlink()

    def has_build_for(self, requirement: str) -> bool:
        name, packages = name_of(requirement), self.packages()
        return name in packages and name not in installed(self.sites()) and plainly_meets(packages[name], requirement)

    def hint(self, output: str) -> str:
        if "(constraint) torch" in output and "torch" in installed(self.borrowed):
            return "\nThe host's own torch is kept: no install may replace it."
        if "torch<" in output and (limits := builds.limits(self.gpu)):
            return f"\nThis GPU and its driver need {limits[0]}."
        return ""

    def install(self, installer: Installer, requirements: list[str]) -> str:
        uv = None if self.overlay else installer.uv()  # uv does not see an overlay's borrowed packages; pip does
        options = self.keep_torch()
        # One that is there already is left out, or the installer would lay another build's files over its own.
        wanted = [builds.build_for(self.gpu, text) for text in requirements if not self.has_build_for(text)]
        if self.untrusted.exists() and sandbox.check(self.space):
            installer.confine(self.space, self)
            uv = uv and os.path.realpath(uv)
            if uv and not installer.works(*installer.walls, uv, "pip", "--help"):  # a shim into the hidden home folder
                uv = None
        self.installing.touch()
        try:
            if uv:  # A sandbox cannot write bytecode, so it is compiled now.
                options += ["--compile-bytecode", "--python", str(self.python)]
                output = installer.run_inside(uv, "pip", "install", *options, "--", *wanted)
            else:
                output = installer.pip_install(self.python, options, wanted)
        except OSError:  # killed, or out of disk: the mark stays
            raise
        except Exception as error:
            self.installing.unlink()
            if isinstance(error, InstallFailed):
                raise InstallFailed(f"{error}{self.hint(str(error))}") from None
            raise
        self.installing.unlink()
        packages = self.packages()
        met = {text: packages.get(name_of(text)) for text in requirements}
        replace_text(self.met, json.dumps({**self.remembered(), **met}))
        return output
