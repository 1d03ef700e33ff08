"""Instrumentation: the probability that each of five instruments is playing (Foucard et al. 2013, section 2.1).

An SVM for each instrument, trained on solo recordings, scores every audible second, and the song gets the mean.
`solo_training.train` makes parameters from other recordings.
"""

from pathlib import Path

from earmark._util.types import Floats
from earmark.audio.excerpt import Excerpt
from earmark.errors import Missing
from earmark.features.audio.instruments import solo_model
from earmark.features.audio.instruments.assets import find_parameters
from earmark.features.audio.instruments.solo_descriptors import HOP, LENGTH, SEGMENT_FRAMES, audible, describe
from earmark.features.base import Asset
from earmark.options import BaseOptions

SOURCE = "audio"
VERSION = 1
ASSETS = {"parameters": Asset(find_parameters)}
COLUMNS = [f"{instrument}_probability" for instrument in solo_model.INSTRUMENTS]


class Options(BaseOptions):
    parameters: Path = Path(__file__).with_name("parameters.npz")


def extract(excerpt: Excerpt, options: Options) -> Floats:
    """Return each instrument's mean probability over the audible seconds."""
    model, power = solo_model.load(options.parameters), excerpt.power(LENGTH, HOP)
    count = len(power) // SEGMENT_FRAMES
    if count == 0:
        raise Missing("the audio is shorter than one second")
    segments = power[: count * SEGMENT_FRAMES].reshape(count, SEGMENT_FRAMES, -1)
    loud = audible(segments.sum(axis=(1, 2)))
    if not loud.any():
        raise Missing("the audio is silent")
    return model.probabilities(describe(segments)[loud]).mean(axis=0)
