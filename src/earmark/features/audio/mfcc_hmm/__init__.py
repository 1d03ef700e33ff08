"""Timbre over time: the histogram of a song's states in an HMM of all training songs' MFCCs (Foucard et al. 2013).

The MFCCs are averaged to an eighth of a second, and each state is one Gaussian with a full covariance.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from earmark._util.types import Floats
from earmark.audio.excerpt import MFCC_RANGE_DB, RATE, Excerpt
from earmark.errors import Missing
from earmark.features.audio.mfcc_hmm import hmm
from earmark.features.base import Arrays
from earmark.options import BaseOptions

if TYPE_CHECKING:
    from hmmlearn.hmm import GaussianHMM

SOURCE = "audio"
VERSION = 1
VARIANTS = {"mfcc_hmm32": {"states": 32}, "mfcc_hmm64": {"states": 64}}

FRAMES_PER_SECOND = 8
MFCC_HOP = 256
# Of a longer excerpt, a stretch of 30 s goes into the fit.
FITTED_FRAMES = 30 * FRAMES_PER_SECOND
BATCH_SONGS = 64


class Options(BaseOptions):
    coefficients: int = Field(13, ge=1, le=40)
    range_db: float = Field(MFCC_RANGE_DB, gt=0, le=80)


class FitOptions(BaseOptions):
    states: int = Field(32, ge=2, le=256)
    steps: int = Field(20, ge=1, description="EM steps.")
    max_songs: int = Field(500, ge=1, description="The model is fitted on a seeded sample of this many songs.")


def extract(excerpt: Excerpt, options: Options) -> Floats:
    """Return (frames, coefficients). What is left over after the last whole frame is dropped."""
    mfccs = excerpt.mfcc(options.coefficients, options.range_db)
    count = max(1, int(excerpt.seconds * FRAMES_PER_SECOND))
    edges = np.minimum(np.ceil(np.arange(count + 1) * RATE / MFCC_HOP / FRAMES_PER_SECOND).astype(int), len(mfccs))
    return (np.add.reduceat(mfccs[: edges[-1]], edges[:-1]) / np.diff(edges)[:, None]).astype(np.float32)


class Fitted:
    def __init__(self, options: FitOptions, seed: int) -> None:
        self.options = options
        self.seed = seed

    def fit(self, values: Sequence[Floats]) -> Self:
        """Fit the HMM to the training songs' (frames, coefficients)."""
        random = np.random.default_rng(self.seed)
        sequences = []
        for index in np.sort(random.permutation(len(values))[: self.options.max_songs]).tolist():
            sequence = values[index]
            start = random.integers(max(0, len(sequence) - FITTED_FRAMES) + 1)
            sequences.append(np.array(sequence[start : start + FITTED_FRAMES]))
        if sum(map(len, sequences)) < self.options.states:
            raise Missing(f"too little audio to fit {self.options.states} states")
        self.parameters = hmm.fit(sequences, self.options.states, steps=self.options.steps, seed=self.seed)
        return self

    def transform(self, values: Sequence[Floats]) -> Floats:
        """Return the share of each song's frames that its Viterbi path spends in each state."""
        shares = np.empty((len(values), self.options.states), dtype=np.float32)
        for first in range(0, len(values), BATCH_SONGS):
            songs = range(first, min(first + BATCH_SONGS, len(values)))
            for song, path in zip(songs, hmm.viterbi(self.parameters, [values[song] for song in songs]), strict=True):
                shares[song] = np.bincount(path, minlength=self.options.states) / len(path)
        return shares

    def get_feature_names_out(self) -> list[str]:
        """Return a column name for each state."""
        return [f"state{state}_share" for state in range(self.options.states)]

    @property
    def model(self) -> "GaussianHMM":
        """The fitted model, over the frames that `extract` returns. Made on request: hmmlearn is slow to import."""
        return self.parameters.to_hmmlearn()

    def arrays(self) -> Arrays:
        """Return the fitted state, for the model file."""
        return self.parameters._asdict()

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Take the state that `arrays` gave."""
        self.parameters = hmm.Parameters(*(arrays[name] for name in hmm.Parameters._fields))
        return self
