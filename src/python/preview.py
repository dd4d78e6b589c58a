"""Prints a short listing of data/, with the first lines of its text tables unless the argument is `schema`."""

import os
import sys
from collections import Counter
from itertools import islice
from pathlib import Path

MOST_FOLDERS = 25
MOST_FILES = 8
MOST_TABLES = 4
TABLES = {".csv", ".tsv", ".jsonl"}


def main(lines: int) -> None:
    tables: list[Path] = []
    folders = [Path("data")]
    for folder in islice(folders, MOST_FOLDERS):
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        entries = [entry for entry in entries if not entry.name.startswith(".")]
        folders += [Path(entry.path) for entry in entries if entry.is_dir()]
        files = [Path(entry.path) for entry in entries if entry.is_file()]
        for file in files[:MOST_FILES]:
            print(f"{file}  {file.stat().st_size:,} bytes")
        if rest := Counter(file.suffix for file in files[MOST_FILES:]):
            print(f"{folder}/ also holds", ", ".join(f"{count} *{suffix}" for suffix, count in rest.most_common(5)))
        tables += [file for file in files if file.suffix.lower() in TABLES]
    if len(folders) > MOST_FOLDERS:
        print(f"and at least {len(folders) - MOST_FOLDERS} more folders")
    for table in tables[: MOST_TABLES if lines else 0]:
        print(f"\n{table} starts:")
        with table.open(errors="replace") as text:
            for line in text.read(65536).splitlines()[:lines]:
                print(line[:600])


if __name__ == "__main__":
    main(0 if sys.argv[1] == "schema" else 4)
