"""confined.py DEVICE uses torch in a fork that is shut in, as the folds of a chat's script are."""

import json
import os
import sys
import tempfile
from pathlib import Path

import confine
import torch
from steps import open_to_all

if os.fork() != 0:
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))

# The job's own folder holds this code, so it stays readable.
own, secret = Path(tempfile.mkdtemp()), Path.cwd().parent / "labels"
secret.touch()
confine.confine(open_to_all(()), [own], own, alone=True)
try:
    secret.read_bytes()
    walls = "but this host has no Landlock to hide files with"
    assert not confine.landlock_version(), "A file that should be hidden was read."
except PermissionError:
    walls = "and cannot read the workspace"
images = torch.ones(1, 1, 8, 8, device=sys.argv[1])
total = torch.nn.functional.conv2d(images @ images, images).item()
print(f"Confined: it computes on {images.device}, {walls}\nRESULT", json.dumps({"score": total}), flush=True)
os._exit(0)
