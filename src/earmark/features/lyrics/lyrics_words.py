"""The vocabulary of the lyrics as TF-IDF, hashed and projected so that a model holds none of their words."""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.errors import Missing
from earmark.features._projection import project
from earmark.features._words import count_words
from earmark.features.base import Arrays

SOURCE = "lyrics"
VERSION = 1
DIMENSIONS = 1024
BUCKETS = 1 << 18
MAX_WORDS = 5000  # different ones in a song
MAX_SONGS = 10_000  # on which the words' frequencies are counted


def extract(lyrics: str, options: object = None) -> dict[str, float]:
    """The logarithm of a count keeps a repeated chorus from drowning the verses."""
    counts = list(count_words(lyrics).items())[:MAX_WORDS]
    if not counts:
        raise Missing("no words in the lyrics")
    return {word: 1 + math.log(count) for word, count in counts}


def _buckets(words: Mapping[str, float]) -> list[int]:
    return [zlib.crc32(word.encode(errors="replace")) % BUCKETS for word in words]


class Fitted:
    """A word counts if two training songs have it. A song with no such word is missing."""

    def __init__(self, options: object, seed: int) -> None:
        self.seed = seed

    def fit(self, values: Sequence[Mapping[str, float]]) -> Self:
        """Learn the inverse document frequencies from the training songs."""
        sample = np.sort(np.random.default_rng(self.seed).permutation(len(values))[:MAX_SONGS])
        songs = np.zeros(BUCKETS, dtype=np.int32)
        for row in sample.tolist():
            songs[_buckets(values[row])] += 1
        if songs.max() < 2:
            raise Missing("no word is in the lyrics of two training songs")
        self.idf = np.where(songs >= 2, np.log((1 + len(sample)) / songs.clip(1)), 0).astype(np.float32)
        return self

    def transform(self, values: Sequence[Mapping[str, float]]) -> Floats:
        """Return (songs, `DIMENSIONS`): a random projection of each song's TF-IDF weights."""
        vectors = np.full((len(values), DIMENSIONS), np.nan, dtype=np.float32)
        for row, words in enumerate(values):
            rarities = self.idf[_buckets(words)].tolist()
            if weights := {word: words[word] * idf for word, idf in zip(words, rarities, strict=True) if idf}:
                vectors[row] = project(weights, DIMENSIONS)
        return vectors

    def get_feature_names_out(self) -> list[str]:
        """Return a column name for each dimension."""
        return [f"projection{index}" for index in range(DIMENSIONS)]

    def arrays(self) -> Arrays:
        """Return the fitted state, for the model file."""
        return {"idf": self.idf}

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Take the state that `arrays` gave."""
        self.idf = arrays["idf"]
        return self
