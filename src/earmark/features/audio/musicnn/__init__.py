"""A pretrained embedding: MSD_musicnn (Pons and Serra 2019), which learnt 50 Last.fm tags on the Million Song Dataset.

The 200-wide layer and the 50 logits are averaged over 3 s patches.
"""

from functools import cache
from pathlib import Path

import av
import numpy as np

from earmark._util.types import Floats
from earmark.audio import spectra
from earmark.audio.excerpt import Excerpt
from earmark.errors import Missing
from earmark.features.audio._summaries import require_seconds
from earmark.features.audio.musicnn.assets import fetch
from earmark.features.audio.musicnn.checkpoint import read_tensors
from earmark.features.audio.musicnn.network import BANDS, Musicnn
from earmark.features.base import Asset
from earmark.options import BaseOptions

SOURCE = "audio"
VERSION = 1
ASSETS = {"weights": Asset(lambda given, settings: fetch(given or settings.musicnn_weights), saved=False)}
RATE = 16000
PATCH_FRAMES = 187
FRAME_SAMPLES = 2**16  # resampled at a time, which stays in the processor's cache
COLUMNS = [f"penultimate{unit}" for unit in range(200)] + [f"logit{tag}" for tag in range(50)]


class Options(BaseOptions):
    weights: Path | None = None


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


def patches(excerpt: Excerpt) -> Floats:
    """Return (patches, frames, bands) without overlap. An excerpt shorter than a patch is repeated to fill one."""
    power = spectra.power(spectra.stft(_resampled(excerpt), 512, 256))
    levels = np.log10(1 + 10000 * (power @ spectra.mel_filters(RATE, 512, BANDS)))
    return np.resize(levels, (max(1, len(levels) // PATCH_FRAMES), PATCH_FRAMES, BANDS))


@cache
def _network(weights: Path) -> Musicnn:
    return Musicnn(read_tensors(weights, "MSD_musicnn"))


def extract(excerpt: Excerpt, options: Options) -> Floats:
    """Return the 200-wide layer, then the 50 logits."""
    if options.weights is None:
        raise Missing("the musicnn weights are not available")
    require_seconds(excerpt, 0.1)
    outputs = _network(options.weights)(patches(excerpt))
    return np.concatenate([outputs.penultimate.mean(axis=0), outputs.logits.mean(axis=0)])
