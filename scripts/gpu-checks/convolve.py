"""convolve.py DEVICE SECONDS trains a small convolutional network to tell bright images from dark ones."""

import json
import sys
import time

import torch
from torch import nn

device, seconds = sys.argv[1], float(sys.argv[2])
torch.manual_seed(0)
layers = [nn.Conv2d(3, 64, 3, 2), nn.ReLU(), nn.Conv2d(64, 64, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
network = nn.Sequential(*layers, nn.Linear(64, 2)).to(device)
optimiser = torch.optim.Adam(network.parameters(), 0.003)
y = torch.arange(256, device=device) % 2
x = torch.randn(256, 3, 32, 32, device=device) + y[:, None, None, None] - 0.5


def step() -> float:
    optimiser.zero_grad()
    out = network(x)
    nn.functional.cross_entropy(out, y).backward()
    optimiser.step()
    return float((out.argmax(dim=1) == y).float().mean())


for _ in range(5):
    score = step()
started, steps = time.monotonic(), 0
while time.monotonic() - started < seconds:
    score, steps = step(), steps + 1
print("\nRESULT", json.dumps({"seconds": 1000 * (time.monotonic() - started) / steps, "score": score}))
