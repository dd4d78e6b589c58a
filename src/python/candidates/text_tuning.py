"""A pretrained text encoder, trained further on this table's text, with a linear head that sees the other columns."""

import time
from typing import Any

import numpy as np
import pandas as pd
import torch
from nightfit_lib.features import Array, Params, ScaledEncoder
from nightfit_lib.gpu import load_torch
from nightfit_lib.hub import from_hub, hub_file
from nightfit_lib.networks import priors
from nightfit_lib.sampling import subsample
from nightfit_lib.target import Target, row_weights, suggest_power, wants_median

DEFAULTS: Params = {
    "encoder": "sentence-transformers/all-MiniLM-L6-v2",
    "rows": 200_000,
    "epochs": 3,
    "rate": 1e-4,
    "seed": 0,
}
BATCH, TOKENS, CHARACTERS, FEWEST_STEPS = 32, 256, 2000, 100
# The other columns count for this much at the start, and the head learns at this rate.
REST, HEAD_RATE = 0.3, 2e-3


class Reader:
    def __init__(self, name: str, others: int, outputs: int, context: Any) -> None:
        hub_file(name, "config.json")  # the quick way to learn that there is no hub
        _, self.device = load_torch(context)
        import transformers

        transformers.logging.disable_progress_bar()
        self.tokenizer = from_hub(
            name, lambda here: transformers.AutoTokenizer.from_pretrained(name, local_files_only=here)
        )
        encoder = from_hub(name, lambda here: transformers.AutoModel.from_pretrained(name, local_files_only=here))
        head = torch.nn.Linear(encoder.config.hidden_size + others, outputs)
        self.network = torch.nn.ModuleDict({"encoder": encoder, "head": head}).float().to(self.device)

    def outputs(self, texts: Array, rest: Array) -> Any:
        tokens = self.tokenizer(list(texts), padding=True, truncation=True, max_length=TOKENS, return_tensors="pt")
        states = self.network["encoder"](**tokens.to(self.device)).last_hidden_state
        mask = tokens["attention_mask"][:, :, None]
        pooled = (states * mask).sum(dim=1) / mask.sum(dim=1)
        return self.network["head"](torch.cat([pooled, torch.as_tensor(REST * rest, device=self.device)], dim=1))

    def predict(self, texts: Array, rest: Array, classes: int) -> Array:
        self.network.eval()
        order = np.argsort([len(text) for text in texts])  # so that little is padding
        with torch.no_grad():
            out = torch.cat(
                [self.outputs(texts[part], rest[part]) for part in np.array_split(order, len(order) // 64 + 1)]
            )
        out = out if not classes else out.sigmoid() if out.shape[1] == 1 else out.softmax(dim=1)
        return np.asarray(out.cpu().numpy()[np.argsort(order)])


def texts_of(X: pd.DataFrame, context: Any) -> Array:
    columns = [X[name].fillna("") for name, role in context.roles.items() if role == "text"]
    return np.array(
        [" | ".join(text[: CHARACTERS // len(row)] for text in row) for row in zip(*columns, strict=True)], object
    )


def losses(out: Any, truth: Any, context: Any) -> Any:
    if not context.classes:
        return (out - truth).abs() ** (1 if wants_median(context) else 2)
    if out.shape[1] == 1:
        return torch.nn.functional.binary_cross_entropy_with_logits(out, truth, reduction="none")
    return -out.log_softmax(dim=1) * truth


def fit(X: pd.DataFrame, y: Array, context: Any, **params: Any) -> Any:
    deadline, params = time.monotonic() + 0.7 * context.seconds, DEFAULTS | params
    X, y = subsample(params["rows"], X, y, context)
    target, scaled, texts = Target(y, context, params.get("power", 0)), ScaledEncoder(context), texts_of(X, context)
    rest = scaled.fit_transform(X, target.matrix(y))
    torch.manual_seed(params["seed"])
    reader = Reader(params["encoder"], rest.shape[1], target.matrix(y).shape[1], context)
    network, device = reader.network.train(), reader.device
    network["head"].bias.data += torch.as_tensor(priors(target.matrix(y), context.classes > 0).ravel(), device=device)
    truth, counts = (torch.tensor(values, device=device) for values in (target.matrix(y), row_weights(X, context)))
    rates = {"encoder": params["rate"], "head": HEAD_RATE}
    optimiser = torch.optim.AdamW([{"params": network[part].parameters()} for part in rates])
    half = device == "cuda" and torch.cuda.get_device_capability()[0] >= 8
    random, waiting, batch = np.random.default_rng(params["seed"]), np.arange(0), min(BATCH, len(y))
    steps, started = max(FEWEST_STEPS, int(params["epochs"] * len(y) / batch)), time.monotonic()
    for step in range(steps):
        # Short of time, it hurries the schedule.
        progress = max((step + 0.5) / steps, (time.monotonic() - started) / max(0.01, deadline - started))
        if progress >= 1:
            break
        for group, rate in zip(optimiser.param_groups, rates.values(), strict=True):
            group["lr"] = rate * min(10 * progress, (1 - progress) / 0.9)
        waiting = waiting if len(waiting) >= batch else random.permutation(len(y))
        rows, waiting = waiting[:batch], waiting[batch:]
        with torch.autocast(device, torch.bfloat16, enabled=half):
            out = reader.outputs(texts[rows], rest[rows])
        optimiser.zero_grad()
        (losses(out.float(), truth[rows], context).sum(dim=1) * counts[rows]).mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
    every = len(y) // 2000 + 1
    target.unbias(y[::every], lambda: reader.predict(texts[::every], rest[::every], 0))
    weights = {name: values.detach().half().cpu().numpy() for name, values in network.named_parameters()}
    return params["encoder"], target, scaled, weights


def predict(model: Any, X: pd.DataFrame, context: Any) -> Any:
    name, target, scaled, weights = model
    reader = Reader(name, len(scaled.centre[scaled.used]), len(weights["head.bias"]), context)
    for part, values in reader.network.named_parameters():
        values.data.copy_(torch.tensor(weights[part]))
    return target.predict(
        X, lambda rows: reader.predict(texts_of(rows, context), scaled.transform(rows), target.classes)
    )


def space(trial: Any, context: Any) -> Params:
    return {
        "epochs": trial.suggest_int("epochs", 2, 8),
        "rate": trial.suggest_float("rate", 2e-5, 3e-4, log=True),
        "power": suggest_power(trial, context),
    }
