"""The kernel, and the songs that stand for a library under it."""

import numpy as np

from earmark._util.types import Doubles, Floats, Indices

CACHED_SONGS = 256  # their similarities to the landmarks fit in the processor's cache
# Keeps the Gram matrix positive definite when two songs are one recording.
JITTER = 1e-6


def distances(points: Floats, others: Floats) -> Doubles:
    """Return the Euclidean distances of all pairs. In float32 the root would magnify rounding errors near zero."""
    first, second = np.ones((len(points), points.shape[1] + 2)), np.ones((len(others), others.shape[1] + 2))
    first[:, 2:], second[:, 2:] = points, others
    # With each squared length as one more coordinate, a single product gives the squared distances.
    first[:, 0], second[:, 1] = (np.einsum("sd,sd->s", each[:, 2:], each[:, 2:]) for each in (first, second))
    first[:, 2:] *= -2
    squares = first @ second.T
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def similarity(points: Floats, others: Floats, gamma: float = 1) -> Doubles:
    """The exponential kernel. Its heavy tail suits clusters of any size, so that it has no width to choose."""
    return np.exp(-gamma * distances(points, others))


def choose_landmarks(songs: int, count: int, seed: int, weights: Doubles | float = 1.0) -> Indices:
    """Return the row indices of a seeded sample of at most `count` songs, drawn about in proportion to `weights`."""
    ranks = np.argsort(np.random.default_rng(seed).permutation(songs))
    return np.sort(np.argsort((ranks + 0.5) / weights, kind="stable")[:count])
