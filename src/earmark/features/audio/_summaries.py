"""Checks and statistics that the features of earmark's own tagger share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.audio.excerpt import Excerpt
from earmark.errors import Missing

TINY = 1e-10


def require_seconds(excerpt: Excerpt, seconds: float) -> None:
    """Raise `Missing` for a shorter excerpt."""
    if excerpt.seconds < seconds:
        raise Missing(f"the excerpt is shorter than {seconds:g} s")


def joined(*parts: Any) -> Floats:
    """Return numbers and arrays as one vector."""
    return np.concatenate([np.ravel(part) for part in parts]).astype(np.float32)


def averaged(frames: NDArray[Any], count: int, *, axis: int = 0) -> NDArray[Any]:
    """Return the means of runs of `count` along an axis, less a last run that is incomplete."""
    frames = np.moveaxis(frames, axis, 0)
    runs = frames[: len(frames) // count * count].reshape(-1, count, *frames.shape[1:])
    return np.moveaxis(runs.mean(axis=1), 0, axis)


def unit(vectors: NDArray[Any]) -> NDArray[Any]:
    """Scale the last axis to length 1. Zeros stay zeros."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + TINY)


def skewness(frames: NDArray[Any]) -> NDArray[Any]:
    """Return the third standardised moment over the first axis, which is 0 for a constant."""
    centred = frames - frames.mean(axis=0)
    squares = centred * centred
    return (squares * centred).mean(axis=0) / (squares.mean(axis=0) ** 1.5 + 1e-6)


def triangles(positions: NDArray[Any], centres: NDArray[Any]) -> Floats:
    """Return (positions, centres) weights that average around each of a rising series of centres."""
    place = np.interp(positions, centres, np.arange(len(centres)), left=-1, right=-1)
    weights = np.maximum(0, 1 - abs(place[:, None] - np.arange(len(centres))))
    return (weights / (weights.sum(axis=0) + TINY)).astype(np.float32)
