"""Spectral contrast (Jiang et al. 2002): how far each band's peaks stand above its valleys, and how long they last.

Steady notes keep their peaks from frame to frame; noise, drums, speech and vibrato do not.
"""

from itertools import pairwise

import numpy as np

from earmark._util.types import Floats
from earmark.audio import spectra
from earmark.audio.excerpt import RATE, Excerpt
from earmark.features.audio._summaries import joined, require_seconds, skewness, unit

SOURCE = "audio"
VERSION = 1
EDGES_HZ = (20, 200, 400, 800, 1600, 3200, 6400, 11000)
SHARE = 0.1  # of a band's bins that make its peak, and its valley
LAG_FRAMES = (1, 2, 6, 16)  # of 46 ms
MEASURES = ("contrast", "crest", *(f"steadiness{lag}" for lag in LAG_FRAMES))
COLUMNS = [
    f"{measure}_{low}hz_{moment}" for low in EDGES_HZ[:-1] for measure in MEASURES for moment in ("mean", "std", "skew")
]


def _describe(levels: Floats) -> list[tuple[float, float, float]]:
    ranked, count = np.sort(levels, axis=1), max(1, round(SHARE * levels.shape[1]))
    peak, valley = ranked[:, -count:].mean(axis=1), ranked[:, :count].mean(axis=1)
    # The difference between neighbouring bins keeps the partials and drops the envelope.
    detail = unit(levels[:, 2:] - levels[:, :-2])
    steadiness = [np.einsum("tb,tb->t", detail[lag:], detail[:-lag]) for lag in LAG_FRAMES]
    series = [peak - valley, ranked[:, -1] - ranked[:, levels.shape[1] // 2], *steadiness]
    return [(values.mean(), values.std(), float(skewness(values))) for values in series]


def extract(excerpt: Excerpt, options: object = None) -> Floats:
    """Return the mean, deviation and skewness of each band's contrast and crest in dB, and of its steadiness."""
    require_seconds(excerpt, 1)
    levels = spectra.decibels(excerpt.power(2048, 512)[::2], range_db=100)
    bins = [round(hz * 2048 / RATE) for hz in EDGES_HZ]
    return joined([_describe(levels[:, low:high]) for low, high in pairwise(bins)])
