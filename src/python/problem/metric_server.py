"""Scores with the user's metric for src/problem/metrics/user-file.ts, on the controller's machine.

A request is a line of JSON and then the arrays of doubles whose lengths it gives. A reply is a line of JSON.
"""

import faulthandler
import json
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from contract import Floats, read_parquet, typed
from metric_probe import Probe
from user_metric import Unusable, UserMetric, with_numbers

REFERENCE_ROWS = 5000


class Server:
    def __init__(self, source: Path, rows: Path) -> None:
        self.source, self.rows_file = source, rows
        # The same few sets of rows are scored all night.
        self.take = lru_cache(16)(lambda index: self.rows.take(np.frombuffer(index).astype(int)).reset_index(drop=True))

    def load(self) -> dict[str, Any]:
        self.metric = UserMetric(self.source)
        better = "higher" if self.metric.greater_is_better else "lower"
        return {
            "better": better,
            "reads": "probabilities" if self.metric.needs_probabilities else "classes",
            "loss": "log",
        }

    def use_table(self, schema: dict[str, Any], count: int) -> None:
        self.metric.schema = schema
        roles = {feature["name"]: feature["role"] for feature in schema["features"] if feature["role"] != "file"}
        self.rows = pd.DataFrame(index=range(count))
        if self.metric.takes_rows and roles:
            self.rows = typed(read_parquet(self.rows_file), roles).apply(with_numbers)

    def probe(self, y: Floats, weights: Floats | None = None) -> dict[str, Any]:
        return Probe(self.metric, y.reshape(len(self.rows), -1), self.rows, weights).facts()

    def score(self, index: Floats, y: Floats, given: Floats, weights: Floats | None = None) -> float:
        y, given = (values.reshape(len(index), -1) for values in (y, given))
        return self.metric.score(y, given, self.take(index.tobytes()), weights)

    def influence(
        self, index: Floats, y: Floats, given: Floats, parts: Floats, total: bool, weights: Floats | None = None
    ) -> list[float]:
        """How far each part of the rows moves the score, by the jackknife.

        To bound the cost only the first parts make up the reference: each of those is left out of it, and each other
        one is added to it.
        """
        y, given = (values.reshape(len(index), -1) for values in (y, given))
        rows, part_of = self.take(index.tobytes()), parts.astype(int)
        sizes = np.bincount(part_of)
        members = np.split(np.argsort(part_of, kind="stable"), sizes.cumsum()[:-1])

        def score_of(chosen: list[int]) -> tuple[float, int]:
            with suppress(Exception):
                at = np.sort(np.concatenate([members[part] for part in chosen]))
                some = rows.take(at).reset_index(drop=True)
                score = self.metric.score(y[at], given[at], some, None if weights is None else weights[at])
                return score * len(index) / len(at) if total else score, len(at)
            return np.nan, 0

        inside = list(range(min(len(sizes), max(4, int((sizes.cumsum() <= REFERENCE_ROWS).sum())))))
        while np.isnan(reference := score_of(inside)[0]) and len(inside) < len(sizes):
            inside = list(range(min(len(sizes), 2 * len(inside))))
        moves = np.zeros(len(sizes))
        for part in range(len(sizes)):
            score, count = score_of(sorted(set(inside) ^ {part}))
            moves[part] = np.nan_to_num(reference - score if part in inside else score - reference) * count / len(index)
        return list(moves - moves.sum() * sizes / len(index))


def answer(work: Callable[[], Any], source: Path, seconds: float) -> dict[str, Any]:
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        return {"result": work()}
    except Unusable as error:
        return {"fault": str(error)}
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(source)]
        where = f" at line {lines[-1]}" if lines else ""
        kind = type(error).__name__
        return {"fault": f"raised {kind}{where}: {' '.join(str(error).split())[:200]}", "kind": kind}
    finally:
        faulthandler.cancel_dump_traceback_later()


def main() -> None:
    source, rows, seconds = Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C ends the search, and the finish still needs scores
    warnings.simplefilter("ignore")
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    for stream in (0, 1):  # what the user's code prints or reads is no part of the exchange
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    server = Server(source, rows)
    print(json.dumps(answer(server.load, source, seconds)), file=replies, flush=True)
    for line in requests:
        request = json.loads(line)
        arrays = {name: np.frombuffer(requests.read(8 * length)) for name, length in request["arrays"].items()}
        work = partial(getattr(server, request["method"]), **arrays, **request["plain"])
        print(json.dumps(answer(work, source, seconds)), file=replies, flush=True)


if __name__ == "__main__":
    main()
