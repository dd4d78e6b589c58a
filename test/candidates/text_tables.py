"""Prints the share of the squared error that each text model removes, on tables whose answers lie in their text."""

import json
from pathlib import Path

import ngrams
import numpy as np
import pandas as pd
import sparse_mlp
from contract import Context, predictions, typed

ROWS, TRAINING = 500, 400
random = np.random.default_rng(0)
a, b, kind = random.integers(2, size=ROWS), random.integers(2, size=ROWS), random.integers(3, size=ROWS)
size = random.normal(size=ROWS)
filler = [" ".join(random.choice(list("klmnop"), 3)) for _ in range(ROWS)]
COLUMNS = {
    "note": [f"{['bad', 'good'][a[i]]} {filler[i]} {'猫犬鳥'[kind[i]]}です" for i in range(ROWS)],
    "style": [f"{['well', 'WELL'][a[i]]} {filler[i]}" for i in range(ROWS)],
    "foods": [json.dumps([["rice", "rye"][a[i]], ["soy sauce", "butter"][b[i]]]) for i in range(ROWS)],
    "asked": [f"about w{i}" for i in range(ROWS)],
    "told": [f"about w{i if a[i] else i + ROWS}" for i in range(ROWS)],
    "size": size,
}


def skill(module, names, y, classes=(), targets=None, truth=None, weights=None, **params):
    roles = {name: "number" if name == "size" else "text" for name in names}
    X = typed(pd.DataFrame(COLUMNS), roles)
    context = Context(0, "any", roles, 1, "cpu", 600, Path.cwd(), weights=weights).with_classes(classes, targets)
    model = module.fit(X[:TRAINING], y[:TRAINING], context, **params)
    found = predictions(module, model, X[TRAINING:].reset_index(drop=True), context)
    truth = (y if truth is None else truth)[TRAINING:]
    return 1 - ((found - truth) ** 2).sum() / ((truth - truth.mean(axis=0)) ** 2).sum()


# Half of the rows say the opposite, and weigh next to nothing.
heavy = np.arange(ROWS) % 2
skills = {}
for module in (ngrams, sparse_mlp):
    found = {
        "classes": skill(module, ["note"], kind, "xyz", truth=np.eye(3)[kind]),
        "pairs of items": skill(module, ["foods"], a ^ b, "ny"),
        "values": skill(module, ["note", "size"], 3 * a + size),
        "weights": skill(module, ["note"], a ^ 1 ^ heavy, "ny", truth=a, weights=0.01 + 2 * heavy[:TRAINING]),
    }
    skills |= {f"{module.__name__}: {name}": value for name, value in found.items()}
labels = np.column_stack([a, kind == 2, np.zeros(ROWS)]).astype(int)
skills["labels, one of them constant"] = skill(ngrams, ["note"], labels, targets=dict.fromkeys("pqr", "ny"), lean=0.5)
skills["several values"] = skill(ngrams, ["note"], np.column_stack([a, kind]) + 0.5, targets=dict.fromkeys("pq", ()))
skills["case"] = skill(ngrams, ["style"], a, "ny", trees=True)
skills["overlap"] = skill(ngrams, ["asked", "told"], a, "ny")
print(json.dumps(skills))
