"""Finds the file that each id names. src/data/files/match.ts has the same spellings, and looks in more places."""

from __future__ import annotations

import os
import re
import unicodedata
from pathlib import Path
from typing import Any

import pandas as pd

CELL = "{}"
LITTER = re.compile(r"\.|(__MACOSX|Thumbs\.db|desktop\.ini)$", re.IGNORECASE)
IMAGE = re.compile(r"\.(png|jpe?g|jfif|gif|webp|bmp|tiff?|p[bgpn]m|avif|jp2)$")
SOUND = re.compile(r"\.(wav|flac|ogg|oga|opus|mp3|aif[fc]?|au)$")


def files_under(folder: Path, glob: str = "**/*") -> list[str]:
    paths = (path.relative_to(folder) for path in folder.glob(glob) if path.is_file())
    return sorted(path.as_posix() for path in paths if not any(LITTER.match(part) for part in path.parts))


def loose(path: str) -> str:
    plain = re.sub(r"(?<!\d)0+(?=\d)", "", unicodedata.normalize("NFC", path).lower())
    return SOUND.sub(".wav", IMAGE.sub(".jpg", plain))


def tidy(cell: str) -> str:
    return re.sub(r"^(\d+)\.0+$", r"\1", cell.strip().replace("\\", "/").removeprefix("./"))


def follow(pattern: str, cells: list[str], home: Path) -> dict[str, str]:
    """The file of each cell that names exactly one, at any depth under the pattern's folder."""
    folder = pattern[: pattern.rfind("/", 0, pattern.index(CELL)) + 1]
    name = pattern.removeprefix(folder)
    wanted = {cell: name.replace(CELL, tidy(cell), 1) for cell in cells}
    depth, tails = 1 + name.count("/"), dict[str, list[str]]()
    for path in files_under(home / folder, "**/*" if folder else "/".join("*" * depth)):
        tails.setdefault(loose("/".join(path.split("/")[-depth:])), []).append(path)
    found = {cell: tails.get(loose(tail), []) for cell, tail in wanted.items()}
    found |= {cell: [tail] for cell, tail in wanted.items() if os.path.isfile(home / folder / tail)}
    return {cell: folder + paths[0] for cell, paths in found.items() if len(paths) == 1}


def locate(cells: pd.Series[Any], column: dict[str, Any], home: Path, table: str) -> pd.Series[Any]:
    """Each cell's path from `home`: in a folder named like the table, or else where the run's rows had theirs."""
    distinct = [str(cell) for cell in cells.dropna().unique()]
    if "pattern" not in column or any("/" in cell and os.path.isfile(home / cell) for cell in distinct):
        return cells
    side, other = ("train", "test") if table.lower().startswith("train") else ("test", "train")
    own = re.sub(f"(?<![a-z]){other}", side, column["pattern"], flags=re.IGNORECASE)
    name = own[own.rfind("/", 0, own.index(CELL)) + 1 :]
    for pattern in (f"{table or side}/{name}", own, *([] if column.get("serial") else [column["pattern"]]), name):
        if found := follow(pattern, distinct, home):
            return cells.astype(object).map(lambda cell: found.get(str(cell), os.devnull), na_action="ignore")
    return cells
