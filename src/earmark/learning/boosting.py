"""The learner of Foucard et al. 2013: boosted stumps on the concatenation of a system's features."""

from typing import Self

import numpy as np
from pydantic import Field
from scipy.special import expit

from earmark._util.types import Floats, Indices, Mask
from earmark.corpus.tags import UNKNOWN, Labels
from earmark.evaluation.metrics import Truth, auc_per_tag
from earmark.labels.predictions import Predictions
from earmark.learning import base
from earmark.learning.adaboost import Stumps, fit_stumps
from earmark.learning.base import Blocks
from earmark.options import BaseOptions

VERSION = 1
INNER_FOLDS = 3
# With more training songs, the last round is as good as any, and one inner fold is enough for the thresholds.
STOP_EARLY_UP_TO_SONGS = 3000


class Options(BaseOptions):
    """`smoothing` is added to shares of weight that sum to 1, so the default shrinks each vote heavily."""

    rounds: int = Field(200, ge=1, le=10_000)
    smoothing: float = Field(2.0, gt=0)
    stop_early: bool = True  # let validation inside the training fold choose fewer rounds


class Learner:
    """After `fit`, `rounds` is how many of the booster's rounds are used."""

    def __init__(self, options: Options, seed: int) -> None:
        self.options = options
        self.seed = seed

    def fit(self, blocks: Blocks, labels: Labels, groups: Indices, *, validation: Mask | None = None) -> Self:
        """Learn from songs, as `base.Learner` describes."""
        truth, training = labels.with_weak_negatives().truth, base.training_rows(len(groups), validation)
        self.names, self.vocabulary = list(blocks), labels.rows(np.arange(0))
        values, most = base.concatenate(blocks, self.names), self.options.rounds
        self.width = values.shape[1]
        large = training.all() and len(values) > STOP_EARLY_UP_TO_SONGS
        stages = np.unique(
            np.ceil(most / 2 ** np.arange(6 if self.options.stop_early and not large else 1)).astype(int)
        )

        sums, aroc = np.zeros((len(stages), *truth.shape), dtype=np.float32), np.zeros(len(stages))
        held_out = np.full_like(truth, UNKNOWN)
        for held in base.held_out_sets(groups, training, INNER_FOLDS, self.seed)[: 1 if large else None]:
            self.booster = self._boost(values[training & ~held], truth[training & ~held], most)
            sums[:, held], held_out[held] = self.booster.staged_sums(values[held], stages), truth[held]
            aroc += [np.nansum(auc_per_tag(truth[held], stage[held]).aroc) for stage in sums]
        chosen = len(stages) - 1 - np.argmax(aroc[::-1])
        self.rounds = int(stages[chosen])
        if training.all():
            # More songs bear more rounds, and the final fit also has those that were held out.
            self.rounds = min(most, self.rounds * INNER_FOLDS // (INNER_FOLDS - 1))
            self.booster = self._boost(values, truth, self.rounds)
        self.thresholds = base.best_thresholds(expit(2 * sums[chosen]), held_out, truth[training])
        return self

    def predict(self, blocks: Blocks) -> Predictions:
        """Score songs. A stump abstains on a missing value."""
        [sums] = self.booster.staged_sums(base.concatenate(blocks, self.names), [self.rounds])
        scores = expit(2 * sums)
        return Predictions(self.vocabulary.tags, scores, base.decide(scores, self.thresholds, self.vocabulary))

    def feature_importances(self) -> Floats:
        """Return the (tags, dimensions) sums of absolute votes."""
        booster, used = self.booster, slice(self.rounds)
        sums = np.zeros((len(self.vocabulary.tags), self.width), dtype=np.float32)
        cuts = np.isfinite(booster.thresholds[used])  # the other stumps only shift every present song alike
        np.add.at(sums, (np.arange(len(sums)), booster.dimensions[used]), np.abs(booster.votes[used]) * cuts)
        return sums

    def _boost(self, values: Floats, truth: Truth, rounds: int) -> Stumps:
        return fit_stumps(values, truth, rounds, self.options.smoothing)
