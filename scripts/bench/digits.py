"""digits.py write FOLDER saves scikit-learn's digits as class folders. digits.py compare RUN scores the plain rival."""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

digits = load_digits()
IMAGES = (digits.images * 255 / 16).round().astype(np.uint8)


def write(folder: Path) -> None:
    for at, (image, label) in enumerate(zip(IMAGES, digits.target, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / str(label) / f"{at}.png")


def compare(run: Path) -> None:
    """Trains on all of the run's rows but the sealed ones, and prints the accuracy on those."""
    data = run / "verified" / "data"
    label_of = {image.tobytes(): label for image, label in zip(IMAGES, digits.target, strict=True)}
    images = [np.asarray(Image.open(data / path)) for path in pd.read_parquet(data / "features.parquet")["file"]]
    x, y = np.reshape(images, (len(images), -1)) / 255, np.array([label_of[image.tobytes()] for image in images])
    sealed = np.isin(np.arange(len(y)), np.fromfile(data / "sealed.i32", "<i4"))
    print(LogisticRegression(max_iter=1000).fit(x[~sealed], y[~sealed]).score(x[sealed], y[sealed]))


if __name__ == "__main__":
    {"write": write, "compare": compare}[sys.argv[1]](Path(sys.argv[2]))
