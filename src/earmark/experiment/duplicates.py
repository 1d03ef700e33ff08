"""Songs that are one recording under two names, or in two formats."""

import numpy as np
import scipy
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.features.audio.recording import CONTOUR, STATISTICS, STEPS

NEIGHBOURS = 8  # larger sets of copies join up through each other
MAX_DISTANCE = 8.0
# The least correlation of the levels, at no distance and at the greatest. Other codecs give 0.97, a shift less.
MIN_CORRELATION = (0.7, 0.9)
MAX_LAG_STEPS = 32  # 3 s of added or lost lead-in


def near_copies(recordings: Floats) -> NDArray[np.intp]:
    """Return the (pairs, 2) rows of `features.recording` whose timbre is near-identical and whose level moves alike.

    Statistics alone would join any two steady sounds of one kind. Rows of NaN match nothing.
    """
    rows = np.flatnonzero(~np.isnan(recordings[:, 0]))
    statistics = recordings[rows, STATISTICS]
    distances, found = scipy.spatial.KDTree(statistics).query(
        statistics, k=NEIGHBOURS + 1, distance_upper_bound=MAX_DISTANCE
    )
    first, rank = np.nonzero(np.isfinite(distances) & (found != np.arange(len(rows))[:, None]))
    pairs = rows[np.unique(np.sort(np.column_stack([first, found[first, rank]]), axis=1), axis=0)]
    batches = np.array_split(pairs, len(pairs) // 5000 + 1)
    return np.vstack([batch[_are_copies(*recordings[batch.T])] for batch in batches])


def _are_copies(first: Floats, second: Floats) -> NDArray[np.bool_]:
    distance = np.linalg.norm(first[:, STATISTICS] - second[:, STATISTICS], axis=1)
    return correlation(first[:, CONTOUR], second[:, CONTOUR]) >= np.interp(distance, (0, MAX_DISTANCE), MIN_CORRELATION)


def correlation(first: Floats, second: Floats) -> Floats:
    """Return the highest correlation of each pair of level contours over small lags, where they overlap."""

    def lagged_products(a: Floats, b: Floats) -> Floats:
        products = scipy.fft.irfft(scipy.fft.rfft(a, 2 * STEPS) * scipy.fft.rfft(b, 2 * STEPS).conj())
        return products[:, np.arange(-MAX_LAG_STEPS, MAX_LAG_STEPS + 1)]

    first, second = first.astype(np.float64), second.astype(np.float64)
    in_first, in_second = (first != 0) * 1.0, (second != 0) * 1.0
    overlap = lagged_products(in_first, in_second)
    energy = lagged_products(first**2, in_second) * lagged_products(in_first, second**2)
    # A few steps in common would correlate by chance.
    enough = (overlap > 0.75 * in_first.sum(axis=1, keepdims=True)) & (overlap > 10) & (energy > 1e-6)
    return np.where(enough, lagged_products(first, second) / np.sqrt(np.maximum(energy, 1e-6)), 0).max(axis=1)
