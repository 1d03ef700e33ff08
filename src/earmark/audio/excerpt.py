"""The analysed part of a song, with the signals and spectra that features share."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import soxr
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.audio import spectra

RATE = 22050
# Deeper valleys are inaudible, yet would dominate the variances. 80 gives the default of librosa.
MFCC_RANGE_DB = 60
CROSSFADE_SECONDS = 0.2
P = ParamSpec("P")
T = TypeVar("T")


def shared(compute: Callable[Concatenate["Excerpt", P], T]) -> Callable[Concatenate["Excerpt", P], T]:
    """Compute a function of an excerpt once for the same arguments. Callers must not change the result."""

    @wraps(compute)
    def remembered(excerpt: "Excerpt", /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (compute, args, tuple(kwargs.items()))
        if key not in excerpt.computed:
            excerpt.computed[key] = compute(excerpt, *args, **kwargs)
        return excerpt.computed[key]

    return remembered


class Excerpt:
    """`samples` is (1 or 2 channels, time) float32 at the file's own `rate`, with full scale at 1.

    `start_seconds` is where to start listening in the song. An excerpt of several windows passes from one to the next
    at each of its own `join_seconds`.
    """

    def __init__(
        self, samples: Floats, rate: int, start_seconds: float = 0, *, join_seconds: Sequence[float] = ()
    ) -> None:
        self.samples = np.atleast_2d(np.asarray(samples, dtype=np.float32))
        self.rate = rate
        self.start_seconds = start_seconds
        self.join_seconds = tuple(join_seconds)
        self.computed: dict[Any, Any] = {}

    @property
    def seconds(self) -> float:
        """The excerpt's length."""
        return self.samples.shape[1] / self.rate

    def windows(self, frames: Floats, frame_rate: float) -> list[Floats]:
        """Split the excerpt's (frames, ...) into those of each window, less the crossfades between them."""
        reach = CROSSFADE_SECONDS / 2
        edges = [round((join + side) * frame_rate) for join in self.join_seconds for side in (-reach, reach)]
        return np.split(frames, edges)[::2]

    @shared
    def channels(self, rate: int, /) -> Floats:
        """Return (1 or 2, time) at `rate`."""
        if rate == self.rate:
            return self.samples
        if len(self.samples) == 1:
            return self.mono(rate)[None]
        # Resampling is linear, and the mono signal is needed anyway: only the rest of the pair is left to do.
        mono, sign = self.mono(rate), self._polarity()
        rest = soxr.resample(self._half_sum(-sign), self.rate, rate)
        return np.stack([mono + rest, mono - rest if sign > 0 else rest - mono])

    @shared
    def mono(self, rate: int, /) -> Floats:
        """Return the channels' mean at `rate`, or their half difference where the mean would cancel the music."""
        if rate != self.rate:
            return soxr.resample(self.mono(self.rate), self.rate, rate)
        return self.samples[0] if len(self.samples) == 1 else self._half_sum(self._polarity())

    @shared
    def _polarity(self) -> int:
        return polarity(*self.samples)

    def _half_sum(self, sign: int) -> Floats:
        left, right = self.samples
        both = left + right if sign > 0 else left - right
        both *= 0.5
        return both

    @shared
    def stft(self, length: int, hop: int, /) -> NDArray[np.complex64]:
        """Return (frames, bins) of the mono signal at `RATE`."""
        return spectra.stft(self.mono(RATE), length, hop)

    @shared
    def power(self, length: int, hop: int, /) -> Floats:
        """Return (frames, bins) of the mono signal at `RATE`. Prefer (512, 256) and (2048, 512), which are shared."""
        return spectra.power(self.stft(length, hop))

    @shared
    def mel_levels(self) -> Floats:
        """Return (frames, 40) in dB, on 23 ms frames that overlap by half."""
        return spectra.decibels(self.power(512, 256) @ spectra.mel_filters(RATE, 512, 40))

    @shared
    def mfcc(self, coefficients: int, range_db: float = MFCC_RANGE_DB, /) -> Floats:
        """Return (frames, coefficients) of `mel_levels`, floored `range_db` (at most 80) below the highest."""
        levels = self.mel_levels()
        return spectra.cepstrum(np.maximum(levels, levels.max() - np.float32(range_db)), coefficients)


def polarity(first: Floats, second: Floats) -> int:
    """Return -1 where the sum of two signals would be more than 6 dB weaker than their difference, and else 1."""
    return -1 if -10 * float(first @ second) > 3 * (float(first @ first) + float(second @ second)) else 1
