"""A job's output file, which only ever grows and which a print loop cannot make large."""

from __future__ import annotations

import time
from pathlib import Path

HEAD = 8 * 2**20
TAIL = 2**20
SAMPLE = 1000
SAMPLE_SECONDS = 10
GAP = b"\n[... output left out ...]\n"


class Output:
    """The head as it comes, then the latest lines now and then, and at the end the tail."""

    def __init__(self, path: Path) -> None:
        self.file = path.open("wb", buffering=0)
        self.size = 0
        self.tail = bytearray()
        self.whole = True
        self.lost = False
        self.sampled_size = HEAD
        self.sampled_at = time.monotonic()

    def write(self, content: bytes | bytearray) -> None:
        try:
            self.lost |= self.file.write(content) < len(content)
        except OSError:  # A full disk must not cost the job its supervisor.
            self.lost = True

    def add(self, chunk: bytes) -> None:
        room = max(0, HEAD - self.size)
        self.size += len(chunk)
        if room:
            self.write(chunk[:room])
            self.sampled_at = time.monotonic()
        self.tail += chunk[room:]
        if len(self.tail) > TAIL:
            del self.tail[:-TAIL]
            self.whole = False

    def sample(self) -> None:
        if self.size > self.sampled_size and time.monotonic() - self.sampled_at > SAMPLE_SECONDS:
            recent = self.tail[-SAMPLE:]
            self.write(GAP + recent[recent.find(b"\n") + 1 : recent.rfind(b"\n") + 1])
            self.whole, self.sampled_size, self.sampled_at = False, self.size, time.monotonic()

    def close(self) -> None:
        self.write(self.tail if self.whole else GAP + self.tail)
        try:
            self.file.close()
        except OSError:
            self.lost = True
