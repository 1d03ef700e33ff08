"""Rhythm: the envelope cepstrum of four broad bands (Mandel and Ellis 2008, section 1.1).

The spectrum of a band's magnitude over 10 s shows its rhythm. The first coefficients of that spectrum's own cepstrum
are alike for songs with a similar pattern and slightly different tempos.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark._util.types import Floats
from earmark.audio import spectra
from earmark.audio.excerpt import RATE, Excerpt
from earmark.errors import Missing
from earmark.features.audio._labrosa import HOP, mel_magnitudes

SOURCE = "audio"
VERSION = 1
BANDS = ("low", "low_mid", "high_mid", "high")
COEFFICIENTS = 50
COLUMNS = [f"{band}_envelope_cepstrum{index}" for band in BANDS for index in range(COEFFICIENTS)]

CLIP_FRAMES = 1000
HIGHEST_MODULATION_HZ = 10
LEAST_SECONDS = 1
# Added before the logarithm, as a share of the band's steady part, so that peaks count and chance nulls do not.
MODULATION_FLOOR = 0.05


def extract(excerpt: Excerpt, options: object = None) -> Floats:
    """Return each band's envelope cepstrum, averaged over clips."""
    if excerpt.seconds < LEAST_SECONDS:
        raise Missing(f"shorter than {LEAST_SECONDS} s, so it has no rhythm")
    mel = mel_magnitudes(excerpt).mean(axis=0)
    envelopes = mel.reshape(len(mel), len(BANDS), -1).sum(axis=2, dtype=np.float64)
    # Clips overlap by half: 30 s give five. A shorter song is one clip, padded once it is windowed.
    length = min(CLIP_FRAMES, len(envelopes))
    count = 1 + round((len(envelopes) - length) / (length / 2))
    starts = np.linspace(0, len(envelopes) - length, count).astype(int)
    clips = sliding_window_view(envelopes, length, axis=0)[starts] * spectra.hann(length)
    bins = 1 + round(HIGHEST_MODULATION_HZ * CLIP_FRAMES * HOP / RATE)
    modulations = np.abs(np.fft.rfft(clips, CLIP_FRAMES)[..., :bins]).astype(np.float32)
    levels = np.log(modulations + MODULATION_FLOOR * modulations[..., :1])
    return spectra.cepstrum(levels, COEFFICIENTS).mean(axis=0).ravel()
