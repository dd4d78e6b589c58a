"""A job that holds one Jupyter kernel, and ends with it.

The controller puts `N.cell` in the job's folder to run a cell, and `N.stop` to interrupt it. The result is left in
`N.result`. Each line printed is JSON, with a cell's live output or the news that it is done.
"""

from __future__ import annotations

import base64
import json
import os
import queue
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from outputs import Outputs

GRACE_SECONDS = 5
LIVE_PER_CELL = 100_000
# The host thins a job's output past 8 MB, and no `done` may be lost.
LIVE_IN_ALL = 4 * 2**20
MOST_SAVED_CHARTS = 6
NAMES = "' '.join(get_ipython().run_line_magic('who_ls', ''))"

Snapshot = dict[str, tuple[int, int]]


def snapshot(work: Path) -> Snapshot:
    found: Snapshot = {}
    for folder, folders, names in os.walk(work):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__pycache__"]
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            with suppress(OSError):
                if not path.is_symlink():
                    found[str(path.relative_to(work))] = (path.stat().st_size, path.stat().st_mtime_ns)
    return found


def link_data(shared: Path, own: Path) -> None:
    """The inputs stay read-only, in a folder that cells can also save to."""
    own.mkdir(parents=True, exist_ok=True)
    for name in os.listdir(shared) if shared.is_dir() else []:
        with suppress(FileExistsError):
            (own / name).symlink_to(shared / name)


class Kernel:
    def __init__(self, work: Path) -> None:
        self.work = work
        self.printed = 0
        self.files = snapshot(work)
        scratch = Path(tempfile.gettempdir())
        # Sockets in a private folder, not ports; and this interpreter, not a kernel that the user has registered.
        self.manager: Any = KernelManager(
            transport="ipc",
            connection_file=str(scratch / "k.json"),
            ip=str(scratch / "k"),
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
        )
        env = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline", "IPYTHONDIR": str(scratch)}
        with open("kernel.log", "wb") as log, open(os.devnull, "wb") as nothing:
            self.manager.start_kernel(cwd=str(work), env=env, stdout=nothing, stderr=log)
        self.client = self.manager.client()
        self.client.start_channels()
        try:
            self.client.wait_for_ready(timeout=300)
        except RuntimeError as error:
            raise SystemExit(Path("kernel.log").read_text().strip() or str(error)) from None
        self.quietly(Path("fonts.py").read_text())

    def quietly(self, code: str) -> None:
        self.client.execute(f"exec({code!r}, {{}})", silent=True, stop_on_error=False)

    def run(self, cell: Path) -> dict[str, Any]:
        order = json.loads(cell.read_text())
        self.quietly("import importlib; importlib.invalidate_caches()")  # for packages installed since the last cell
        request = self.client.execute(
            order["code"], allow_stdin=False, stop_on_error=False, user_expressions={"names": NAMES}
        )
        outputs, began = Outputs(), time.monotonic()
        cause, lost = self.follow(request, cell, order["seconds"], outputs)
        reply = {} if lost else self.reply_to(request)
        names = reply.get("user_expressions", {}).get("names", {}).get("data", {}).get("text/plain")
        saved = self.saved()
        self.show_saved_charts(saved, outputs)
        return {
            "status": "ok" if reply.get("status") == "ok" else cause or "error",
            "lost": lost,
            "seconds": time.monotonic() - began,
            "outputs": outputs.items,
            "names": names.strip("'").split() if names else None,
            "saved": saved,
        }

    def follow(self, request: str, cell: Path, seconds: float, outputs: Outputs) -> tuple[str | None, str | None]:
        """Collects outputs until the cell ends. Gives why it was interrupted, and why the kernel was lost."""
        cause: str | None = None
        deadline = again = float("inf")
        live_until = min(self.printed + LIVE_PER_CELL, LIVE_IN_ALL)
        begun, queued = False, time.monotonic()
        while True:
            try:
                message = self.client.get_iopub_msg(timeout=0.05)
            except queue.Empty:
                message = None
                if not self.manager.is_alive():
                    return cause, "memory" if self.manager.provisioner.process.poll() == -9 else "died"
            if message and message["parent_header"].get("msg_id") == request:
                kind, content = message["msg_type"], message["content"]
                if kind == "status" and content["execution_state"] == "idle":
                    return cause, None
                if not begun:
                    begun, deadline = True, time.monotonic() + seconds
                outputs.add(kind, content)
                if kind == "stream":
                    self.say(live_until, cell=int(cell.stem), text=content["text"])
            now = time.monotonic()
            if not begun and now > queued + seconds + 300:
                return "timeout", "hung"
            if cause and now > deadline:
                return cause, "hung"
            if begun and not cause and (now > deadline or cell.with_suffix(".stop").exists()):
                cause, deadline, again = "timeout" if now > deadline else "interrupted", now + GRACE_SECONDS, now
            if now >= again:  # One that comes before the cell's first line is ignored.
                self.manager.interrupt_kernel()
                again = now + GRACE_SECONDS / 2

    def reply_to(self, request: str) -> dict[str, Any]:
        with suppress(queue.Empty):
            while (message := self.client.get_shell_msg(timeout=10))["parent_header"].get("msg_id") != request:
                pass
            return dict(message["content"])
        return {}

    def say(self, limit: float, **news: object) -> None:
        line = json.dumps(news)
        if self.printed + len(line) <= limit:
            self.printed += len(line)
            print(line, flush=True)

    def saved(self) -> list[dict[str, Any]]:
        before, self.files = self.files, snapshot(self.work)
        return [{"path": name, "size": facts[0]} for name, facts in self.files.items() if before.get(name) != facts]

    def show_saved_charts(self, saved: list[dict[str, Any]], outputs: Outputs) -> None:
        """A chart that was saved and closed is never displayed."""
        charts = [file["path"] for file in saved if file["path"].endswith(".png") and file["size"] < 2**22]
        if outputs.image_size() == 0 and len(charts) <= MOST_SAVED_CHARTS:
            for name in sorted(charts):
                with suppress(OSError):
                    png = base64.b64encode((self.work / name).read_bytes()).decode()
                    outputs.display({"text/plain": name, "image/png": png})


def main() -> None:
    mailbox = Path.cwd()
    root = mailbox.parent.parent
    link_data(root / "data", root / "work/data")
    kernel = Kernel(root / "work")
    kernel.say(float("inf"), ready=True)
    while kernel.manager.is_alive():
        for cell in mailbox.glob("*.cell"):
            if cell.with_suffix(".result").exists():
                continue
            result = kernel.run(cell)
            cell.with_suffix(".result").write_text(json.dumps(result))
            kernel.say(float("inf"), cell=int(cell.stem), done=True)
            if result["lost"]:
                return
        time.sleep(0.03)


if __name__ == "__main__":
    try:
        main()
    except SystemExit as stop:
        print(stop.code, flush=True)
    os._exit(0)  # The client's threads would wait for a kernel that may be hung. The host ends what is left.
