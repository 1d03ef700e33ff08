"""What the instrument classifiers see of one second of sound.

Each frame gives MFCCs, octave band signal intensities (OBSI) and line spectral frequencies (LSF). All three come from
the shared power spectrogram, and none depends on the overall level.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.audio import spectra
from earmark.audio.excerpt import RATE

LENGTH, HOP = 2048, 512
SEGMENT_FRAMES = 43  # one second
SILENCE_DB = 40  # below the loudest segment
# Below a segment's mean power per bin. Hides how a recording was low-passed, gated or encoded.
FLOOR_DB = 50
MFCCS, OCTAVES, ORDER = 13, 9, 10
OCTAVE_HZ = 27.5 * 2.0 ** np.arange(OCTAVES)  # every A from the piano's lowest
DIMENSIONS = 4 * (MFCCS + OCTAVES + ORDER)

Doubles = NDArray[np.float64]


def audible(powers: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Return which segments are loud enough to describe, given the power of each."""
    return powers > powers.max(initial=0) * 10 ** (-SILENCE_DB / 10)


def describe(segments: Floats) -> Floats:
    """Return (segments, DIMENSIONS) for power spectra of shape (segments, SEGMENT_FRAMES, bins).

    Each descriptor gives its mean, its deviation, its typical step between frames and how often that step is upward.
    The steps tell a struck string, which decays steadily, from a bow or a voice.
    """
    power = segments / (segments.mean(axis=(1, 2), keepdims=True) + np.float32(1e-30))
    power = power.reshape(-1, power.shape[-1])
    power += np.float32(10 ** (-FLOOR_DB / 10))
    mfcc = spectra.cepstrum(np.log(power @ spectra.mel_filters(RATE, LENGTH, 40)), MFCCS)
    frames = np.hstack([mfcc, octave_intensities(power), line_spectral_frequencies(autocorrelation(power))])
    frames = frames.reshape(*segments.shape[:2], -1)
    steps = np.diff(frames, axis=1)
    spread, step = np.log(frames.std(axis=1) + 0.01), np.log(np.median(np.abs(steps), axis=1) + 0.003)
    # The margin keeps rounding noise from deciding the direction of a step in silence.
    return np.hstack([frames.mean(axis=1), spread, step, (steps > 1e-4).mean(axis=1)]).astype(np.float32)


def octave_intensities(power: Floats) -> Floats:
    """Return (frames, OCTAVES): the log of the power under triangles that peak an octave apart, as in Yaafe."""
    return np.log(power @ _octave_filters())


def autocorrelation(power: Floats) -> Doubles:
    """Return (frames, ORDER + 1), up to a constant factor. Predictions needs double precision here."""
    return power @ _cosines()


def line_spectral_frequencies(correlation: Doubles) -> Doubles:
    """Return (frames, order) in radians, rising, for autocorrelations at lags 0 to an even order.

    They are the angles of the roots of the predictor's symmetric and antisymmetric parts. Both parts obey a three-term
    recurrence in the reflection coefficients, so 2 + 2 cos(angle) are the eigenvalues of a tridiagonal matrix, which
    are real however close two roots lie.
    """
    reflection = _reflection_coefficients(correlation)
    signed = np.stack([reflection, -reflection], axis=1)
    terms = (1 + signed[..., :-1]) * (1 - signed[..., 1:])
    index = np.arange(terms.shape[-1] // 2)
    matrices = np.zeros((len(terms), 2, len(index), len(index)))
    matrices[..., index, index] = terms[..., ::2] + terms[..., 1::2]
    matrices[..., index[1:], index[:-1]] = np.sqrt(terms[..., 1:-1:2] * terms[..., 2::2])
    cosines = np.linalg.eigvalsh(matrices).reshape(len(terms), -1) / 2 - 1
    return np.sort(np.arccos(cosines.clip(-1, 1)))


def _reflection_coefficients(correlation: Doubles) -> Doubles:
    """Run the Levinson-Durbin recursion on every frame at once. Column 0 is 1, by convention."""
    predictor, reflection = np.zeros_like(correlation), np.ones_like(correlation)
    predictor[:, 0], error = 1, correlation[:, 0]
    for order in range(1, correlation.shape[1]):
        reflection[:, order] = -np.vecdot(predictor[:, :order], correlation[:, order:0:-1]) / error
        predictor[:, 1 : order + 1] += reflection[:, order, None] * predictor[:, order - 1 :: -1]
        error = error * (1 - reflection[:, order] ** 2)
    return reflection


@cache
def _octave_filters() -> Floats:
    hz, corners = np.fft.rfftfreq(LENGTH, 1 / RATE), np.r_[0, OCTAVE_HZ, RATE / 2]
    triangles = [np.interp(hz, corners[octave : octave + 3], [0, 2, 0]) for octave in range(OCTAVES)]
    return np.stack(triangles, axis=1).astype(np.float32)


@cache
def _cosines() -> Doubles:
    cosines = np.cos(np.outer(np.arange(LENGTH // 2 + 1), np.arange(ORDER + 1)) * 2 * np.pi / LENGTH)
    cosines[1:-1] *= 2  # for the negative frequencies
    return cosines
