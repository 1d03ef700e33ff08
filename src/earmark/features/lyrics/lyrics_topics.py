"""Lyrics topics: TF-IDF without stop words, factorised by NMF into 16 or 32 topics (Foucard et al. 2013)."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import NDArray
from pydantic import Field

from earmark._util.types import Floats
from earmark.errors import Missing
from earmark.features._words import count_words
from earmark.features.base import Arrays
from earmark.options import BaseOptions

SOURCE = "lyrics"
VERSION = 1
TITLES = True
VARIANTS = {"lyrics_topics16": {"topics": 16}, "lyrics_topics32": {"topics": 32}}

Counts = Mapping[str, float]

LONGEST_WORD = 40  # the vocabulary is saved as an array as wide as its longest word


class FitOptions(BaseOptions):
    topics: int = Field(16, ge=1, le=256)
    min_songs: int = Field(2, ge=1, description="A word in fewer training songs is left out.")
    max_words: int = Field(20_000, ge=1, description="Keep the words that most songs have.")
    max_songs: int = Field(10_000, ge=2, description="Fit on a seeded sample of this many training songs.")


def extract(lyrics: str, options: object = None) -> dict[str, float]:
    """Return the counts of the words that the topics are fitted on."""
    counts = {word: float(count) for word, count in count_words(lyrics).items() if len(word) <= LONGEST_WORD}
    if not counts:
        raise Missing("no words in the lyrics")
    return counts


class Fitted:
    """A song with no word of the vocabulary is missing. Topics that the training songs cannot fill stay 0."""

    def __init__(self, options: FitOptions, seed: int) -> None:
        self.options = options
        self.seed = seed

    def fit(self, values: Sequence[Counts]) -> Self:
        """Learn the vocabulary, its IDF and the topics from the training songs' word counts."""
        from scipy.sparse import csr_matrix
        from sklearn.decomposition import NMF
        from sklearn.exceptions import ConvergenceWarning

        sample = np.random.default_rng(self.seed).permutation(len(values))[: self.options.max_songs]
        songs = [values[row] for row in sorted(sample.tolist())]
        self._choose_words(songs)
        columns, weights = zip(*map(self._tf_idf, songs), strict=True)
        starts = np.cumsum([0, *map(len, columns)])
        matrix = csr_matrix((np.concatenate(weights), np.concatenate(columns), starts), (len(songs), len(self.words)))

        rank = min(self.options.topics, *matrix.shape)
        factors = NMF(rank, init="nndsvda", max_iter=200, random_state=self.seed)
        with warnings.catch_warnings():
            # The cap on iterations is what bounds the cost, and the topics move little by then.
            warnings.simplefilter("ignore", ConvergenceWarning)
            factors.fit(matrix)
        lengths = np.linalg.norm(factors.components_, axis=1)
        self.topics = np.zeros((len(self.words), self.options.topics), np.float32)
        self.topics[:, :rank] = factors.components_.T / np.where(lengths > 0, lengths, 1)
        return self

    def _choose_words(self, songs: Sequence[Counts]) -> None:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        frequency = Counter(word for counts in songs for word in counts)
        words = [
            word
            for word, count in frequency.items()
            if count >= self.options.min_songs and word not in ENGLISH_STOP_WORDS and not word.endswith("n't")
        ]
        if not words:
            raise Missing(f"no word but stop words is in the lyrics of {self.options.min_songs} training songs")
        words = sorted(words, key=lambda word: (-frequency[word], word))[: self.options.max_words]
        self.words = {word: column for column, word in enumerate(words)}
        self.idf = 1 + np.log((1 + len(songs)) / (1 + np.array([frequency[word] for word in words])))

    def _tf_idf(self, counts: Counts) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Return the columns of a song's known words and their weights, of unit length."""
        known = sorted(counts.keys() & self.words.keys())
        columns = np.array([self.words[word] for word in known], np.intp)
        weights = np.array([counts[word] for word in known]) * self.idf[columns]
        return columns, weights / np.linalg.norm(weights)

    def transform(self, values: Sequence[Counts]) -> Floats:
        """Return (songs, topics): each topic's relevance."""
        topics = self.topics.astype(np.float64)
        # The same least squares in as many dimensions as topics. The jitter is for a topic that came out empty.
        root = np.linalg.cholesky(topics.T @ topics + 1e-12 * np.eye(topics.shape[1]))
        whitened = scipy.linalg.solve_triangular(root, topics.T, lower=True).T
        relevance = np.full((len(values), topics.shape[1]), np.nan, np.float32)
        for row, counts in enumerate(values):
            columns, weights = self._tf_idf(counts)
            if len(columns):
                relevance[row] = scipy.optimize.nnls(root.T, weights @ whitened[columns])[0]
        return relevance

    def get_feature_names_out(self) -> list[str]:
        """Return a column name for each topic."""
        # Numbers, not each topic's top words: column names reach the report, and lyrics must not.
        return [f"topic{number:02}" for number in range(1, self.topics.shape[1] + 1)]

    def arrays(self) -> Arrays:
        """Return the fitted state, for the model file."""
        return {"words": np.array(list(self.words)), "idf": self.idf, "topics": self.topics}

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Take the state that `arrays` gave."""
        self.words = {word: column for column, word in enumerate(arrays["words"].tolist())}
        self.idf = arrays["idf"]
        self.topics = arrays["topics"]
        return self
