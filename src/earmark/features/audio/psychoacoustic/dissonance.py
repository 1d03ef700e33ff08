"""Sensory dissonance: the roughness between pairs of partials, by two fits to the data of Plomp and Levelt (1965)."""

import numpy as np

from earmark._util.types import Floats
from earmark.features.audio.psychoacoustic.scales import Reals, threshold_db
from earmark.features.audio.psychoacoustic.spectrum import Partials

# A partial this far above the threshold of hearing has amplitude 1. It only sets the unit of Sethares's sum.
UNIT_DB = 60


def hutchinson_knopoff_curve(low_hz: Reals, high_hz: Reals) -> Reals:
    """Return the dissonance of two tones: 1 at a quarter of a critical band, and 0 from 1.2 bands."""
    bands = np.minimum((high_hz - low_hz) / (1.72 * np.exp(0.65 * np.log((low_hz + high_hz) / 2))), 1.2)
    return np.square(4 * bands * np.exp(1 - 4 * bands)) * (bands < 1.2)


def sethares_curve(low_hz: Reals, high_hz: Reals) -> Reals:
    """Return the dissonance of two tones, with 0 for the tail that is under 1/5000 of the peak."""
    distance = np.minimum(0.24 * (high_hz - low_hz) / (0.0207 * low_hz + 18.96), 3)
    return (np.exp(-3.51 * distance) - np.exp(-5.75 * distance)) * (distance < 3)


def dissonances(hz: Floats, amplitudes: Floats) -> Floats:
    """Return (frames, 2): the dissonance of Hutchinson and Knopoff (1978), and that of Sethares (1993).

    `amplitudes` is (frames, partials). `hz` rises along each row, and has one row if all frames share it.
    """
    hz, amplitudes = np.ascontiguousarray(hz.T), np.ascontiguousarray(amplitudes.T)
    hutchinson_knopoff, sethares = np.zeros((2, amplitudes.shape[1]), np.float32)
    for apart in range(1, len(hz)):
        pairs, low, high = (hz[:-apart], hz[apart:]), amplitudes[:-apart], amplitudes[apart:]
        roughness = sethares_curve(*pairs)
        if not roughness.any():  # It is the wider curve, and further pairs are further apart.
            break
        hutchinson_knopoff += np.einsum("pf,pf->f", hutchinson_knopoff_curve(*pairs), low * high)
        sethares += np.einsum("pf,pf->f", roughness, np.minimum(low, high))
    return np.column_stack([hutchinson_knopoff / np.maximum(np.square(amplitudes).sum(axis=0), 1e-30), sethares])


def describe(partials: Partials) -> Floats:
    """Return the (frames, 2) `dissonances` of partials, whose amplitudes count from the threshold of hearing."""
    above_threshold = np.sqrt(partials.intensities) * 10 ** (-(threshold_db(partials.hz) + UNIT_DB) / 20)
    return dissonances(partials.hz, above_threshold.astype(np.float32))
