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
from typing import IO

from . import variables
from .faults import Offline

OFFLINE = re.compile(
    r"Retry\(total=0.*connection broken|Max retries exceeded|ReadTimeoutError|IncompleteRead|Connection broken"
    r"|error sending request|Request failed after|network timeout|HTTP error 5\d\d|HTTP status server error"
)
UNTRUSTED = re.compile(r"CERTIFICATE_VERIFY_FAILED|invalid peer certificate")


class InstallFailed(Exception):
    """With the installer's output."""


class Installer:
    def __init__(self, tools: Path, lock: IO[str], aborted: threading.Event) -> None:
        self.tools = tools
        self.lock = lock
        self.aborted = aborted
        self.variables = variables.for_installer()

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

    def uv(self) -> str | None:
        """The host's uv, or one that pip fetches. It is pointed at the index and certificates that pip would use."""
        folders = [os.environ.get("PATH", ""), Path(sys.executable).parent, Path.home() / ".local/bin"]
        path = os.pathsep.join(map(str, [*folders, self.tools / "bin"]))
        pip = [sys.executable, "-m", "pip"]
        if not shutil.which("uv", path=path):
            self.works(*pip, "install", "--upgrade", "--only-binary", ":all:", "--target", self.tools, "uv")
        try:
            settings = dict(re.findall(r"\.([\w-]+)='(.*)'", self.run(*pip, "config", "list")))
        except InstallFailed:
            settings = {}
        if "index-url" in settings:
            self.variables.setdefault("UV_DEFAULT_INDEX", settings["index-url"])
        if "cert" in settings:
            self.variables.setdefault("SSL_CERT_FILE", settings["cert"])
        return shutil.which("uv", path=path)

    def pip_install(self, python: Path, options: list[str], requirements: list[str]) -> str:
        if not self.works(python, "-c", "import pip") and not self.works(python, "-m", "ensurepip"):
            uv = self.uv()
            if uv is None:
                raise InstallFailed("error: there is neither pip nor uv here; on Debian, apt install python3-venv")
            self.run(uv, "pip", "install", "--python", python, "pip")
        return self.run(python, "-m", "pip", "install", "--progress-bar", "off", *options, "--", *requirements)
