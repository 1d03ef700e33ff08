"""Dynamics: the level of the whole signal and of ten registers, its spread, and how it rises and falls."""

import numpy as np

from earmark._util.types import Floats
from earmark.audio import spectra
from earmark.audio.excerpt import RATE, Excerpt
from earmark.features.audio._summaries import TINY, averaged, joined, require_seconds, skewness

SOURCE = "audio"
VERSION = 1
REGISTERS = [*(f"register{index}" for index in range(10)), "all"]
PERCENTILES = (5, 25, 75, 95)
LAG_FRAMES = (1, 4, 16)  # of 12 ms
COLUMNS = [
    *("rms_db", "crest_db", "low_energy_share"),
    *(
        f"{statistic}_{register}"
        for statistic in (
            "median",
            *(f"percentile{percent}" for percent in PERCENTILES),
            "slow_std",
            *(f"change{lag}_{moment}" for lag in LAG_FRAMES for moment in ("size", "skew")),
        )
        for register in REGISTERS
    ),
]


def extract(excerpt: Excerpt, options: object = None) -> Floats:
    """Return the level and crest factor in dB, then each register's distribution of levels and of their changes."""
    require_seconds(excerpt, 1)
    signal = excerpt.mono(RATE)
    rms_db = 10 * np.log10(np.square(signal).mean() + TINY)
    power = excerpt.power(512, 256)
    bands = np.column_stack([power @ spectra.mel_filters(RATE, 512, 10), power.mean(axis=1)])
    levels = spectra.decibels(bands)
    median, *percentiles = np.percentile(levels, (50, *PERCENTILES), axis=0)
    changes = [levels[lag:] - levels[:-lag] for lag in LAG_FRAMES]
    return joined(
        [rms_db, 10 * np.log10(np.square(signal).max() + TINY) - rms_db, (bands[:, -1] < bands[:, -1].mean()).mean()],
        median - rms_db,
        np.array(percentiles) - median,
        np.log(spectra.decibels(averaged(bands, 43)).std(axis=0) + 0.1),
        [(np.log(abs(change).mean(axis=0) + 0.1), skewness(change)) for change in changes],
    )
