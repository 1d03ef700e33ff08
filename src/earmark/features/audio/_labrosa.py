"""The mel spectrogram that the three features of Mandel and Ellis (2008) start from, and their MFCC statistics."""

import numpy as np

from earmark._util.types import Floats
from earmark.audio import spectra
from earmark.audio.excerpt import RATE, Excerpt, shared

# 25 ms and 10 ms, to the nearest lengths that have a fast transform.
WINDOW, HOP = 550, 220
BANDS, LOW_HZ, HIGH_HZ = 40, 50, 10_000
# Levels further below the highest are raised to this. Deep valleys are inaudible, yet would dominate a variance.
RANGE_DB = 50
# In dB squared. Keeps the logarithm finite where nothing varies, as in the difference of identical channels.
VARIANCE_FLOOR = 0.01


@shared
def mel_magnitudes(excerpt: Excerpt) -> Floats:
    """Return (1 or 2 channels, frames, bands), all above zero."""
    filters = spectra.mel_filters(RATE, WINDOW, BANDS, LOW_HZ, HIGH_HZ)
    magnitudes = np.stack([np.abs(spectra.stft(channel, WINDOW, HOP)) @ filters for channel in excerpt.channels(RATE)])
    return magnitudes + np.float32(1e-15)


@shared
def channel_mfccs(excerpt: Excerpt, coefficients: int, /) -> tuple[Floats, Floats]:
    """Return the (frames, coefficients) of the left and of the right channel, which are the same for a mono song."""
    levels = 20 * np.log10(mel_magnitudes(excerpt))
    mfccs = spectra.cepstrum(np.maximum(levels, levels.max() - RANGE_DB), coefficients)
    return mfccs[0], mfccs[-1]


def mean_and_covariance(frames: Floats) -> Floats:
    """Return the means, the logs of the variances, and the covariances above the diagonal, row by row."""
    mean = frames.mean(axis=0, dtype=np.float64)
    centred = frames - mean
    covariance = centred.T @ centred / len(frames)
    parts = mean, np.log(covariance.diagonal() + VARIANCE_FLOOR), covariance[np.triu_indices(len(mean), 1)]
    return np.concatenate(parts, dtype=np.float32)


def mean_and_covariance_columns(name: str, count: int) -> list[str]:
    """Return the names of what `mean_and_covariance` gives for `count` coefficients."""
    singles = [f"{name}{index}_{moment}" for moment in ("mean", "log_var") for index in range(count)]
    return singles + [f"{name}{row}_{column}_cov" for row, column in zip(*np.triu_indices(count, 1), strict=True)]
