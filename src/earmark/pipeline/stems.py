"""A song's excerpt and its two stems, to listen to."""

import numpy as np

from earmark._util.types import Floats
from earmark.audio.separation import separate
from earmark.corpus.songs import Song
from earmark.features.reading import Reader


def separate_song(reader: Reader, path: str) -> list[Floats]:
    """In a worker: return the excerpt, its drums and the rest, at one gain under which none of them clips."""
    drums, rest = separate(reader.read(Song("", path)))
    signals = [drums + rest, drums, rest]
    return [signal / max(1, *(np.abs(other).max() for other in signals)) for signal in signals]
