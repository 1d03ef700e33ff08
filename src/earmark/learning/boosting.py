"""The learner of Foucard et al. 2013: boosted stumps on the concatenation of a system's features."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import expit

from earmark._util.types import Floats, Indices
from earmark.corpus.songs import Labels
from earmark.evaluation.metrics import auc_per_tag
from earmark.learning.base import Blocks, Prediction, best_thresholds, decide, inner_folds
from earmark.learning.stumps import AbstainingBoost
from earmark.options import BaseOptions

VERSION = 1
INNER_FOLDS = 3
# With more training songs, the last round is as good as any, and thresholds can come from the training scores.
VALIDATE_UP_TO_SONGS = 3000


class Options(BaseOptions):
    rounds: int = Field(200, ge=1, le=10_000)
    smoothing: float = Field(2.0, gt=0)
    stop_early: bool = True  # let validation inside the training fold choose fewer rounds


class Learner:
    def __init__(self, options: Options, seed: int) -> None:
        self.options = options
        self.seed = seed

    def fit(self, blocks: Blocks, labels: Labels, groups: Indices) -> Self:
        self.labels = labels
        self.names = list(blocks)
        values = self._join(blocks)
        self.rounds, held_out = self.options.rounds, None
        if len(values) <= VALIDATE_UP_TO_SONGS:
            self.rounds, held_out = self._validate(values, labels.truth, groups)
        self.booster = AbstainingBoost(self.rounds, self.options.smoothing).fit(values, labels.truth)
        self.thresholds = best_thresholds(self.booster.predict_proba(values) if held_out is None else held_out, labels)
        return self

    def predict(self, blocks: Blocks) -> Prediction:
        scores = self.booster.predict_proba(self._join(blocks))
        return Prediction(scores, decide(scores, self.thresholds, self.labels))

    def feature_importances(self) -> Floats:
        """Return the (tags, dimensions) sums of absolute votes."""
        sums = np.zeros((len(self.labels.tags), self.booster.n_features_in_), dtype=np.float32)
        cuts = np.isfinite(self.booster.thresholds_)  # the other stumps only shift every present song alike
        np.add.at(sums, (np.arange(len(sums)), self.booster.dimensions_), np.abs(self.booster.votes_) * cuts)
        return sums

    def _join(self, blocks: Blocks) -> Floats:
        return np.hstack([blocks[name] for name in self.names])

    def _validate(self, values: Floats, truth: NDArray[np.int8], groups: Indices) -> tuple[int, Floats]:
        """Return the number of rounds with the best held-out AROC over all tags, and its held-out scores."""
        most = self.options.rounds
        stages = np.unique(np.ceil(most / 2 ** np.arange(6 if self.options.stop_early else 1)).astype(int))
        folds = inner_folds(groups, INNER_FOLDS, self.seed)
        held_out = np.zeros((len(stages), *truth.shape), dtype=np.float32)
        aroc = np.zeros(len(stages))
        for fold in np.unique(folds):
            held = folds == fold
            if not held.all():
                booster = AbstainingBoost(most, self.options.smoothing).fit(values[~held], truth[~held])
                held_out[:, held] = sums = booster.staged_decision_function(values[held], stages)
                aroc += [np.nansum(auc_per_tag(truth[held], stage).aroc) for stage in sums]
        chosen = len(stages) - 1 - np.argmax(aroc[::-1])
        # More songs bear more rounds, and the final fit also has those that were held out.
        return min(most, int(stages[chosen]) * INNER_FOLDS // (INNER_FOLDS - 1)), expit(2 * held_out[chosen])
