"""An expert: kernel ridge regression of all tags on one feature, learnt from the songs that have it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earmark._util.types import Doubles, Floats, Indices, Mask
from earmark.learning.fusion.ridge import BATCH_SONGS, Ridge

PENALTIES = np.array([1 / 16, 1 / 4, 1, 4, 16, 64])
CLIP = 3  # standard deviations
SCALING_SONGS = 5000


class Task(NamedTuple):
    """Categories that are known for the same songs, and so share their linear algebra."""

    known: Mask  # (songs,)
    validation: Mask  # (songs,): whole groups of known songs, on which choices are made
    groups: Indices
    categories: list[Indices]  # the columns of each

    @property
    def columns(self) -> Indices:
        return np.concatenate(self.categories)


class Expert(NamedTuple):
    centre: Doubles  # (dimensions,)
    gain: Doubles  # (dimensions,): 1 / standard deviation, or 0 for a constant
    landmarks: Floats  # (landmarks, dimensions), scaled
    coefficients: Doubles  # (landmarks, tags)
    intercepts: Doubles  # (tags,)

    def predict(self, block: Floats) -> Doubles:
        """Return (songs, tags) departures from the prior, in standard deviations of each tag."""
        return similarity(scaled(block, self.centre, self.gain), self.landmarks) @ self.coefficients + self.intercepts


def has_data(block: Floats) -> Mask:
    return np.asarray(np.isfinite(block).any(axis=1))


def scaled(block: Floats, centre: Doubles, gain: Doubles) -> Floats:
    """Standardise, so that two songs are about 1 apart. An empty cell takes its column's mean."""
    points = np.empty(block.shape, dtype=np.float32)
    for first in range(0, len(block), BATCH_SONGS):
        batch = block[first : first + BATCH_SONGS]
        scores = (np.where(np.isfinite(batch), batch, centre) - centre) * gain
        points[first : first + BATCH_SONGS] = scores.clip(-CLIP, CLIP) / np.sqrt(2 * np.count_nonzero(gain))
    return points


def similarity(points: Floats, others: Floats) -> Doubles:
    """The exponential kernel. Its heavy tail suits clusters of any size, so that it has no width to choose."""
    first, second = points.astype(np.float64), others.astype(np.float64)
    squares = first @ (-2 * second.T) + np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1)
    return np.exp(-np.sqrt(np.maximum(squares, 0)))


def _scaling(sample: Floats) -> tuple[Doubles, Doubles]:
    """Return each column's centre and gain, after pulling in its extreme hundredths if others vary."""
    finite = np.isfinite(sample)
    counts = finite.sum(axis=0)
    ranked = np.sort(np.where(finite, sample, np.nan).astype(np.float64), axis=0)
    tail = (counts + 79) // 100
    low, high = np.take_along_axis(ranked, np.stack([tail, counts - 1 - tail]), axis=0)
    ranked = np.where(low < high, ranked.clip(low, high), ranked)
    centre = np.nansum(ranked, axis=0) / counts.clip(1)
    spread = np.sqrt(np.nansum(np.square(ranked - centre), axis=0) / counts.clip(1))
    return centre, np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-7 * abs(centre))


def fit_expert(
    block: Floats, targets: Floats, tasks: Sequence[Task], *, landmarks: int, seed: int
) -> tuple[Expert, list[Floats]] | None:
    """Return the expert and, for each task, its held-out (validation songs, task's tags) predictions.

    They are NaN for a song without the feature. Each category gets the penalty whose held-out predictions correlate
    best with `targets`. The result is None if the feature does not vary.
    """
    from earmark.learning.kernels import (
        Nystroem,
        choose_landmarks,  # SciPy's solvers are needed only here
    )

    present = has_data(block) & np.any([task.known for task in tasks], axis=0)
    rows = np.flatnonzero(present)
    if len(rows) < 3:
        return None
    centre, gain = _scaling(block[rows[choose_landmarks(len(rows), SCALING_SONGS, seed)]])
    if not gain.any():
        return None
    points = scaled(block[rows], centre, gain)
    basis = Nystroem(similarity, points[choose_landmarks(len(rows), landmarks, seed)])
    coordinates = basis.coordinates(points)

    weights = np.zeros((len(basis.landmarks), targets.shape[1]), dtype=np.float32)
    intercepts = np.zeros(targets.shape[1])
    held_out = []
    for task in tasks:
        held_out.append(np.full((task.validation.sum(), len(task.columns)), np.nan, dtype=np.float32))
        songs = rows[task.known[rows]]
        if len(np.unique(task.groups[songs])) < 2 or not task.validation[songs].any():
            continue
        wanted = targets[np.ix_(songs, task.columns)]
        ridge = Ridge(coordinates if len(songs) == len(rows) else coordinates[task.known[rows]], wanted)
        validation = np.flatnonzero(task.validation[songs])
        trials = ridge.held_out(validation, task.groups[songs], PENALTIES)
        choices = _best_trials(trials, ridge.targets[validation], [len(columns) for columns in task.categories])
        held_out[-1][present[task.validation]] = np.take_along_axis(trials, choices[None, None], axis=0)[0]
        weights[:, task.columns] = ridge.weights(PENALTIES[choices])
        intercepts[task.columns] = -ridge.centre @ weights[:, task.columns]
    return Expert(centre, gain, basis.landmarks, basis.coefficients(weights), intercepts), held_out


def _best_trials(trials: Floats, targets: Doubles, sizes: list[int]) -> Indices:
    """Return each tag's choice among (penalties, songs, tags), given the number of tags in each category."""
    starts = np.cumsum([0, *sizes[:-1]])
    agreement = np.add.reduceat(np.einsum("pst,st->pt", trials, targets), starts, axis=1)
    energy = np.add.reduceat(np.einsum("pst,pst->pt", trials, trials), starts, axis=1)
    return np.repeat((agreement / np.sqrt(energy + 1e-20)).argmax(axis=0), sizes)
