"""Runs the candidates' scripts in this folder as the runner would, and prints how each did on each table."""

import json
import sys
import tempfile
import traceback
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[2] / "src/python/validate"))
sys.path.insert(0, str(Path(__file__).parents[2] / "src/python/candidates"))
from checks import check_deliverable
from contract import Context, call, load_script, predictions, typed

ROWS, TRAINING = 260, 200
random = np.random.default_rng(0)
distance, colour = random.normal(size=ROWS), random.choice(["red", "green", "blue"], ROWS)
signal = distance + (colour == "red") + 0.2 * random.normal(size=ROWS)
grades = np.r_[3, 2 * np.digitize(signal[1:], [-0.3, 0.8])]
new = np.arange(ROWS) >= TRAINING


def photo(row):
    """As bright as the signal is high, in every kind of file."""
    level, path = int(np.clip(128 + 40 * signal[row], 0, 255)), Path(f"{row}.{'jpg' if row % 4 == 0 else 'png'}")
    image = Image.new("RGB", (9 + row % 40, 20), (level,) * 3).convert(("RGB", "L", "RGBA", "P")[row % 4])
    (Image.fromarray(np.arange(4096, dtype=np.uint16).reshape(64, 64)) if row == 3 else image).save(path)
    if row % 100 == 5:
        path.write_bytes(path.read_bytes()[:40])
    return {7: None, 8: "absent.png", 207: None}.get(row, str(path.absolute()))


def letter(row):
    Path(f"{row}.txt").write_bytes(b"it went \xff " + (b"well" if signal[row] > 0.3 else b"badly"))
    return None if row % 200 == 7 else str(Path(f"{row}.txt").absolute())


LETTERS = ("file", [letter(row) for row in range(ROWS)])
COLUMNS = {
    "photo": ("file", [photo(row) for row in range(ROWS)]),
    "distance, km": ("number", np.where(np.arange(ROWS) == ROWS - 1, np.nan, distance)),
    "a:b": ("category", [*colour[:-2], "unseen", None]),
    "x[0]": ("category", [f"{'AB'[row % 2]}/{row % 70}/{'PS'[row % 3 == 0]}" for row in range(ROWS)]),
    "年齢": ("number", np.where(new, 1e300, np.nan)),
    "empty": ("category", np.where(new, "late", None)),
    "when": ("date", pd.Series(pd.date_range("2021-01-01", periods=ROWS, freq="31h")).where(distance < 2)),
    "note": ("text", [f"it went {'well' if value > 0.3 else 'badly'} 2 times" for value in signal[:-1]] + [None]),
    "silence": ("text", [None] * ROWS),
}
# The metric, the classes, the labels, the columns, the training rows, and the least skill that is expected.
MISLEADING = (np.arange(ROWS) % 3 == 0) & (np.arange(ROWS) < TRAINING)
TABLES = {
    "two classes": ("f1", 2, (signal > 0.3).astype(int), list(COLUMNS), TRAINING, 0.4),
    "an absent and a single class": ("f1_macro", 5, grades, list(COLUMNS), TRAINING, 0.25),
    "skewed values": ("rmse", 0, np.exp(3 + 0.5 * signal), list(COLUMNS), TRAINING, 0.4),
    "weights and a median": ("mae", 0, np.where(MISLEADING, -3, 1) * signal, list(COLUMNS), TRAINING, 0.25),
    "tiny": ("f1", 2, (np.arange(ROWS) % 6 == 0).astype(int), ["a:b", "note", "photo"], 6, -9),
    "nothing to learn from": ("rmsle", 0, np.arange(ROWS) % 4.0, ["empty", "silence"], 40, -0.5),
}


def skill(family, params, metric, classes, y, names, rows):
    """The share of the squared error of guessing the mean that the model removes."""
    names = ["photo"] if family in ("pixels", "textures") and metric != "f1" else names
    columns = {"letter": LETTERS} if family == "documents" else {name: COLUMNS[name] for name in names}
    roles = {name: role for name, (role, _) in columns.items()}
    X = typed(pd.DataFrame({name: cells for name, (_, cells) in columns.items()}), roles)
    train, test = X[:rows], X[TRAINING:].reset_index(drop=True)
    related = {"rmse": {"order": np.arange(rows)[::-1]}, "f1_macro": {"groups": np.arange(rows) // 3}}.get(metric, {})
    if metric == "mae":
        related = {"weights": np.where(MISLEADING[:rows], 0.001, 1.5)}
    loss = "log" if classes else {"rmsle": "squared_log", "mae": "absolute"}.get(metric, "squared")
    device = "cuda" if "gpu" in family else "cpu"
    context = Context(classes, metric, roles, 1, device, 600, Path.cwd(), loss=loss, **related)
    module = load_script(Path(f"{family}.py").absolute())
    if params is None:
        trial = optuna.create_study(sampler=optuna.samplers.RandomSampler(0)).ask()
        params = call(module.space, context, trial) | {"rows": 150}
    # On a table that separates cleanly, these never stop early.
    params = params | {"catboost_gpu": {"depth": 3}, "mlp": {"steps": 600}}.get(family, {})
    if hasattr(module, "settle"):
        params = params | call(module.settle, context, train, y[:rows], **params)
    model = call(module.fit, context, train, y[:rows], **json.loads(json.dumps(params)))
    found = predictions(module, model, test, context)
    with tempfile.TemporaryDirectory() as temporary:
        check_deliverable(module, model, test, found, context, Path.cwd(), Path(temporary))
    truth = np.eye(classes)[y[TRAINING:]] if classes > 2 else y[TRAINING:]
    return 1 - ((found - truth) ** 2).sum() / ((truth - truth.mean(axis=0)) ** 2).sum()


def attempt(family, params, table):
    *task, least = TABLES[table]
    result = {"family": family, "params": params, "table": table, "least": least if params is not None else -1}
    try:
        return result | {"skill": skill(family, params, *task)}
    except Exception:
        return result | {"fault": traceback.format_exc(limit=-4)}


results, seen = [], set()
for candidate in json.loads(sys.argv[1]):
    family = candidate["family"]
    if family == "documents":
        seen.add(family)  # it only wraps another
    # CatBoost refuses a table in which nothing varies.
    tables = list(TABLES)[: 1 if family in seen else -1 if "catboost" in family else None]
    results += [attempt(family, candidate["params"], name) for name in tables]
    if family not in seen:
        results += [attempt(family, None, name) for name in ("two classes", "skewed values")]
    seen.add(family)
print(json.dumps(results))
