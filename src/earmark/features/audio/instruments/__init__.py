"""Instrumentation: the probability that each of five instruments is playing (Foucard et al. 2013, section 2.1).

An SVM for each instrument, trained on solo recordings, scores every audible second, and the song gets the mean.
`earmark.features.audio.instruments.solo_training.train` makes parameters from other recordings.
"""

from pathlib import Path

from earmark._util.types import Floats
from earmark.audio.excerpt import Excerpt
from earmark.errors import Missing
from earmark.features.audio.instruments import solo_model
from earmark.features.audio.instruments.solo_descriptors import HOP, LENGTH, SEGMENT_FRAMES, audible, describe
from earmark.options import BaseOptions

SOURCE = "audio"
VERSION = 1
COLUMNS = [f"{instrument}_probability" for instrument in solo_model.INSTRUMENTS]


class Options(BaseOptions):
    parameters: Path = Path(__file__).parents[2] / "data" / "instruments.npz"


def extract(excerpt: Excerpt, options: Options) -> Floats:
    model, power = solo_model.load(options.parameters), excerpt.power(LENGTH, HOP)
    count = len(power) // SEGMENT_FRAMES
    if count == 0:
        raise Missing("the audio is shorter than one second")
    segments = power[: count * SEGMENT_FRAMES].reshape(count, SEGMENT_FRAMES, -1)
    loud = audible(segments.sum(axis=(1, 2)))
    if not loud.any():
        raise Missing("the audio is silent")
    return model.probabilities(describe(segments)[loud]).mean(axis=0)
