"""Short-time spectra and the mel scale, in float32, with time on the first axis.

The scales are librosa's. The transforms agree with its own, whose first call costs a fresh process seconds.
"""

from functools import cache

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark._util.types import Floats


@cache
def hann(length: int) -> Floats:
    """The periodic Hann window."""
    return np.hanning(length + 1)[:-1].astype(np.float32)


def frames(signal: Floats, length: int, hop: int) -> Floats:
    """Return a (frames, length) view. Frame `t` is centred on sample `t * hop`, with zeros beyond the ends."""
    return sliding_window_view(np.pad(signal, (length // 2, length - length // 2)), length)[::hop]


def stft(signal: Floats, length: int, hop: int) -> NDArray[np.complex64]:
    """Return the (frames, length // 2 + 1) spectra of Hann-windowed frames."""
    return scipy.fft.rfft(frames(signal, length, hop) * hann(length), overwrite_x=True)


def power(spectra: NDArray[np.complex64]) -> Floats:
    """Return the squared magnitudes."""
    return np.square(spectra.real) + np.square(spectra.imag)


@cache
def mel_filters(rate: int, length: int, bands: int, low_hz: float = 0, high_hz: float | None = None) -> Floats:
    """Return (bins, bands) triangles of equal area on Slaney's scale: linear to 1 kHz, logarithmic above."""
    from librosa import fft_frequencies, mel_frequencies

    # `librosa.filters.mel` is these same triangles, but its module loads most of SciPy: 0.4 s more in each process.
    edges = mel_frequencies(bands + 2, fmin=low_hz, fmax=high_hz or rate / 2)
    hz = fft_frequencies(sr=rate, n_fft=length)[:, None]
    rising = (hz - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - hz) / (edges[2:] - edges[1:-1])
    return (np.maximum(0, np.minimum(rising, falling)) * 2 / (edges[2:] - edges[:-2])).astype(np.float32)


def decibels(powers: Floats, *, range_db: float = 80) -> Floats:
    """Return levels, floored `range_db` below the highest."""
    levels = 10 * np.log10(np.maximum(powers, np.float32(1e-10)))
    return np.maximum(levels, levels.max() - np.float32(range_db))


def cepstrum(levels: Floats, coefficients: int) -> Floats:
    """Return the first coefficients of the orthonormal DCT along the last axis."""
    return scipy.fft.dct(levels, norm="ortho")[..., :coefficients]
