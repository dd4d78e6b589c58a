"""Turns an exception into what the script's author is told."""

from __future__ import annotations

import re
import traceback
from pathlib import Path
from typing import TypedDict

from contract import LIBRARY, SCRIPT, Fault

HERE = Path(__file__).absolute().parent
CARETS = re.compile(r"^ +[~^]+\n", re.MULTILINE)
CARRIED = re.compile(r"attempt_\d|features_[0-9a-f]{8}")


class Crash(TypedDict):
    lead: str
    """In the runner's own words."""
    error: str
    """The exception in one line. Like `trace`, it may quote cells."""
    trace: str


def describe(error: BaseException) -> Crash:
    lead, cause = (str(error), error.__cause__) if isinstance(error, Fault) else ("It crashed:", error)
    if cause is None:
        return Crash(lead=lead, error="", trace="")
    frames = [frame for frame in traceback.extract_tb(cause.__traceback__) if not is_ours(frame.filename)]
    # How the library came to call what the author wrote is of no use to the author.
    last = max((at for at, frame in enumerate(frames) if is_written(frame.filename)), default=0)
    frames = [frame for at, frame in enumerate(frames) if at >= last or not is_library(frame.filename)]
    stack = "Traceback (most recent call last):\n" + CARETS.sub("", "".join(traceback.format_list(frames)))
    message = "".join(traceback.format_exception_only(type(cause), cause)).rstrip()[:5000]
    line = message.splitlines()[-1 if isinstance(cause, SyntaxError) else 0]
    return Crash(lead=lead, error=line[:300], trace=stack + message)


def is_library(filename: str) -> bool:
    return Path(filename).parent.name == LIBRARY and not CARRIED.match(Path(filename).name)


def is_written(filename: str) -> bool:
    return filename == SCRIPT or (Path(filename).parent.name == LIBRARY and not is_library(filename))


def is_ours(filename: str) -> bool:
    return filename != SCRIPT and filename.endswith(".py") and Path(filename).parent == HERE
