"""Checks of what scripts get from `with_features`, and from the encoders. Any failure raises."""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from contract import Context, Fault, call
from nightfit_lib import column_cache
from nightfit_lib.added import with_features
from nightfit_lib.features import TableEncoder
from nightfit_lib.wrapping import as_import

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


def slow_columns_are_made_once() -> None:
    calls = []

    def of_a_row(X: pd.DataFrame) -> pd.DataFrame:
        calls.append(len(X))
        return X.assign(twice=2 * X["row"], row=X["row"].clip(upper=150), name="no. " + X["shop"])

    def counted(X: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
        return X.assign(known=len(train))

    column_cache.DEAR = 0
    script: dict[str, Any] = {"fit": lambda X, y: None, "predict": lambda model, X: X}
    with_features(script, of_a_row, counted)
    with tempfile.TemporaryDirectory() as folder:
        context = replace(CONTEXT, cache=Path(folder))
        script["AHEAD_OF_FOLDS"][0](pd.concat([X, X[:5]], ignore_index=True), context)
        calls.clear()
        for rows in (100, 120):
            model = call(script["fit"], context, X[-rows:].reset_index(drop=True), Y[-rows:])
            asked = call(script["predict"], context, model, X[::-1])
            assert (asked["twice"] == 2 * asked["row"]).all() and (asked["name"] == "no. " + asked["shop"]).all()
            assert asked["row (2)"].max() == 150 and (asked["known"] == rows).all()
        assert calls == []
        new = call(script["predict"], context, model, X.assign(row=X["row"] / 4))
        assert (new["row (2)"] == new["row"]).all() and (new["twice"] == X["row"] / 2).all()
        call(script["predict"], context, model, X[:1])
        assert calls == [ROWS, 1]


def cached_labels_stay_out_of_fold() -> None:
    calls = []

    def total(X: pd.DataFrame, train: pd.DataFrame, y: Any) -> pd.DataFrame:
        calls.append(len(X))
        return X.assign(total=y.sum())

    column_cache.DEAR = 0
    script: dict[str, Any] = {"fit": lambda X, y: X["total"], "predict": lambda model, X: X["total"]}
    with_features(script, total)
    copies = X.assign(row=0.0, shop="0")
    with tempfile.TemporaryDirectory() as folder:
        context = replace(CONTEXT, cache=Path(folder))
        first = call(script["fit"], context, copies, Y)
        calls.clear()
        assert call(script["fit"], context, copies, Y)[1].equals(first[1]) and first[1].nunique() > 5 and calls == []
        assert (call(script["predict"], context, first, copies) == Y.sum()).all()
        doubled = call(script["fit"], context, copies, 2 * Y)
        assert doubled[1].equals(2 * first[1])
        assert (call(script["predict"], context, doubled, copies) == 2 * Y.sum()).all()


def an_import_without_a_context_needs_none() -> None:
    script = {"fit": lambda X, y, power: (X.index[0], power), "predict": lambda model, X: model}
    as_import(script | {"__name__": "plain"}, '{"power": 2}')
    plain = sys.modules["plain"]
    assert plain.predict(plain.fit(X[5:], Y[5:]), X) == (0, 2)


labels_stay_out_of_fold()
names_and_types()
refusals()
encoders_take_added_columns()
slow_columns_are_made_once()
cached_labels_stay_out_of_fold()
an_import_without_a_context_needs_none()
