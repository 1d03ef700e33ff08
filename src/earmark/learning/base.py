"""The form of a learner.

A learner is a module with an `Options` class and a `Learner` class, which follows the protocol here.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from earmark._util.types import Floats, Indices, Mask
from earmark.corpus.songs import Labels

# A (songs, dimensions) matrix per feature. A song that lacks the feature has a row of NaN; a user's own table may
# also have single NaN cells. A block may be NaN throughout, in training or in prediction.
Blocks = Mapping[str, Floats]


class Prediction(NamedTuple):
    """Both are (songs, tags).

    `scores` are finite and within [0, 1]; a song with no data scores each tag's prior. `decisions` say which tags
    apply. In a class category, exactly one does, and it has the highest score.
    """

    scores: Floats
    decisions: Mask


class Learner(Protocol):
    def __init__(self, options: Any, seed: int) -> None: ...

    def fit(self, blocks: Blocks, labels: Labels, groups: Indices) -> Self:
        """Learn from training songs. Songs that share a group must not validate each other.

        A tag may have no positive or no negative song here, and then scores its prior.
        """

    def predict(self, blocks: Blocks) -> Prediction:
        """Score songs, each independently of the others."""


def priors(labels: Labels) -> Floats:
    """Return each tag's share of the songs for which it is known, kept off 0 and 1."""
    return (((labels.truth == 1).sum(axis=0) + 0.5) / ((labels.truth >= 0).sum(axis=0) + 1)).astype(np.float32)


def decide(scores: Floats, thresholds: Floats, labels: Labels) -> Mask:
    """Return which tags apply: those at or over their threshold, or the top one in a class category."""
    decisions = scores >= thresholds
    for category in labels.classes:
        columns = labels.categories[category]
        decisions[:, columns] = scores[:, columns].argmax(axis=1)[:, None] == np.arange(len(columns))
    return decisions


def inner_folds(groups: Indices, count: int, seed: int) -> Indices:
    """Deal the groups of a training set into at most `count` folds, for choices made inside it."""
    names, index = np.unique(groups, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(names)) % count)[index]


def best_thresholds(scores: Floats, labels: Labels) -> Floats:
    """Return, for each tag, the cut in held-out `scores` that gives the highest F-measure."""
    thresholds = np.ones(len(labels.tags), dtype=np.float32)
    for column, truth in enumerate(labels.truth.T):
        known = truth >= 0
        if (truth == 1).any():
            levels, index = np.unique(-scores[known, column], return_inverse=True)
            hits, chosen = np.bincount(index, truth[known]).cumsum(), np.bincount(index).cumsum()
            thresholds[column] = -levels[np.argmax(hits / (chosen + hits[-1]))]
    return thresholds
