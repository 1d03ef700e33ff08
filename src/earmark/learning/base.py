"""The form of a learner, and the steps that learners share.

A learner is a module with an `Options` class and a `Learner` class, which follows the protocol here.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np

from earmark._util.types import Floats, Indices, Mask
from earmark.corpus.tags import UNKNOWN, Labels
from earmark.evaluation.metrics import Truth
from earmark.labels.predictions import Predictions

# A (songs, dimensions) matrix per feature. A song that lacks the feature has a row of NaN; a user's own table may
# also have single NaN cells. A block may be NaN throughout, in training or in prediction.
Blocks = Mapping[str, Floats]


class Learner(Protocol):
    """Made from its module's `Options` and a seed."""

    def __init__(self, options: Any, seed: int) -> None: ...

    def fit(self, blocks: Blocks, labels: Labels, groups: Indices, *, validation: Mask | None = None) -> Self:
        """Learn from training songs. Songs that share a group must not validate each other.

        Any cell of the labels may be unknown. A tag may have no positive or no negative song here, and then scores its
        prior. Songs marked in `validation` are never fitted on, and are the held-out set for every choice.
        """

    def predict(self, blocks: Blocks) -> Predictions:
        """Score songs, each independently of the others. No score is NaN: a song with no data scores the priors."""


def has_data(block: Floats) -> Mask:
    """Return which songs have any value in a (songs, dimensions) block."""
    return np.asarray(np.isfinite(block).any(axis=1))


def concatenate(blocks: Blocks, names: Sequence[str]) -> Floats:
    """Return the named blocks side by side."""
    return np.hstack([blocks[name] for name in names], dtype=np.float32)


def has_both_sides(truth: Truth) -> Mask:
    """Return which tags have a positive and a negative song."""
    return np.asarray((truth == 1).any(axis=0) & (truth == 0).any(axis=0))


def training_rows(songs: int, validation: Mask | None) -> Mask:
    """Return which songs may be fitted on."""
    training = np.ones(songs, dtype=bool) if validation is None else ~np.asarray(validation, dtype=bool)
    if training.shape != (songs,) or (songs and not training.any()):
        raise ValueError("`validation` needs an entry for each song, and must leave some to train on")
    return training


def priors(labels: Labels) -> Floats:
    """Return each tag's share of the songs for which it is known, kept off 0 and 1."""
    return (((labels.truth == 1).sum(axis=0) + 0.5) / ((labels.truth >= 0).sum(axis=0) + 1)).astype(np.float32)


def normalise_classes(scores: Floats, labels: Labels) -> Floats:
    """Return one-against-the-rest scores scaled to sum to 1 in each class category."""
    scores = scores.copy()
    for category in labels.classes:
        own = scores[:, labels.categories[category]] + np.float32(1e-30)
        scores[:, labels.categories[category]] = own / own.sum(axis=1, keepdims=True)
    return scores


def decide(scores: Floats, thresholds: Floats, labels: Labels) -> Mask:
    """Return which tags apply: those at or over their threshold, or the top one in a class category."""
    decisions = scores >= thresholds
    for category in labels.classes:
        columns = labels.categories[category]
        decisions[:, columns] = scores[:, columns].argmax(axis=1)[:, None] == np.arange(len(columns))
    return decisions


def held_out_sets(groups: Indices, training: Mask, count: int, seed: int) -> list[Mask]:
    """Return the sets of songs on which to make choices, each to be scored by a fit on the other `training` songs.

    The songs outside `training` are the one set, if there are any. Else the groups are dealt into `count` folds.
    """
    if not training.all():
        return [~training]
    names, index = np.unique(groups, return_inverse=True)
    folds = (np.random.default_rng(seed).permutation(len(names)) % count)[index]
    return [folds == fold for fold in np.unique(folds)] if len(names) > 1 else []


def best_thresholds(scores: Floats, held_out: Truth, training: Truth) -> Floats:
    """Return, for each tag, the cut in held-out `scores` that gives the highest F-measure against `held_out`.

    A tag with no held-out positive goes to as large a share of those songs as it has in `training`. With no held-out
    song at all, its cut is 0.5; with no positive in training, 1.
    """
    shares = (training == 1).sum(axis=0) / (training != UNKNOWN).sum(axis=0).clip(1)
    thresholds = np.where(shares > 0, np.float32(0.5), np.float32(1))
    for tag in np.flatnonzero((shares > 0) & (held_out != UNKNOWN).any(axis=0)):
        known = held_out[:, tag] != UNKNOWN
        truth, own = held_out[known, tag], scores[known, tag]
        if truth.any():
            levels, index = np.unique(-own, return_inverse=True)
            hits, chosen = np.bincount(index, truth).cumsum(), np.bincount(index).cumsum()
            thresholds[tag] = -levels[np.argmax(hits / (chosen + hits[-1]))]
        else:
            thresholds[tag] = np.nextafter(np.quantile(own, 1 - shares[tag], method="lower"), np.float32(1))
    return thresholds
