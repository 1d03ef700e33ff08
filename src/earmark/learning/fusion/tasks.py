"""Which songs each category is fitted and validated on, and the regression targets.

Categories that are known for nearly the same songs form a task, and share one eigendecomposition per expert. An
unknown cell within a task takes its tag's mean, so no pattern of unknown cells adds to the cost.
"""

from typing import NamedTuple

import numpy as np

from earmark._util.types import Doubles, Floats, Indices, Mask
from earmark.corpus.tags import UNKNOWN, Labels

LEAST_GROUPS = 5  # with fewer, holding one out would say nothing, and single songs are held out instead
MAX_TASKS = 3
LEAST_OVERLAP = 0.9  # the share of a task's songs for which a category must be known to join it by choice
FEW_POSITIVES = 8  # a category in which no tag has more is few-shot
EXAMPLES_VALIDATED = 50  # of a few-shot tag's positives, and of its explicit negatives
# In a positive-only category a positive's target is 1 and a weak negative's 0. This is an explicit negative's.
REJECTED = -0.1


class Roles(NamedTuple):
    """The part that songs play for one category. The masks are (songs,)."""

    category: str
    columns: Indices
    few_shot: bool  # too little is known for validation alone to settle the weights
    sample: Mask  # a random sample of whole groups
    validation: Mask  # the sample, and the groups of a few-shot tag's examples
    voters: Mask
    validated: Mask  # (columns,): false for a tag whose positives all go when one group is held out
    penalties: Doubles  # (columns,), for a few-shot category


class Task(NamedTuple):
    """Categories that share their linear algebra. The masks are (songs,)."""

    training: Mask
    library: Mask  # the training songs, and those that might have been but have no label
    held_out: Mask  # whole groups of training songs, and validation songs that are not trained on
    groups: Indices
    splits: list[Roles]


def regression_targets(labels: Labels, training: Mask) -> Floats:
    """Return the truth with zero mean and unit variance, so that rare tags count as much as common ones.

    The mean and variance are those of the `training` songs. An unknown cell is 0.
    """
    truth = labels.with_weak_negatives().truth
    values, known = (truth == 1).astype(np.float32), truth != UNKNOWN
    for category in labels.positive_only:
        columns = labels.categories[category]
        positives, rejected = (labels.truth[:, columns] == value for value in (1, 0))
        # However many songs are rejected, together they never outweigh half of the positives.
        most = 0.5 * positives[training].sum(axis=0) / rejected[training].sum(axis=0).clip(1)
        values[:, columns] += rejected * np.maximum(REJECTED, -most)
    counts = known[training].sum(axis=0).clip(1)
    values -= (values[training].sum(axis=0, dtype=np.float64) / counts).astype(np.float32)
    values *= known
    variances = np.square(values[training]).sum(axis=0, dtype=np.float64) / counts
    return np.asarray(values * np.where(variances > 0, 1 / np.sqrt(variances + 1e-12), 0).astype(np.float32))


def make_tasks(labels: Labels, groups: Indices, validation: Mask, *, sample_songs: int, seed: int) -> list[Task]:
    """Return at most `MAX_TASKS` tasks, which cover each category that a training song is known for.

    The `validation` songs are not trained on. A category that none of them is known for is validated within training.
    """
    rng = np.random.default_rng(seed)
    cells = labels.with_weak_negatives().truth != UNKNOWN
    known = {name: cells[:, columns].any(axis=1) for name, columns in labels.categories.items()}
    tasks = []
    for training, names in _merge({name: songs & ~validation for name, songs in known.items()}):
        units = groups if len(np.unique(groups[training])) >= LEAST_GROUPS else np.arange(len(groups))
        order = rng.permutation(np.unique(units[np.any([known[name] for name in names], axis=0)]))
        splits = []
        for name in names:
            own = known[name] & ~validation
            pool = known[name] & validation if (known[name] & validation).any() else own
            sample, voters = (_sample(songs, units, order, sample_songs) for songs in (pool, own))
            splits.append(_split(labels, name, units, own, pool, sample, voters, rng))
        wanted = np.any([split.validation | split.voters for split in splits], axis=0)
        held_out = wanted | (training & np.isin(units, units[wanted & training]))
        tasks.append(Task(training, ~validation, held_out, units, splits))
    return tasks


def landmark_weights(labels: Labels, tasks: list[Task]) -> Doubles:
    """Return each song's odds of being a landmark. A small task or a few examples must not be lost in a library."""
    weights = np.sum([task.training / task.training.sum() for task in tasks], axis=0)
    examples = np.zeros(len(weights), dtype=bool)
    for task in tasks:
        for split in task.splits:
            if split.few_shot:
                examples |= task.training & (labels.truth[:, split.columns] == 1).any(axis=1)
    return np.asarray(weights + examples / (4 * max(examples.sum(), 1)))


def _merge(training: dict[str, Mask]) -> list[tuple[Mask, list[str]]]:
    """Gather the categories, the largest first, each with those whose songs are most like its own."""
    merged: list[tuple[Mask, list[str]]] = []
    for name in sorted((name for name in training if training[name].any()), key=lambda name: -training[name].sum()):
        own = training[name]
        overlaps = [own.sum() / (own | songs).sum() for songs, _ in merged]
        if len(merged) < MAX_TASKS and max(overlaps, default=0) < LEAST_OVERLAP:
            merged.append((own.copy(), [name]))
        else:
            songs, names = merged[int(np.argmax(overlaps))]
            songs |= own
            names.append(name)
    return merged


def _sample(songs: Mask, groups: Indices, order: Indices, count: int) -> Mask:
    """Return about `count` of `songs`: those of the first groups in `order`."""
    names, sizes = np.unique(groups[songs], return_counts=True)
    order = order[np.isin(order, names)]
    enough = int(np.searchsorted(sizes[np.searchsorted(names, order)].cumsum(), count)) + 1
    return songs & np.isin(groups, order[: max(LEAST_GROUPS, enough)])


def _split(
    labels: Labels,
    category: str,
    groups: Indices,
    training: Mask,
    pool: Mask,
    sample: Mask,
    voters: Mask,
    rng: np.random.Generator,
) -> Roles:
    columns = labels.categories[category]
    truth, positive_only = labels.truth[:, columns], category in labels.positive_only
    positives = (truth == 1) & training[:, None]
    counts, group_counts = positives.sum(axis=0), np.array([len(np.unique(groups[own])) for own in positives.T])
    validated = group_counts > (1 if (pool & training).any() else 0)
    few_shot = bool(positive_only or counts.max() <= FEW_POSITIVES or not validated.any())
    # The fewer the positives, the nearer the regression should be to their plain mean similarity.
    penalties = 4 ** np.round(np.log(np.maximum(16, 0.3 * training.sum() / counts.clip(1))) / np.log(4))
    if not few_shot:
        return Roles(category, columns, few_shot, sample, sample, voters, validated, penalties)
    sides = [*(truth == 1).T, *((truth == 0).T if positive_only else ())]
    examples = np.concatenate([rng.permutation(np.flatnonzero(side & pool))[:EXAMPLES_VALIDATED] for side in sides])
    validation = sample | (pool & np.isin(groups, groups[examples]))
    return Roles(category, columns, few_shot, sample, validation, np.zeros_like(voters), validated, penalties)
