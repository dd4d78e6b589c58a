"""A Gaussian process that learns how much each column matters, with a Matérn and a linear kernel."""

from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.features import Array, Params, ScaledEncoder
from nightfit_lib.sampling import subsample
from nightfit_lib.target import Target, row_weights, suggest_power
from scipy.linalg import lapack
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression

PARALLEL = True
PART = 6000


def distances(a: Array, b: Array) -> Array:
    squares = a @ (-2 * b.T)
    squares += (a * a).sum(axis=1)[:, None]
    squares += (b * b).sum(axis=1)
    return np.asarray(np.sqrt(np.maximum(squares, 0, out=squares), out=squares))


def kernel(a: Array, b: Array, scales: Array, rough: bool) -> Array:
    """`scales` holds each column's for the Matérn part, each one's for the linear part, the height and the noise."""
    near, line = scales[:-2].reshape(2, -1).astype(a.dtype)
    blocks = np.empty((len(a), len(b)), dtype=a.dtype)
    b_near, b_line = b * near, b * line**2
    for at in range(0, len(a), 256):
        part = a[at : at + 256]
        r = distances(part * near, b_near)
        blocks[at : at + 256] = float(scales[-2]) ** 2 * np.exp(-r) * (1 if rough else 1 + r) + part @ b_line.T
    return blocks


def inverse_root(gram: Array, noise: float | Array) -> Array:
    """R with R'R the inverse of the noisy kernel. Single precision may need more noise than was learned."""
    for _ in range(12):
        noisy = gram.copy()
        noisy.flat[:: len(gram) + 1] += noise
        root, failed = lapack.spotrf(noisy.T, lower=1, overwrite_a=1)
        if not failed:
            return np.asarray(lapack.strtri(root, lower=1, overwrite_c=1)[0])
        noise *= 4
    raise ArithmeticError("The kernel matrix cannot be inverted.")


def learn_scales(matrix: Array, targets: Array, rough: bool, steps: int, batch: int, pull: float) -> Array:
    """Adam on the marginal likelihood of small batches. `pull` draws the columns' scales towards each other."""
    width, spread = matrix.shape[1], float(matrix.var(axis=0).sum()) ** 0.5 or 1.0
    logs = np.log(np.repeat([0.5 / spread, 0.3 / spread, 0.8, 0.5], [width, width, 1, 1]))
    random, first, second = np.random.default_rng(0), np.zeros_like(logs), np.zeros_like(logs)
    for step in range(1, steps + 1):
        rows = random.permutation(len(matrix))[:batch]
        x, y, scales = matrix[rows], targets[rows], np.exp(logs).astype(np.float32)
        near, line = (x * part for part in scales[:-2].reshape(2, -1))
        r = distances(near, near)
        np.fill_diagonal(r, 0)
        decay = scales[-2] ** 2 * np.exp(-r)
        matern = decay if rough else decay * (1 + r)
        root = inverse_root(matern + line @ line.T, float(scales[-1]) ** 2)
        inverse = root.T @ root
        weights = inverse @ y
        slack = weights @ weights.T / y.shape[1] - inverse
        pulls = slack * (np.where(r > 0.01, decay / (r + 1e-6), 0) if rough else decay)
        by_near = (near * (pulls @ near)).sum(axis=0) - pulls.sum(axis=1) @ near**2
        by_rest = [(slack * matern).sum(), np.trace(slack) * scales[-1] ** 2]
        slope = np.concatenate([by_near, (line * (slack @ line)).sum(axis=0), by_rest]) * (len(matrix) / len(rows))
        both = logs[:-2].reshape(2, -1)
        slope[:-2] -= pull * (both - both.mean(axis=1, keepdims=True)).ravel()
        first, second = 0.8 * first + 0.2 * slope, 0.95 * second + 0.05 * slope**2
        rate = 0.25 * (1 - step / (steps + 1))
        logs += rate * first / (1 - 0.8**step) / (np.sqrt(second / (1 - 0.95**step)) + 1e-6)
        logs[-1] = max(logs[-1], -4)
    return np.asarray(np.exp(logs))


def relative_noise(matrix: Array, targets: Array, root: Array) -> Array:
    """For each row, from the errors that leaving out similar rows gives."""
    errors = root.T @ (root @ targets) / np.einsum("ij,ij->j", root, root)[:, None]
    forest = ExtraTreesRegressor(40, min_samples_leaf=15, bootstrap=True, oob_score=True, random_state=0)
    noise = forest.fit(matrix, (errors**2).mean(axis=1)).oob_prediction_
    noise += 0.2 * noise.mean() + 1e-12
    return np.asarray(noise * (1 / noise).mean())


def evidence(values: Array, priors: Array) -> Array:
    """A regression on class flags gives rough probabilities. One logistic model for all classes corrects them."""
    parts = np.broadcast_arrays(3 * values, np.log(np.hypot(values, 0.03) + values), np.log(priors))
    return np.stack(parts, axis=-1).reshape(-1, 3)


def fit(X: pd.DataFrame, y: Array, context: Any, rows: int = 30_000, power: float = 0, **params: Any) -> Any:
    params = {"rough": False, "ranked": 0.5, "steps": 40, "batch": 400, "pull": 5.0} | params
    uneven = params.pop("uneven", False)
    X, y = subsample(rows, X, y, context)
    target, scaled = Target(y, context, power), ScaledEncoder(context, ranked=params.pop("ranked"))
    targets = target.matrix(y)
    matrix = scaled.fit_transform(X, targets)
    centre, size = targets.mean(axis=0), float(targets.var(axis=0).mean()) ** 0.5 or 1.0
    # A row that counts for less is less often learnt from here, and is taken as noisier below.
    counts = row_weights(X, context)
    telling = np.random.default_rng(0).random(len(y)) * counts.mean() < counts
    scales = learn_scales(matrix[telling], (targets[telling] - centre) / size, **params)
    # The cost is cubic in the rows, so a large table gets a committee, with a part of the rows each.
    parts = np.array_split(np.random.default_rng(0).permutation(len(y)), -(-len(y) // PART))
    weights = np.zeros_like(targets)
    for part in parts:
        noise = float(scales[-1]) ** 2 / counts[part]
        gram = kernel(matrix[part], matrix[part], scales, params["rough"])
        root = inverse_root(gram, noise)
        if uneven:
            root = inverse_root(gram, noise * relative_noise(matrix[part], targets[part] - centre, root))
        weights[part] = root.T @ (root @ (targets[part] - centre)) / len(parts)
    # What the committee would say of the last part's rows, had it not seen them.
    left_out = (
        centre + (targets[part] - centre) / len(parts) - weights[part] / np.einsum("ij,ij->j", root, root)[:, None]
    )
    for other in parts[:-1]:
        left_out += kernel(matrix[part], matrix[other], scales, params["rough"]) @ weights[other]
    target.unbias(y[part], lambda: left_out)
    link = LogisticRegression().fit(evidence(left_out, centre), targets[part].ravel()) if context.classes else None
    return target, scaled, (matrix.astype(float), scales, params["rough"]), weights, centre, link


def predict(model: Any, X: pd.DataFrame) -> Any:
    target, scaled, known, weights, centre, link = model

    def raw(rows: pd.DataFrame) -> Any:
        parts = np.array_split(scaled.transform(rows).astype(float), len(rows) // 1000 + 1)
        values = np.vstack([kernel(part, *known) @ weights for part in parts]) + centre
        return link.predict_proba(evidence(values, centre))[:, 1].reshape(values.shape) if link else values

    return target.predict(X, raw)


def space(trial: Any, context: Any) -> Params:
    return {
        "rough": trial.suggest_categorical("rough", [True, False]),
        "uneven": trial.suggest_categorical("uneven", [True, False]),
        "ranked": trial.suggest_float("ranked", 0, 1),
        "steps": trial.suggest_int("steps", 15, 120, log=True),
        "batch": trial.suggest_int("batch", 300, 1200, log=True),
        "pull": trial.suggest_float("pull", 0.3, 50, log=True),
        "power": suggest_power(trial, context),
    }
