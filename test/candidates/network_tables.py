"""Prints how RealMLP and TabM, trained in NumPy, do on small tables."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import realmlp
import tabm
from contract import Context, call, typed
from nightfit_lib.layers import Layers

ROWS, TRAINING = 800, 600
random = np.random.default_rng(0)
a, b = random.normal(size=(2, ROWS))
shop = random.integers(0, 3, ROWS)
ROLES = {"a": "number", "b": "number", "shop": "category"}
X = typed(pd.DataFrame({"a": a, "b": np.where(np.arange(ROWS) % 50, b, np.nan), "shop": shop}), ROLES)
LEVEL = np.sin(2 * a) + b * (shop - 1)
VALUES = Context(0, "rmse", ROLES, 1, "cpu", 600, Path())
SMALL = {"members": 2, "width": 32, "batch": 64, "epochs": 30}


def slope_error(script):
    """How far the slopes are from finite differences, for the weight where that is furthest."""
    x, slope = random.normal(size=(1, 4, 9)), random.normal(size=(2, 3, 9))
    params = script.defaults(9, False) | SMALL | {"width": 5, "numbers": 2, "classes": 3}
    first = Layers([])
    script.forward(first, x, params | {"random": random, "targets": np.eye(3)})
    weights = [w + rate * random.normal(size=w.shape) for w, (rate, _) in zip(first.weights, first.shares, strict=True)]
    layers = Layers(weights)
    script.forward(layers, x, params)
    slopes = np.split(layers.backward(slope), np.cumsum([w.size for w in weights])[:-1])

    def error(at):
        way = random.normal(size=weights[at].shape)
        moved = ([w + step * way if i == at else w for i, w in enumerate(weights)] for step in (1e-6, -1e-6))
        up, down = ((script.forward(Layers(each), x, params) * slope).sum() for each in moved)
        return abs((up - down) / 2e-6 / (slopes[at] @ way.ravel()) - 1)

    return max(error(at) for at, (rate, _) in enumerate(first.shares) if rate)


def settled(script, y, context, X=X, **params):
    return call(script.settle, context, X[:TRAINING], y[:TRAINING], **SMALL | params)


def answers(script, y, context, **params):
    model = call(script.fit, context, X[:TRAINING], y[:TRAINING], **SMALL | settled(script, y, context) | params)
    return script.predict(pickle.loads(pickle.dumps(model)), X[TRAINING:].reset_index(drop=True))


def skill(found, truth):
    return 1 - ((found - truth[TRAINING:]) ** 2).mean() / truth.var(axis=0).mean()


def findings(script):
    sign, thirds = (LEVEL > 0).astype(int), np.digitize(LEVEL, [-0.5, 0.5])
    misled = np.arange(ROWS) % 2 == 0
    weighted = replace(VALUES, weights=np.where(misled[:TRAINING], 0.001, 2))
    plain = answers(script, LEVEL, VALUES)
    # A group's rows are copies with one label, which nothing foretells.
    groups = np.arange(ROWS) // 10
    copies, chance = X.take(groups).reset_index(drop=True), random.normal(size=ROWS)[groups]
    # The latest rows go against the rest.
    turned = np.where(np.arange(ROWS) < 0.8 * TRAINING, LEVEL, -LEVEL)
    return {
        "slopes": slope_error(script),
        "skills": [
            skill(plain, LEVEL),
            skill(answers(script, sign, replace(VALUES, classes=2))[:, 1], sign),
            skill(answers(script, thirds, replace(VALUES, classes=3)), np.eye(3)[thirds]),
            skill(answers(script, np.where(misled, -LEVEL, LEVEL), weighted), LEVEL),
        ],
        "sameBySeed": [bool((answers(script, LEVEL, VALUES, seed=seed) == plain).all()) for seed in (0, 1)],
        "groups": [settled(script, chance, replace(VALUES, groups=by), copies)["stop"] for by in (None, groups)],
        "order": [settled(script, turned, replace(VALUES, order=by))["stop"] for by in (None, np.arange(TRAINING))],
        "hurried": settled(script, LEVEL, replace(VALUES, seconds=0), epochs=1e9)["epochs"],
    }


print(json.dumps({"RealMLP": findings(realmlp), "TabM": findings(tabm)}))
