"""Prints what the generated features, seeds, ordered classes and the tuner do on small tables."""

import json
import pickle
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import linear
import numpy as np
import pandas as pd
from contract import Context, Fault, call, typed
from nightfit_lib.averaging import averaged
from nightfit_lib.generated import with_generated
from nightfit_lib.ordered import in_order
from nightfit_lib.within import Statistic, Within
from params import suggest

ROWS, TRAINING = 900, 600
random = np.random.default_rng(0)
shop, item, town = random.integers(0, 6, (3, ROWS))
price = 100 * random.permutation(6)[town] + random.normal(size=ROWS)
ROLES = {"shop": "category", "item": "category", "town": "category", "price": "number", "blank": "number"}
X = typed(pd.DataFrame({"shop": shop, "item": item, "town": town, "price": price, "blank": np.nan}), ROLES)
PLAIN = Context(0, "rmse", ROLES, 1, "cpu", 60, Path())


def fitted(y, context=PLAIN, ending=None):
    script = {name: getattr(linear, name) for name in ("fit", "predict")}
    if ending:
        ending(script)
    model = pickle.loads(pickle.dumps(call(script["fit"], context, X[:TRAINING], y[:TRAINING], bends=4)))
    return call(script["predict"], context, model, X[TRAINING:].reset_index(drop=True))


def skills(y):
    return [1 - np.var(fitted(y, ending=ending) - y[TRAINING:]) / y.var() for ending in (None, with_generated)]


def moved_by(row, **more):
    """The rows whose mean of the target within their shop changes with this row's label."""
    y = np.arange(ROWS) % 7.0
    means = [
        Within([Statistic("target", (("shop", ()),), 0)]).fit_transform(X, y, replace(PLAIN, **more), labels[:, None])
        for labels in (y, y + 100 * (np.arange(ROWS) == row))
    ]
    return np.flatnonzero(np.abs(means[0] - means[1]) > 1e-9).tolist()


def copies():
    """What each copy was given: its seed, its first row, and whether labels and weights stayed with their rows."""
    script = {
        "fit": lambda X, y, context, seed: (seed, y[0], (X["price"] == y).all() and (context.weights == y).all()),
        "predict": lambda model, X: [np.full(len(X), model[0]), np.full(len(X), 10 * model[0])],
        "space": lambda trial: {},
    }
    averaged(script, 3, "seed")
    models = call(script["fit"], replace(PLAIN, weights=price), X, price)
    means = [float(each[0]) for each in call(script["predict"], PLAIN, models, X)]
    return [len({first for _, first, _ in models}), all(kept for *_, kept in models), means, "space" in script]


def grades():
    y = np.clip(np.round(shop / 2 + town / 2 + random.normal(0, 0.5, ROWS)), 0, 5).astype(int)
    context = replace(PLAIN, classes=7, loss="log")
    chances = [fitted(y, context, ending)[np.arange(ROWS - TRAINING), y[TRAINING:]] for ending in (None, in_order)]
    return [-np.log(each).mean() for each in chances]


def tuned(space):
    trials = []
    try:
        while len(trials) < 12:
            params, point = suggest(SimpleNamespace(space=space), {"seed": len(trials), "trials": trials}, PLAIN)
            trials.append({"point": point, "loss": abs(params["k"] - 2), "k": params["k"]})
    except Fault as fault:
        return sorted(trial["k"] for trial in trials), str(fault)
    return sorted(trial["k"] for trial in trials), None


noise = random.normal(size=ROWS)
found = {
    "cross": skills(random.normal(size=(6, 6))[shop, item] + 0.1 * noise),
    "gap": skills(abs(price - 100 * np.round(price / 100)) + 0.1 * noise),
    "noise": skills(noise),
    "plain": moved_by(450),
    "grouped": moved_by(450, groups=np.arange(ROWS) // 30),
    "ordered": moved_by(450, order=np.arange(ROWS) // 30),
    "weightless": moved_by(450, weights=1.0 * (np.arange(ROWS) != 450)),
    "copies": copies(),
    "grades": grades(),
    "few": tuned(lambda trial: {"k": trial.suggest_int("k", 1, 8)}),
    "many": tuned(lambda trial: {"k": trial.suggest_float("k", 0, 10)}),
}
print(json.dumps(found))
