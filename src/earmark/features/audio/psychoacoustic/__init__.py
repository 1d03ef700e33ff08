"""How the music is heard: the mean and variance of 13 descriptors of PsySound on 93 ms frames (Foucard et al. 2013).

A recording has no sound level of its own, so one is assumed: by default a sample value of 1 is one pascal.
"""

import numpy as np
from pydantic import Field

from earmark._util.types import Floats
from earmark.audio.excerpt import Excerpt
from earmark.errors import Missing
from earmark.features.audio.psychoacoustic import dissonance, loudness, pitch, spectrum
from earmark.features.base import mean_and_variance, mean_and_variance_columns
from earmark.options import BaseOptions

SOURCE = "audio"
VERSION = 1
DESCRIPTORS = (
    *loudness.DESCRIPTORS,
    "spectral_centroid",
    *(f"{kind}_dissonance_{model}" for kind in ("spectral", "tonal") for model in ("hk", "sethares")),
    *pitch.DESCRIPTORS,
)
COLUMNS = mean_and_variance_columns(DESCRIPTORS)

# Under the last bit of a 24-bit recording.
SILENCE_DBFS = -150
# Bounds the memory that a long excerpt takes.
FRAMES_AT_ONCE = 384


class Options(BaseOptions):
    full_scale_db: float = Field(94, ge=60, le=130, description="dB SPL of a signal whose RMS is 1")
    hop_seconds: float = Field(0.093, ge=0.005, le=10, description="step between frames; PsySound's is 0.023")


def extract(excerpt: Excerpt, options: Options) -> Floats:
    """Return the mean and variance of each descriptor over the frames that are not silent."""
    framed = spectrum.frames(excerpt.mono(spectrum.RATE), round(options.hop_seconds * spectrum.RATE))
    blocks = (framed[start : start + FRAMES_AT_ONCE] for start in range(0, len(framed), FRAMES_AT_ONCE))
    described = np.concatenate([describe(block, full_scale_db=options.full_scale_db) for block in blocks])
    if not len(described):
        raise Missing("the excerpt is silent")
    return mean_and_variance(described)


def describe(framed: Floats, *, full_scale_db: float) -> Floats:
    """Return the 13 `DESCRIPTORS` of each of (frames, 4096) at 44.1 kHz, less silent frames, which have no timbre."""
    intensities = spectrum.intensities(framed, full_scale_db=full_scale_db)
    totals = intensities.sum(axis=1)
    sounding = totals > 10 ** ((full_scale_db + SILENCE_DBFS) / 10)
    if not sounding.all():
        intensities, totals = intensities[sounding], totals[sounding]
    every_peak, tonal_peaks = spectrum.peaks(intensities)
    return np.column_stack(
        [
            loudness.describe(loudness.specific_loudness(loudness.excitation(spectrum.components(intensities)))),
            intensities @ spectrum.BIN_HZ.astype(np.float32) / totals,
            dissonance.describe(every_peak),
            dissonance.describe(tonal_peaks),
            pitch.describe(tonal_peaks),
        ]
    )
