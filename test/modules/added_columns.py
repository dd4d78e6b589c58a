"""Checks of what scripts get from `with_features`, and from the encoders. Any failure raises."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from contract import Context, Fault, call
from nightfit_lib.added import with_features
from nightfit_lib.features import TableEncoder

ROWS = 200
X = pd.DataFrame({"row": np.arange(ROWS, dtype=float), "shop": pd.Series(np.arange(ROWS) % 40).astype("str")})
Y = np.arange(ROWS, dtype=float)
CONTEXT = Context(0, "rmse", {"row": "number", "shop": "category"}, 1, "cpu", 60, Path.cwd())


def seen(*functions: Callable[..., Any], **more: Any) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, str]]:
    """What fit and predict are given, the second for one row, and the roles."""
    script: dict[str, Any] = {"fit": lambda X, y, context: (X, context.roles), "predict": lambda model, X: X}
    with_features(script, *functions)
    model = call(script["fit"], replace(CONTEXT, **more), X, Y)
    return model[1][0], call(script["predict"], CONTEXT, model, X[3:4]), model[1][1]


def refusal(function: Callable[..., Any]) -> str:
    try:
        seen(function)
    except Fault as fault:
        return f"{fault} {fault.__cause__}"
    raise AssertionError("It was accepted.")


def told(X: pd.DataFrame, train: pd.DataFrame, y: Any) -> pd.DataFrame:
    assert (train["row"] == y).all()
    return X.assign(own=X["row"].isin(y), shared=X["shop"].isin(train["shop"]), latest=y.max())


def labels_stay_out_of_fold() -> None:
    fitted, asked, _ = seen(told)
    assert not fitted["own"].any() and fitted["shared"].all() and asked["latest"].item() == ROWS - 1
    assert not seen(told, groups=np.arange(ROWS) % 40)[0]["shared"].any()
    assert seen(told, order=np.arange(ROWS))[0]["latest"].tolist()[19:41:21] == [39, 39]
    assert seen(told, order=np.arange(ROWS))[0].query("row >= 20").eval("latest < row").all()


def names_and_types() -> None:
    def first(X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(row=-X["row"], half=X["row"] / 2, band=pd.cut(X["row"], [-1, 9, 999]))[::-1]

    def second(X: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
        assert list(X) == ["row", "shop"]
        return X.assign(half=X["row"] / 2, band=X["shop"].map(train["shop"].value_counts()))

    _, asked, roles = seen(first, second)
    expected = {"row": 3, "shop": "3", "row (2)": -3, "half": 1.5, "band": "(-1, 9]", "band (2)": 5}
    assert asked.iloc[0].to_dict() == expected, asked
    assert [roles["band"], roles["band (2)"]] == ["category", "number"]


def refusals() -> None:
    counted = refusal(lambda X: X.assign(twice=2 * X["row"], count=X.groupby("shop")["row"].transform("size")))
    assert "features(X, train)" in counted and counted.endswith("It changed: count")
    assert "no new column" in refusal(lambda X: X)
    assert "199 rows for 200" in refusal(lambda X: X[1:])
    assert "NoneType" in refusal(lambda X: None)
    assert "Write features(X)" in refusal(lambda X, y: X)


def encoders_take_added_columns() -> None:
    def roles(frame: pd.DataFrame, context: Context) -> dict[str, str]:
        encoder = TableEncoder(context)
        encoder.fit_transform(frame, Y[:, None])
        encoder.transform(frame[:1])
        return encoder.roles

    wider = X.assign(odd=X["row"] % 2 == 1, band=pd.cut(X["row"], 3), day=pd.to_datetime(X["row"], unit="D"))
    added = {"odd": "number", "band": "category", "day": "date"}
    assert roles(wider, CONTEXT) == CONTEXT.roles | added
    assert roles(wider, replace(CONTEXT, roles={"row": "number"})) == {"row": "number"} | added
    assert roles(X[["shop"]].astype(int), CONTEXT) == {"shop": "number"}


for check in (labels_stay_out_of_fold, names_and_types, refusals, encoders_take_added_columns):
    check()
