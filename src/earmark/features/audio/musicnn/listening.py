"""What both checkpoints share: the patches that they are given, and loading them."""

from functools import cache
from pathlib import Path

import av
import numpy as np

from earmark._util.types import Floats
from earmark.audio import spectra
from earmark.audio.excerpt import Excerpt, shared
from earmark.errors import Missing
from earmark.features.audio.musicnn.checkpoint import DEAD, read_tensors
from earmark.features.audio.musicnn.network import BANDS, Musicnn

RATE = 16000
PATCH_FRAMES = 187
FRAME_SAMPLES = 2**16  # resampled at a time, which stays in the processor's cache


def _resampled(excerpt: Excerpt) -> Floats:
    """The network is sensitive to the roll-off just under 8 kHz. FFmpeg's is that of the reference outputs."""
    signal, resampler, parts = (
        np.ascontiguousarray(excerpt.mono(excerpt.rate)),
        av.AudioResampler("fltp", "mono", RATE),
        [],
    )
    for first in range(0, len(signal), FRAME_SAMPLES):
        frame = av.AudioFrame.from_ndarray(signal[None, first : first + FRAME_SAMPLES], "fltp", "mono")
        frame.rate = excerpt.rate
        parts += resampler.resample(frame)
    return np.concatenate([part.to_ndarray()[0] for part in parts + resampler.resample(None)])


@shared
def patches(excerpt: Excerpt) -> Floats:
    """Return (patches, frames, bands) without overlap. An excerpt shorter than a patch is repeated to fill one."""
    power = spectra.power(spectra.stft(_resampled(excerpt), 512, 256))
    levels = np.log10(1 + 10000 * (power @ spectra.mel_filters(RATE, 512, BANDS)))
    return np.resize(levels, (max(1, len(levels) // PATCH_FRAMES), PATCH_FRAMES, BANDS))


@cache
def load_network(weights: Path | None, checkpoint: str, dead: float = DEAD) -> Musicnn:
    """Return the network of a checkpoint, which is read once in a process."""
    if weights is None:
        raise Missing("the musicnn weights are not available")
    return Musicnn(read_tensors(weights, checkpoint), dead)
