"""Running uv and pip."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import IO, TYPE_CHECKING

from . import sandbox, variables
from .faults import Offline
from .workspace import Workspace

if TYPE_CHECKING:
    from .environment import Environment

OFFLINE = re.compile(
    r"Retry\(total=0.*connection broken|Max retries exceeded|ReadTimeoutError|IncompleteRead|Connection broken"
    r"|error sending request|Request failed after|network timeout|HTTP error 5\d\d|HTTP status server error"
)
UNTRUSTED = re.compile(r"CERTIFICATE_VERIFY_FAILED|invalid peer certificate")
SETTINGS_AT_HOME = (".config/pip", ".pip", "Library/Application Support/pip", ".config/uv")
NAMES_FILES = re.compile(r"(PIP|UV)_(CONFIG_FILE|FIND_LINKS|CERT|CONSTRAINT)|SSL_CERT_FILE")


class InstallFailed(Exception):
    """With the installer's output."""


class Installer:
    def __init__(self, tools: Path, lock: IO[str], aborted: threading.Event) -> None:
        self.tools = tools
        self.lock = lock
        self.aborted = aborted
        self.variables = variables.for_installer()
        self.walls: list[str] = []

    def confine(self, space: Workspace, environment: Environment) -> None:
        """Has `run_inside` use the sandbox, with the network and the installers' settings, but without the data."""
        downloads = space.workdir / "downloads"  # The sandbox's /tmp is in memory, and torch is gigabytes.
        downloads.mkdir(exist_ok=True)
        space.write_code()
        named = [
            word for name, value in self.variables.items() if NAMES_FILES.fullmatch(name) for word in value.split()
        ]
        shown: list[str | Path] = [self.tools, *filter(None, [self.find_uv()]), *filter(os.path.isabs, named)]
        shown += [environment.folder / "pyvenv.cfg", *(Path.home() / name for name in SETTINGS_AT_HOME)]
        for_jobs = (space.root, space.home, space.data(), space.state / "view")
        rules = {path: rule for path, rule in sandbox.access(space, environment).items() if path not in for_jobs}
        rules |= {sandbox.real(path): "shown" for path in shown}
        rules |= {environment.folder: "writable", downloads: "writable"}
        settings = ["PIP_NO_CACHE_DIR=1", "UV_NO_CACHE=1", f"TMPDIR={downloads}"]
        self.walls = [*sandbox.command(space, environment, rules, network=True), "/usr/bin/env", *settings]

    def run_inside(self, *argv: str | Path) -> str:
        """For whatever starts the environment's Python."""
        return self.run(*self.walls, *argv)

    def run(self, *argv: str | Path) -> str:
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self.variables,
                cwd="/",
                start_new_session=True,
                pass_fds=[self.lock.fileno()],  # so the lock holds even if the agent is killed
            )
            while process.poll() is None:
                if self.aborted.wait(0.01):
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
                    raise InterruptedError
            log.seek(0)
            output = log.read().decode(errors="replace")[-20_000:]
        if process.returncode == 0:
            return output
        if re.search("No space left on device|[Qq]uota exceeded", output):
            raise OSError(28, "No space left on device")
        if OFFLINE.search(output) and not UNTRUSTED.search(output):
            raise Offline(output)
        raise InstallFailed(output)

    def works(self, *argv: str | Path) -> bool:
        try:
            self.run(*argv)
        except InstallFailed:
            return False
        return True

    def find_uv(self) -> str | None:
        folders = [os.environ.get("PATH", ""), Path(sys.executable).parent, Path.home() / ".local/bin"]
        return shutil.which("uv", path=os.pathsep.join(map(str, [*folders, self.tools / "bin"])))

    def uv(self) -> str | None:
        """The host's uv, or one that pip fetches. It is pointed at the index and certificates that pip would use."""
        pip = [sys.executable, "-m", "pip"]
        if not self.find_uv():
            self.works(*pip, "install", "--upgrade", "--only-binary", ":all:", "--target", self.tools, "uv")
        try:
            settings = dict(re.findall(r"\.([\w-]+)='(.*)'", self.run(*pip, "config", "list")))
        except InstallFailed:
            settings = {}
        if "index-url" in settings:
            self.variables.setdefault("UV_DEFAULT_INDEX", settings["index-url"])
        if "cert" in settings:
            self.variables.setdefault("SSL_CERT_FILE", settings["cert"])
        return self.find_uv()

    def pip_install(self, python: Path, options: list[str], requirements: list[str]) -> str:
        inside = [*self.walls, str(python)]
        if not self.works(*inside, "-c", "import pip") and not self.works(*inside, "-m", "ensurepip"):
            uv = self.uv()
            if uv is None:
                raise InstallFailed("error: there is neither pip nor uv here; on Debian, apt install python3-venv")
            self.run_inside(uv, "pip", "install", "--python", python, "pip")
        return self.run(*inside, "-m", "pip", "install", "--progress-bar", "off", *options, "--", *requirements)
