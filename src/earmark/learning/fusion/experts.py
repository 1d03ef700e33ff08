"""An expert: kernel ridge regression of all tags on one feature, learnt from the songs that have it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from earmark._util.types import Doubles, Floats, Mask
from earmark.learning.base import has_data
from earmark.learning.fusion.closeness import MEASURES, PROPENSITY_LANDMARKS, fit_propensity, nearest, representatives
from earmark.learning.fusion.ridge import BATCH_SONGS, Ridge
from earmark.learning.fusion.tasks import Task
from earmark.learning.kernels import CACHED_SONGS, JITTER, choose_landmarks, similarity

PENALTIES = np.array([1 / 16, 1 / 4, 1, 4, 16, 64])
CLIP = 3  # standard deviations
SCALING_SONGS = 5000


class Outputs(NamedTuple):
    """What one expert, or a stack of them along a first axis, says of songs for one category. NaN without data."""

    predictions: Floats  # (songs, tags): departures from the prior, in standard deviations of each tag
    closeness: Floats  # (songs, measures): to the training songs; NaN for a measure that is not used

    @classmethod
    def stack(cls, each: Sequence["Outputs"]) -> "Outputs":
        """Join the outputs of several experts."""
        return cls(*map(np.stack, zip(*each, strict=True)))

    @property
    def present(self) -> Mask:
        """The (songs, experts) that have data."""
        return ~np.isnan(self.predictions[..., 0].T)

    def rows(self, rows: Mask) -> "Outputs":
        """Return the outputs for some of the songs."""
        return Outputs(self.predictions[..., rows, :], self.closeness[..., rows, :])


class Expert(NamedTuple):
    """A fitted expert."""

    centre: Doubles  # (dimensions,)
    gain: Doubles  # (dimensions,): 1 / standard deviation, or 0 for a constant
    landmarks: Floats  # (landmarks, dimensions), scaled
    coefficients: Doubles  # (landmarks, tags)
    intercepts: Doubles  # (tags,)
    taught: Mask  # (tasks, landmarks): the landmarks that each task was trained on
    library: Floats  # (songs, dimensions), scaled: landmarks for the propensities, labelled or not
    propensities: Doubles  # (songs + 1, tasks): their coefficients and an intercept; 0 where it is not used

    def predict(self, block: Floats) -> tuple[Floats, Floats]:
        """Return (songs, tags) predictions and (songs, tasks, measures) closeness, as in `Outputs`."""
        predictions = np.full((len(block), len(self.intercepts)), np.nan, dtype=np.float32)
        closeness = np.full((len(block), len(self.taught), MEASURES), np.nan, dtype=np.float32)
        rows = np.flatnonzero(has_data(block))
        if len(rows):
            points = scaled(block[rows], self.centre, self.gain)
            for batch, kernel in _similarities(points, self.landmarks):
                predictions[rows[batch]] = kernel @ self.coefficients + self.intercepts
            for task, taught in enumerate(self.taught):
                closeness[rows, task, :2] = nearest(points, self.landmarks[taught])
            closeness[rows, :, 2] = similarity(points, self.library) @ self.propensities[:-1] + self.propensities[-1]
        return predictions, closeness


def scaled(block: Floats, centre: Doubles, gain: Doubles) -> Floats:
    """Standardise, so that two songs are about 1 apart. An empty cell takes its column's mean."""
    points = np.empty(block.shape, dtype=np.float32)
    for first in range(0, len(block), BATCH_SONGS):
        batch = block[first : first + BATCH_SONGS]
        scores = (np.where(np.isfinite(batch), batch, centre) - centre) * gain
        points[first : first + BATCH_SONGS] = scores.clip(-CLIP, CLIP) / np.sqrt(2 * np.count_nonzero(gain))
    return points


def _similarities(points: Floats, landmarks: Floats) -> Iterator[tuple[slice, Doubles]]:
    for first in range(0, len(points), CACHED_SONGS):
        batch = slice(first, first + CACHED_SONGS)
        yield batch, similarity(points[batch], landmarks)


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
    block: Floats, targets: Floats, known: Mask, tasks: Sequence[Task], weights: Doubles, landmarks: int, seed: int
) -> tuple[Expert, list[list[Outputs]]] | None:
    """Return the expert and, for each category of each task, its outputs for the task's held-out songs.

    `targets` and `known` are (songs, tags). Songs become landmarks in proportion to `weights`. The result is None if
    the feature does not vary.
    """
    present = has_data(block)
    training = np.flatnonzero(present & np.any([task.training for task in tasks], axis=0))
    if len(training) < 3:
        return None
    centre, gain = _scaling(block[training[choose_landmarks(len(training), SCALING_SONGS, seed)]])
    if not gain.any():
        return None
    points = scaled(block, centre, gain)
    chosen = training[choose_landmarks(len(training), landmarks, seed, weights[training])]
    taught = np.array([task.training[chosen] for task in tasks])
    coefficients, intercepts = np.zeros((len(chosen), targets.shape[1])), np.zeros(targets.shape[1])
    samples = [representatives(task.training, task.library & present, task.groups, seed) for task in tasks]
    library = points[max(samples, key=len)[:PROPENSITY_LANDMARKS]]
    propensities = np.zeros((len(library) + 1, len(tasks)))
    expert = Expert(centre, gain, points[chosen], coefficients, intercepts, taught, library, propensities)

    rows = np.flatnonzero(present & np.any([task.training | task.held_out for task in tasks], axis=0))
    kernel = np.zeros((len(block), len(chosen)), dtype=np.float32)
    for batch, similarities in _similarities(points[rows], expert.landmarks):
        kernel[rows[batch]] = similarities
    held_out = []
    for index, (task, own, sample) in enumerate(zip(tasks, taught, samples, strict=True)):
        songs = task.held_out & present
        closeness = np.full((task.held_out.sum(), MEASURES), np.nan, dtype=np.float32)
        groups = task.groups[songs], task.groups[chosen[own]]
        closeness[songs[task.held_out], :2] = nearest(points[songs], expert.landmarks[own], groups)
        if len(sample):
            fitted = fit_propensity(points, task.training, task.groups, sample, songs, library)
            propensities[:, index], closeness[songs[task.held_out], 2] = fitted
        held_out.append([Outputs(each, closeness) for each in _fit_task(expert, kernel, present, targets, known, task)])
    return expert, held_out


def _fit_task(expert: Expert, kernel: Floats, present: Mask, targets: Floats, known: Mask, task: Task) -> list[Floats]:
    """Fill in the expert's weights for a task's tags, and return each category's (held-out songs, tags) predictions."""
    results = [np.full((task.held_out.sum(), len(split.columns)), np.nan, dtype=np.float32) for split in task.splits]
    training, songs = task.training & present, task.held_out & present
    if len(np.unique(task.groups[training])) < 2 or not songs.any():
        return results
    columns = np.concatenate([split.columns for split in task.splits])
    metric = similarity(expert.landmarks, expert.landmarks) + JITTER * np.eye(len(expert.landmarks))
    ridge = Ridge(kernel[training], targets[np.ix_(training, columns)], metric)

    penalties = np.unique(np.concatenate([split.penalties if split.few_shot else PENALTIES for split in task.splits]))
    trials = np.empty((len(penalties), songs.sum(), len(columns)), dtype=np.float32)
    trials[:, training[songs]] = ridge.held_out(np.flatnonzero(songs[training]), task.groups[training], penalties)
    trials[:, ~training[songs]] = ridge.predict(kernel[songs & ~training], penalties)
    choices = np.zeros(len(columns), dtype=np.intp)
    for split, result in zip(task.splits, results, strict=True):
        own = np.flatnonzero(np.isin(columns, split.columns))
        if split.few_shot:
            choices[own] = np.searchsorted(penalties, split.penalties)
        else:
            candidates = np.searchsorted(penalties, PENALTIES)
            cells = np.flatnonzero(split.validation & present)[:, None], split.columns
            tried = trials[np.ix_(candidates, split.validation[songs], own)]
            tried *= known[cells] & split.validated
            choices[own] = candidates[_best_correlated(tried, targets[cells], known[cells])]
        result[songs[task.held_out]] = trials[choices[own], :, own].T
    expert.coefficients[:, columns] = ridge.weights(penalties[choices])
    expert.intercepts[columns] = -ridge.centre @ expert.coefficients[:, columns]
    return results


def _best_correlated(trials: Floats, targets: Floats, known: Mask) -> int:
    """Return which of (trials, songs, tags) correlates best with the (songs, tags) targets."""
    centred = targets - targets.sum(axis=0, dtype=np.float64) / known.sum(axis=0).clip(1)
    energy = np.einsum("pst,pst->p", trials, trials)
    return int((np.einsum("pst,st->p", trials, centred) / np.sqrt(energy + 1e-20)).argmax())
