"""A step is one call into a script, with one set of labels. This is what it is given, and what is kept of it."""

from __future__ import annotations

import functools
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import confine
from table import Table

JOB = Path.cwd()
CODE = Path(__file__).absolute().parent
CACHES = JOB.parent.parent / "cache"  # beside the workspace's jobs/
SHARED = CACHES / "shared"
DOWNLOADS = ".downloads"
ANSWER, OUTPUT = ".answer.json", ".output"
CHARTS, MOST_CHARTS = (".png", ".jpg", ".jpeg", ".svg"), 20
# Smaller files are locks and pointers, which are written in place.
LINKED_BYTES = 100
PATH_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "NIGHTFIT_BYTECODE")
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


@dataclass(frozen=True)
class Step:
    run: Callable[[Path], Any]
    """Is given a path for its output, and returns JSON."""
    trusted: bool
    """The script is one of nightfit's own, so it is not confined."""
    labels: str | None = None
    """The one training set whose labels it can decipher."""
    cache: Path | None = None
    """Its `context.cache`. Without one it gets a folder that goes when it ends."""
    inherits: dict[Path, str] = field(default_factory=dict)
    """Folders whose files it finds in its cache, each under a relative path, and cannot change."""
    reads: Sequence[Path] = ()
    output: Path | None = None
    """Where its output is kept if it succeeds."""
    apart: bool = False
    """Other jobs' folds may run beside it, so it gets no /dev/shm that they can see."""


def fold_step(run: Callable[[Path], Any], trusted: bool, fold: int, reads: Sequence[Path], **more: Any) -> Step:
    """What a fold caches is seen only by later steps that are given the same labels."""
    if trusted:
        return Step(run, trusted, str(fold), SHARED, **more)
    return Step(run, trusted, str(fold), fold_cache(fold), {SHARED: "."}, reads, **more)


def fold_cache(fold: int) -> Path:
    return CACHES / f"fold-{fold}"


class Folders:
    """A step's working folder and its temporary one, which share a name."""

    def __init__(self) -> None:
        self.temporary = Path(tempfile.mkdtemp(prefix="step-"))
        self.work = JOB / self.temporary.name
        self.work.mkdir()

    def enter(self, step: Step, table: Table, alone: bool) -> bool:
        """In the step's process, before any of the script's code. False where it is left without /dev/shm."""
        cache = step.cache or self.work / ".cache"
        cache.mkdir(parents=True, exist_ok=True)
        table.keep_to(step.labels, cache)
        os.chdir(self.work)
        os.environ.update(PWD=str(self.work), NIGHTFIT_JOB_FOLDER=str(self.work), TMPDIR=str(self.temporary))
        tempfile.tempdir = None
        if step.trusted:
            return True
        inherited = step.inherits | weights()
        shm, home = self.temporary / "shm", self.temporary / "home"
        shm.mkdir()
        home.mkdir()
        reads = [*open_to_all(table.private), *inherited, *step.reads, CODE]
        has_shm = confine.confine(reads, [self.work, self.temporary, cache], shm, alone)
        for source, name in inherited.items():
            link_files(source, cache / name)
        downloads = cache / DOWNLOADS
        for name in ("HF_HOME", "HF_HUB_CACHE", "TORCH_HOME"):
            os.environ.pop(name, None)
        os.environ.update(HOME=str(home), XDG_CACHE_HOME=str(downloads))
        os.environ.update(KERAS_HOME=str(downloads / "keras"), CUDA_CACHE_PATH=str(downloads / "cuda"))
        return has_shm

    def clear(self, step: Step, passed: bool, answer: Path) -> None:
        """Moves out what is kept, unread, and deletes the rest."""
        keep(self.work / ANSWER, answer)
        if passed and step.output:
            keep(self.work / OUTPUT, step.output)
        charts = [path for path in files_in(self.work, hidden=False) if path.suffix.lower() in CHARTS]
        for path in charts[:MOST_CHARTS]:
            keep(path, JOB / path.name)
        for folder in (self.work, self.temporary):
            shutil.rmtree(folder, ignore_errors=True)


def keep(path: Path, target: Path) -> None:
    if path.is_file() and not path.is_symlink():  # A link could name another fold's output.
        target.parent.mkdir(exist_ok=True)
        path.replace(target)


def files_in(root: Path, hidden: bool = True) -> list[Path]:
    found: list[Path] = []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if hidden or not name.startswith(".")]
        found += [Path(folder, name) for name in names]
    return found


def link_files(source: Path, target: Path) -> None:
    for path in files_in(source):
        link = target / path.relative_to(source)
        if not os.path.lexists(link) and path.suffix != ".incomplete":
            with suppress(OSError):
                link.parent.mkdir(parents=True, exist_ok=True)
                if path.stat().st_size < LINKED_BYTES:
                    shutil.copyfile(path, link)
                else:
                    link.symlink_to(path)


def weights() -> dict[Path, str]:
    """The pretrained weights that the host has already, which a confined script need not fetch again."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    hub = Path(os.environ.get("HF_HUB_CACHE") or Path(os.environ.get("HF_HOME") or cache / "huggingface", "hub"))
    torch = Path(os.environ.get("TORCH_HOME") or cache / "torch", "hub")
    return {hub: f"{DOWNLOADS}/huggingface/hub", torch: f"{DOWNLOADS}/torch/hub"}


@functools.cache
def open_to_all(private: tuple[str, ...]) -> set[Path]:
    """The system and Python, but not the places that hold labels: the workdir, homes and the user's own table."""
    own = [Path(path) for path in private if os.path.exists(path)]
    scratch = [Path("/tmp"), Path("/var/tmp"), Path(tempfile.gettempdir()).parent]
    hidden = [JOB.parents[3], Path.home(), Path("/home"), *scratch, *own, *(path.parent for path in own)]
    hidden += map(Path, os.environ.get("NIGHTFIT_KEY_FILES", "").split())
    named = (os.environ.get(name, "") for name in PATH_VARIABLES + CERTIFICATE_VARIABLES)
    shown = [sys.prefix, sys.base_prefix, *sys.path, *(path for paths in named for path in paths.split(os.pathsep))]
    return confine.readable((Path(path) for path in shown if os.path.isabs(path)), hidden)
