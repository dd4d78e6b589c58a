"""Predicts the rows of each folder given in every way that a model offers, and compares with nightfit's own answers."""

from __future__ import annotations

import io
import json
import sys
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
import predict
from cells import Unreadable, read_cells
from contract import read_parquet, typed
from pyfunc import _load_pyfunc
from rows_file import read_csv


def frames(folder: Path, schema: dict[str, Any]) -> dict[str, pd.DataFrame]:
    rows = folder / "rows.csv"
    default = pd.read_csv(rows)
    return {
        "read_csv": default,
        "strings": pd.read_csv(rows, dtype=str, keep_default_na=False),
        "nullable types": default.convert_dtypes(),
        "records": pd.DataFrame(default.to_dict("records"), dtype=object),
        "Parquet": pd.read_parquet(io.BytesIO(default.to_parquet())),
        "predict.py": read_csv(rows, schema, "utf-8", None, True),
    }


def check(folder: Path) -> None:
    model = predict.Model(folder)
    schema = model.facts["schema"]
    ours = typed(read_parquet(folder / "read.parquet"), model.roles)
    answers = model.answers(ours)[:, 0].tolist()
    ways = frames(folder, schema)
    for way, frame in ways.items():
        theirs = typed(read_cells(frame, schema["features"]), model.roles)
        pd.testing.assert_frame_equal(theirs, ours, check_exact=True, obj=f"{folder} as {way}")
    assert model.predict(ways["read_csv"])["prediction"].tolist() == answers
    served = _load_pyfunc(str(folder))
    assert served.predict(ways["strings"])["prediction"].tolist() == answers
    sys.argv = ["predict.py", str(folder / "rows.csv"), str(folder / "out.csv")]
    predict.Model.__init__.__defaults__ = (folder, None, "cpu", None)
    predict.main()
    assert pd.read_csv(folder / "out.csv")["prediction"].tolist() == answers
    for row in range(0, len(answers), 7):  # alone, where pandas gives each cell the type that it looks like
        alone = pd.read_csv(io.StringIO(ways["strings"].iloc[[row]].to_csv(index=False)))
        assert served.predict(alone.iloc[0].to_dict())["prediction"].tolist() == [answers[row]], (folder, row)


def outcome(case: dict[str, Any]) -> dict[str, Any]:
    """What one column of strings is read as, with any warnings; or why it is refused."""
    frame, feature = pd.DataFrame(case["columns"]), case["features"][0]
    frame.attrs["separator"] = case["separator"]
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            read = typed(read_cells(frame, case["features"], *case["options"]), {feature["name"]: feature["role"]})
        except Unreadable as error:
            return {"fault": str(error)}
    values = json.loads(read.iloc[:, 0].to_json(orient="values", date_format="iso", date_unit="s"))
    return {"values": values, "warnings": " ".join(str(one.message) for one in said)}


if __name__ == "__main__":
    request = json.load(sys.stdin)
    for name in request.get("folders", []):
        check(Path(name))
    print(json.dumps([outcome(case) for case in request.get("cases", [])]))
