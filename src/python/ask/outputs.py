"""What one cell showed, within bounds however much that was."""

from __future__ import annotations

import re
from typing import Any

KEPT = 10_000
MOST_OUTPUTS = 100
MOST_HTML = 50_000
MOST_IMAGE_CHARACTERS = 30 * 2**20
GAP = "[... output left out ...]\n"


def clip(text: str) -> str:
    """Cuts between lines, or else words, since secrets are masked later and half of one would get through."""
    if len(text) <= 2 * KEPT + len(GAP) + 1:
        return text
    head, tail = text[:KEPT], text[-KEPT:]
    head = head[: head.rfind("\n" if "\n" in head else " ") + 1].rstrip("\n")
    return f"{head}\n{GAP}" + tail[tail.find("\n" if "\n" in tail[:-1] else " ") + 1 :]


class Outputs:
    def __init__(self) -> None:
        self.items: list[dict[str, Any]] = []

    def add(self, kind: str, content: dict[str, Any]) -> None:
        if kind == "stream":
            self.stream(content["name"], content["text"])
        elif kind in ("display_data", "execute_result"):
            self.display(content["data"])
        elif kind == "error":
            text, value = clip("\n".join(content["traceback"])), clip(content["evalue"])
            self.keep({"kind": "error", "name": content["ename"], "value": value, "text": text})
        elif kind == "clear_output":
            self.items.clear()

    def stream(self, name: str, text: str) -> None:
        if not self.items or self.items[-1]["kind"] != name:
            self.keep({"kind": name, "text": ""})
        # Of a progress bar, only the last frame stays.
        lines = (self.items[-1]["text"] + text).split("\n")
        self.items[-1]["text"] = clip("\n".join(re.split(r"\r+(?=[^\r])", line)[-1] for line in lines))

    def display(self, data: dict[str, Any]) -> None:
        item = {"kind": "display", "text": clip(str(data.get("text/plain", "")))}
        html, png = data.get("text/html"), data.get("image/png")
        if isinstance(html, str) and len(html) <= MOST_HTML:
            item["html"] = html
        if isinstance(png, str) and len(png) + self.image_size() <= MOST_IMAGE_CHARACTERS:
            item["png"] = png
        self.keep(item)

    def image_size(self) -> int:
        return sum(len(item.get("png", "")) for item in self.items)

    def keep(self, item: dict[str, Any]) -> None:
        if len(self.items) >= MOST_OUTPUTS:
            self.items[MOST_OUTPUTS // 2 : MOST_OUTPUTS // 2 + 2] = [{"kind": "stdout", "text": GAP}]
        self.items.append(item)
