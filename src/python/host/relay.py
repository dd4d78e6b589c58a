"""Joins a program (`run ARGV...`) or a loopback port (`dial PORT`) to a command in an E2B sandbox.

E2B's SDK carries only text out, and does not close a command's stdin when the controller goes. So bytes go out as
lines of base64, and come in as pieces: a kind, a 32-bit length, and the bytes or the path of a file that holds them.
Each side sends an empty line or piece as a sign of life.
"""

from __future__ import annotations

import base64
import os
import queue
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

BEAT_SECONDS = 10
SILENT_BEATS = 12
BROKEN = 255  # which the controller takes for a broken link
BYTES, FILE, END = range(3)


class Relay:
    def __init__(self, source: int, sink: IO[bytes], shut: Callable[[], None]) -> None:
        self.source, self.sink, self.shut = source, sink, shut
        self.pieces: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.saying = threading.Lock()
        self.silent = 0

    def say(self, line: bytes) -> None:
        with self.saying:
            sys.stdout.buffer.write(line + b"\n")
            sys.stdout.buffer.flush()

    def hear(self) -> None:
        """Apart from `feed`, so that beats are heard while the program is busy."""
        with suppress(OSError):
            while len(head := sys.stdin.buffer.read(5)) == 5:
                self.silent = 0
                piece = sys.stdin.buffer.read(int.from_bytes(head[1:], "big"))
                if head[0] == FILE:
                    path = Path(piece.decode())
                    piece = path.read_bytes()
                    path.unlink()
                self.pieces.put(None if head[0] == END else piece)
        os._exit(BROKEN)

    def feed(self) -> None:
        with suppress(OSError):
            while (piece := self.pieces.get()) is not None:
                self.sink.write(piece)
                self.sink.flush()
            self.shut()

    def beat(self) -> None:
        with suppress(OSError):
            while self.silent < SILENT_BEATS:
                time.sleep(BEAT_SECONDS)
                self.silent += 1
                self.say(b"")
        os._exit(BROKEN)

    def carry(self) -> None:
        """Returns at the end of the far side's output."""
        self.say(b"\nnightfit-relay-ready")
        for work in (self.hear, self.feed, self.beat):
            threading.Thread(target=work, daemon=True).start()
        with suppress(OSError):
            while chunk := os.read(self.source, 2**16):
                self.say(base64.b64encode(chunk))


def main(kind: str, words: list[str]) -> int:
    if kind == "dial":
        far = socket.create_connection(("127.0.0.1", int(words[0])))
        Relay(far.fileno(), far.makefile("wb"), lambda: far.shutdown(socket.SHUT_WR)).carry()
        return 0
    program = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert program.stdin and program.stdout
    Relay(program.stdout.fileno(), program.stdin, program.stdin.close).carry()
    code = program.wait()
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(main(sys.argv[1], sys.argv[2:]))
