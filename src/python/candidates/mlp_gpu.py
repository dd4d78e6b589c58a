"""Several neural networks trained side by side on the GPU. Each stops on rows of its own. They predict in NumPy."""

import time
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from nightfit_lib.features import Array, Params
from nightfit_lib.gpu import load_torch
from nightfit_lib.mlp import fit_networks, predict_networks
from nightfit_lib.target import suggest_power, wants_median

INPUTS = {"rows": 2_000_000, "bends": 10}
DEFAULTS = {"nets": 8, "width": 256, "depth": 3, "rate": 0.003, "decay": 0.05, "dropout": 0.15, "steps": 40_000}


def train(x: Any, y: Any, context: Any, deadline: float, params: Params) -> list[Array]:
    torch, device = load_torch(context)
    functional, nets = torch.nn.functional, params["nets"]
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high" if device == "cuda" else "highest")
    x, y, counts = (torch.as_tensor(values, device=device) for values in (x, y, context.weights))
    weights = []
    for fan_in, fan_out in pairwise([x.shape[1], *[params["width"]] * params["depth"], y.shape[1]]):
        matrices = torch.randn(nets, fan_in, fan_out, device=device) * fan_in**-0.5
        weights += [matrices, torch.zeros(nets, 1, fan_out, device=device)]
    mean, best = ([w.clone() for w in weights] for _ in range(2))
    optimiser = torch.optim.AdamW([w.requires_grad_() for w in weights], params["rate"], weight_decay=params["decay"])

    def losses(of: list[Any], picked: Any, dropout: float) -> Any:
        out, truth = x[picked], y[picked]
        for at in range(0, len(of), 2):
            out = torch.baddbmm(of[at + 1], functional.dropout(out.relu(), dropout) if at else out, of[at])
        if not context.classes:
            each = (out - truth).abs() if wants_median(context) else (out - truth) ** 2
        elif truth.shape[2] == 1:
            each = functional.binary_cross_entropy_with_logits(out, truth, reduction="none")
        else:
            each = -out.log_softmax(dim=2) * truth
        return (each.sum(dim=2) * counts[picked]).mean(dim=1)

    held, batch = min(10_000, len(x) // 8 + 1), int(np.clip(len(x) // 24, 32, 1024))
    shuffled = torch.randperm(len(x), device=device)
    rows = torch.stack([shuffled.roll(net * held) for net in range(nets)])
    least, gained = torch.full((nets,), torch.inf, device=device), 0
    for step in range(1, params["steps"] + 1):
        optimiser.zero_grad()
        picked = rows[:, torch.randint(held, len(x), (batch,), device=device)]
        losses(weights, picked, params["dropout"]).sum().backward()
        optimiser.step()
        with torch.no_grad():
            for average, w in zip(mean, weights, strict=True):
                average.lerp_(w, max(0.002, 8 / (step + 8)))
            late = time.monotonic() > deadline
            if step % max(10, held // batch * 10) and step < params["steps"] and not late:
                continue
            loss = losses(mean, rows[:, :held], 0)
            for kept, average in zip(best, mean, strict=True):
                kept[loss < least] = average[loss < least]
            gained = step if (least - loss).clamp(min=0).sum() > 5e-4 * loss.sum() else gained
            least = torch.minimum(least, loss)
        if late or step > 1.3 * gained + 6 * max(10, held // batch * 10):
            break
    return [w.cpu().numpy() for w in best]


def fit(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Any:
    return fit_networks(train, X, y, context, INPUTS | DEFAULTS | params)


def predict(model: Any, X: pd.DataFrame) -> Any:
    return predict_networks(model, X)


def space(trial: Any, context: Any) -> Params:
    return {
        "width": trial.suggest_int("width", 128, 512, log=True),
        "depth": trial.suggest_int("depth", 2, 5),
        "bends": trial.suggest_int("bends", 0, 16),
        "rate": trial.suggest_float("rate", 0.0005, 0.008, log=True),
        "decay": trial.suggest_float("decay", 0.005, 0.5, log=True),
        "dropout": trial.suggest_float("dropout", 0, 0.4),
        "power": suggest_power(trial, context),
    }
