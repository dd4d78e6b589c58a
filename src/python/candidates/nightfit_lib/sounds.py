"""Reads sound files of any rate, channels and length, and sums up their spectra."""

import functools
from typing import Any

import numpy as np
import pandas as pd
import soundfile
from scipy import fft

from nightfit_lib.embedding_cache import EmbeddingCache
from nightfit_lib.features import Array
from nightfit_lib.file_vectors import embed_files, replace_files

FRAMES_PER_SECOND = 100
BANDS, CEPSTRA, PARTS = 72, 20, 5


def read_sound(path: str, seconds: float) -> tuple[Array, int]:
    """The first seconds in one channel, and the rate. It is silence for a missing file, or one that is no sound."""
    try:
        with open(path, "rb") as raw, soundfile.SoundFile(raw) as file:  # by content, whatever its extension
            samples = file.read(int(seconds * file.samplerate), "float32", always_2d=True).mean(axis=1)
            return np.nan_to_num(samples), file.samplerate
    except (OSError, RuntimeError, ValueError):
        if path:
            print("Notice: Some files could not be decoded as sound, and count as silence.", flush=True)
        return np.zeros(0, np.float32), 16_000


@functools.cache
def mel_filters(size: int, rate: int, bands: int, top: float) -> Array:
    """Slaney's: linear up to 1 kHz and logarithmic above, each of the same area."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(top / 1000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = fft.rfftfreq(size, 1 / rate)
    shapes = [np.interp(hertz, edges[k : k + 3], [0, 2 / (edges[k + 2] - edges[k]), 0]) for k in range(bands)]
    return np.array(shapes, np.float32).T


def log_mel(samples: Array, rate: int, window: float, bands: int, top: float) -> Array:
    """By frame and band, in bels. The window is in seconds, so every rate gives the same without resampling."""
    size = max(2, round(window * rate))
    starts = np.arange(max(1, len(samples) * FRAMES_PER_SECOND // rate)) * rate // FRAMES_PER_SECOND
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (size // 2, size)), size)[starts]
    taper = (np.hanning(size + 1)[:-1] * 400 / size).astype(np.float32)
    return np.asarray(np.log10(abs(fft.rfft(frames * taper)) ** 2 @ mel_filters(size, rate, bands, top) + 1e-10))


def describe_sound(path: str) -> Array:
    """Each band's level, spread and change, and the spectrum's shape in each fifth of the sound's energy."""
    samples, rate = read_sound(path, 60)
    levels = log_mel(samples, rate, 0.04, BANDS, 16_000)
    loudest = levels.max()
    levels = np.maximum(levels - loudest, -7)
    energy = (10**levels).sum(axis=1) ** 0.5
    weights = energy / energy.sum()
    cepstra = fft.dct(levels, norm="ortho")[:, :CEPSTRA]
    place = (weights.cumsum() - weights / 2) * PARTS - 0.5
    parts = np.maximum(1e-6, 1 - abs(place - np.arange(PARTS)[:, None])) * weights
    change, drift = (np.diff(values, axis=0, prepend=values[:1]) for values in (levels, cepstra))
    rhythm = abs(fft.rfft(weights, 8192))
    return np.concatenate(
        [
            *(weights @ levels, levels.std(axis=0), levels.max(axis=0), 4 * abs(change).mean(axis=0)),
            *(cepstra.std(axis=0), 4 * drift.std(axis=0), 8 * weights @ drift),
            (parts / parts.sum(axis=1, keepdims=True) @ cepstra).ravel(),
            [4 * rhythm[2**k : 2 ** (k + 1)].mean() for k in range(3, 12)],
            [loudest, np.log(len(levels)), np.log(energy.mean())],
        ]
    )


def spectra_cache(context: Any) -> EmbeddingCache:
    return EmbeddingCache(context, "spectra")


def embed_spectra(X: pd.DataFrame, context: Any) -> Array:
    return embed_files(
        spectra_cache(context), X, context, lambda: lambda paths: np.array([*map(describe_sound, paths)])
    )


def read_as_numbers(script: dict[str, Any]) -> None:
    replace_files(script, embed_spectra, "number")
