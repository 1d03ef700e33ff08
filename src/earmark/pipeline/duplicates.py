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
    batches = np.array_split(pairs, len(pairs) // 250 + 1)
    return np.vstack([batch[_are_copies(*recordings[batch.T])] for batch in batches])


def _are_copies(first: Floats, second: Floats) -> NDArray[np.bool_]:
    distance = np.linalg.norm(first[:, STATISTICS] - second[:, STATISTICS], axis=1)
    return correlation(first[:, CONTOUR], second[:, CONTOUR]) >= np.interp(distance, (0, MAX_DISTANCE), MIN_CORRELATION)


def correlation(first: Floats, second: Floats) -> Floats:
    """Return the highest correlation of each pair of level contours over small lags, where they overlap."""

    length = scipy.fft.next_fast_len(STEPS + MAX_LAG_STEPS, real=True)

    def spectra(contours: Floats) -> list[Floats]:
        """Of the contours, their squares, and where they are."""
        return [scipy.fft.rfft(each.astype(np.float64), length) for each in (contours, contours**2, contours != 0)]

    def lagged_products(a: Floats, b: Floats) -> Floats:
        return scipy.fft.irfft(a * b.conj(), length)[:, np.arange(-MAX_LAG_STEPS, MAX_LAG_STEPS + 1)]

    steps = (first != 0).sum(axis=1, keepdims=True)
    (first, first_squared, in_first), (second, second_squared, in_second) = spectra(first), spectra(second)
    overlap = lagged_products(in_first, in_second)
    energy = lagged_products(first_squared, in_second) * lagged_products(in_first, second_squared)
    # A few steps in common would correlate by chance.
    enough = (overlap > 0.75 * steps) & (overlap > 10) & (energy > 1e-6)
    return np.where(enough, lagged_products(first, second) / np.sqrt(np.maximum(energy, 1e-6)), 0).max(axis=1)
