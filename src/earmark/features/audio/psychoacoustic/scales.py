"""The frequency scales of hearing, and its threshold."""

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.floating]


def erb_width(hz: Reals) -> Reals:
    """Return the equivalent rectangular bandwidth of the auditory filter in Hz (Glasberg and Moore 1990)."""
    return 24.673 * (0.004368 * hz + 1)


def erb_number_to_hz(number: Reals) -> Reals:
    """Return the frequency that lies so many auditory bandwidths above 0 Hz (Glasberg and Moore 1990)."""
    return (10 ** (number / 21.366) - 1) / 0.004368


def bark(hz: Reals) -> Reals:
    """Return the critical-band rate (Zwicker and Terhardt 1980)."""
    return 13 * np.arctan(0.00076 * hz) + 3.5 * np.arctan(np.square(hz / 7500))


def threshold_db(hz: Reals) -> Reals:
    """Return the level in dB SPL of a tone that is just heard in quiet (Terhardt 1979). `hz` must be positive."""
    khz = hz / 1000
    return 3.64 * khz**-0.8 - 6.5 * np.exp(-0.6 * np.square(khz - 3.3)) + 0.001 * np.square(np.square(khz))
