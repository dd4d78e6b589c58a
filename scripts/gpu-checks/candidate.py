"""`fit DEVICE ROWS PARAMS` trains script.py on a made-up table, and `predict FOLDER` loads what that saved."""

from __future__ import annotations

import json
import os
import pickle
import sys
import time
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
from contract import Context, call, load_script, predictions
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

ROLES = {f"x{at}": "number" for at in range(30)}


def table(rows: int, seed: int) -> tuple[pd.DataFrame, NDArray[np.int64]]:
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, len(ROLES)))
    level = x[:, 0] + x[:, 1] * x[:, 2] + np.sin(3 * x[:, 3]) + 0.5 * random.normal(size=rows)
    return pd.DataFrame(x, columns=list(ROLES)), (level > 0).astype(np.int64)


def context_on(device: str) -> Context:
    return Context(
        2, "roc_auc", ROLES, int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1), device, 200, Path()
    )


def fit(device: str, rows: str, given: str) -> dict[str, float]:
    module, context = load_script(Path("script.py").absolute()), context_on(device)
    (X, y), (new, truth) = table(int(rows), 0), table(5000, 1)
    call(module.settle, context, X[:2000], y[:2000], learning_rate=0.1)  # so that the start is not timed
    params = json.loads(given)
    if "batch" in params:
        params["epochs"] = min(200_000, 30 * len(y)) / len(y)
    started = time.monotonic()
    model = call(module.fit, context, X, y, **params)
    seconds = time.monotonic() - started
    found = predictions(module, model, new, context)
    Path("model.pkl").write_bytes(cloudpickle.dumps((model, found)))
    return {"seconds": seconds, "score": float(roc_auc_score(truth, found))}


def predict(folder: str) -> dict[str, float]:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    module = load_script(Path("script.py").absolute())
    model, expected = pickle.loads(Path(folder, "model.pkl").read_bytes())
    return {"difference": float(abs(predictions(module, model, table(5000, 1)[0], context_on("cpu")) - expected).max())}


if __name__ == "__main__":
    print("\nRESULT", json.dumps(fit(*sys.argv[2:]) if sys.argv[1] == "fit" else predict(sys.argv[2])))
