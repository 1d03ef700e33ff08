"""Folds that balance every tag and never split a group."""

from collections.abc import Sequence

import numpy as np
import scipy
from numpy.typing import NDArray

from earmark._util.types import Indices


def same_value_pairs(values: Sequence[str]) -> Indices:
    """Return (pairs, 2) that link each song to the first with its value. An empty value links nothing."""
    first: dict[str, int] = {}
    pairs = [(first.setdefault(value, row), row) for row, value in enumerate(values) if value]
    return np.array(pairs, dtype=np.intp).reshape(-1, 2)


def linked_groups(songs: int, *pairs: Indices) -> Indices:
    """Number the songs' groups so that the songs of any pair share one."""
    links = np.vstack(pairs)
    graph = scipy.sparse.coo_array((np.ones(len(links)), tuple(links.T)), shape=(songs, songs))
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1].astype(np.intp)


def stratified_folds(truth: NDArray[np.int8], groups: Indices, count: int, seed: int) -> Indices:
    """Return each song's fold. No fold is empty if there are `count` groups or more.

    Groups are placed one at a time, roughly the hardest to balance first, each where it adds least to the
    chi-squared statistic of the folds' tag counts and sizes.
    """
    names, groups = np.unique(groups, return_inverse=True)
    counts = np.zeros((len(names), truth.shape[1] + 1), dtype=np.float32)
    np.add.at(counts, groups, np.column_stack([truth == 1, np.ones(len(truth), dtype=bool)]))
    weights = 1 / np.maximum(counts.sum(axis=0, dtype=np.float64), 1)
    weights[-1] *= max(1, truth.shape[1] / 4)  # else the many tags outvote the one size

    hardness = counts**2 @ weights * np.random.default_rng(seed).uniform(1, 2, len(names))
    loads = np.zeros((count, counts.shape[1]))
    fold_of = np.zeros(len(names), dtype=np.intp)
    for group in np.argsort(-hardness, kind="stable"):
        fold_of[group] = np.argmin(loads @ (counts[group] * weights))
        loads[fold_of[group]] += counts[group]
    return fold_of[groups]


def crossing(groups: Indices, folds: Indices) -> Indices:
    """Return the groups that have songs in more than one fold."""
    names, counts = np.unique(np.unique(np.column_stack([groups, folds]), axis=0)[:, 0], return_counts=True)
    return names[counts > 1]
