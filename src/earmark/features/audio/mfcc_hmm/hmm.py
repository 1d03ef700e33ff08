"""Baum-Welch and Viterbi for a Gaussian HMM with full covariances, batched over sequences (Rabiner 1989).

A Gaussian's log density is linear in 1, x and the products of x's elements, and those terms are its sufficient
statistics too. So the emissions and the statistics of all states and sequences are one matrix product each.
The results are those of hmmlearn's `GaussianHMM`.
"""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats

if TYPE_CHECKING:
    from hmmlearn.hmm import GaussianHMM

Doubles = NDArray[np.float64]

# Added to every start and transition count, so that no row is empty and no song is impossible.
PSEUDO_COUNT = 0.01
# The least variance in any direction, for standardised frames. Without it a state collapses on silence.
VARIANCE_FLOOR = 0.01
# Emissions further below a frame's best than this are raised to it, which keeps float32 from underflowing.
LOG_RANGE = 45
K_MEANS_FRAMES = 20_000
ROUGH_FRAMES_PER_STATE = 1000


class Parameters(NamedTuple):
    start: Doubles  # (states,)
    transitions: Doubles  # (from, to)
    means: Doubles  # (states, dimensions)
    covariances: Doubles  # (states, dimensions, dimensions)

    def to_hmmlearn(self, **options: Any) -> "GaussianHMM":
        """Return the same model, with the priors under which hmmlearn's `fit` would carry on as `em_step` does."""
        from hmmlearn.hmm import GaussianHMM

        priors = {"startprob_prior": 1 + PSEUDO_COUNT, "transmat_prior": 1 + PSEUDO_COUNT, "covars_prior": 0}
        model = GaussianHMM(len(self.start), "full", init_params="", **priors, **options)
        model.n_features = self.means.shape[1]
        model.startprob_, model.transmat_, model.means_, model.covars_ = (array.copy() for array in self)
        return model


def fit(sequences: Sequence[Floats], states: int, *, steps: int, seed: int) -> Parameters:
    """Return the model after `steps` of EM on (frames, dimensions) sequences, from a start by k-means."""
    frames = np.concatenate(sequences, dtype=np.float64)
    centre, spread = frames.mean(axis=0), np.maximum(frames.std(axis=0), 1e-3)
    parameters = _initialise((frames - centre) / spread, states, np.random.default_rng(seed))
    standard = [(sequence - centre) / spread for sequence in sequences]
    # The first steps only place the states roughly, for which half of a large sample is enough.
    rough = steps // 2 if len(frames) > ROUGH_FRAMES_PER_STATE * states else 0
    for sample, count in (standard[::2], rough), (standard, steps - rough):
        terms = terms_by_time(sample) if count else []
        for _ in range(count):
            parameters, _ = em_step(parameters, terms)
    return parameters._replace(
        means=parameters.means * spread + centre, covariances=parameters.covariances * np.outer(spread, spread)
    )


def terms_by_time(sequences: Sequence[NDArray[np.floating]]) -> list[Floats]:
    """Return, for each time, the (terms, sequences) of the sequences that last until then, the longest first."""
    padded, lengths = _pad(sorted(sequences, key=len, reverse=True))
    return [_terms(frames[:, : np.count_nonzero(lengths > time)]) for time, frames in enumerate(padded)]


def em_step(parameters: Parameters, terms: list[Floats]) -> tuple[Parameters, float]:
    """Return the next parameters, and the log likelihood of the present ones. Frames should be standardised."""
    weights, transitions = _density_weights(parameters).astype(np.float32), parameters.transitions.astype(np.float32)
    log_likelihood = 0.0

    # Forward, scaled so that each column of `alpha` sums to 1. Arrays are (states, sequences).
    history = []
    predicted = np.repeat(parameters.start.astype(np.float32)[:, None], terms[0].shape[1], axis=1)
    ones = np.ones(len(transitions), dtype=np.float32)
    for frame_terms in terms:
        alpha = weights @ frame_terms
        best = alpha.max(axis=0)
        alpha -= best
        np.exp(np.clip(alpha, -LOG_RANGE, 0, out=alpha), out=alpha)
        predicted = predicted[:, : alpha.shape[1]]
        alpha *= predicted
        scale = ones @ alpha
        alpha *= 1 / scale
        log_likelihood += float((np.log(scale) + best).sum(dtype=np.float64))
        history.append((predicted, alpha))
        predicted = transitions.T @ alpha

    # Backward, as a smoother: a state's posterior over its prediction says how much the future favours it.
    statistics, flows = np.zeros(weights.shape), np.zeros(transitions.shape)
    favour = np.empty((len(transitions), 0), dtype=np.float32)
    for frame_terms in reversed(terms):
        predicted, posterior = history.pop()
        continuing = posterior[:, : favour.shape[1]]
        flows += continuing @ favour.T
        continuing *= transitions @ favour
        statistics += posterior @ frame_terms.T
        favour = posterior / predicted
    return _maximise(
        parameters, posterior.sum(axis=1, dtype=np.float64), flows * transitions, statistics
    ), log_likelihood


def viterbi(parameters: Parameters, sequences: Sequence[Floats]) -> list[NDArray[np.intp]]:
    """Return each sequence's most likely states. A path does not depend on the other sequences."""
    weights, log_transitions = _density_weights(parameters), np.log(parameters.transitions).astype(np.float32)
    densities = (weights @ _terms(sequence.T.astype(np.float64)) for sequence in sequences)
    scores, lengths = _pad([(density - density.max(axis=0)).T for density in densities])

    # Keeping the scores, and finding only the chosen path's predecessors later, spares an argmax over all pairs.
    scores[0] += np.log(parameters.start)[:, None]
    moves = np.repeat(log_transitions[:, :, None], len(sequences), axis=2)
    candidates = np.empty_like(moves)
    for time in range(1, len(scores)):
        before = scores[time - 1]
        scores[time] += np.add(moves, (before - before.max(axis=0))[:, None], out=candidates).max(axis=0)
    paths = np.zeros((len(scores) + 1, len(sequences)), dtype=np.intp)
    for time in reversed(range(len(scores))):
        paths[time] = (scores[time] + log_transitions[:, paths[time + 1]] * (time + 1 < lengths)).argmax(axis=0)
    return [path[:length] for path, length in zip(paths.T, lengths, strict=True)]


def _pad(sequences: Sequence[NDArray[np.floating]]) -> tuple[Floats, NDArray[np.intp]]:
    """Return (time, dimensions, sequences), with zeros past each sequence's end, and the lengths."""
    lengths = np.array([len(sequence) for sequence in sequences])
    padded = np.zeros((len(sequences), lengths.max(), sequences[0].shape[1]), dtype=np.float32)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = sequence
    return np.ascontiguousarray(padded.transpose(1, 2, 0)), lengths


@cache
def _pairs(dimensions: int) -> tuple[NDArray[np.intp], ...]:
    return np.triu_indices(dimensions)


def _terms(frames: NDArray[Any]) -> NDArray[Any]:
    """Return (terms, frames) of (dimensions, frames): 1, each element, and each product of two."""
    rows, columns = _pairs(len(frames))
    return np.vstack([np.ones_like(frames[:1]), frames, frames[rows] * frames[columns]])


def _density_weights(parameters: Parameters) -> Doubles:
    """Return the (states, terms) whose product with a frame's terms is its log density in each state."""
    means, precisions = parameters.means, np.linalg.inv(parameters.covariances)
    linear = np.einsum("sij,sj->si", precisions, means)
    constant = -0.5 * (np.linalg.slogdet(2 * np.pi * parameters.covariances)[1] + (linear * means).sum(axis=1))
    rows, columns = _pairs(means.shape[1])
    return np.column_stack([constant, linear, precisions[:, rows, columns] * np.where(rows == columns, -0.5, -1)])


def _maximise(old: Parameters, starts: Doubles, flows: Doubles, statistics: Doubles) -> Parameters:
    dimensions = old.means.shape[1]
    # A state that no frame visits keeps its Gaussian.
    visited = statistics[:, 0] > 1e-3
    moments = statistics[visited] / statistics[visited, :1]
    means, covariances = old.means.copy(), old.covariances.copy()
    means[visited] = first = moments[:, 1 : 1 + dimensions]
    second = np.empty((len(moments), dimensions, dimensions))
    rows, columns = _pairs(dimensions)
    second[:, rows, columns] = second[:, columns, rows] = moments[:, 1 + dimensions :]
    covariances[visited] = _floor(second - first[:, :, None] * first[:, None, :])
    starts, flows = starts + PSEUDO_COUNT, flows + PSEUDO_COUNT
    return Parameters(starts / starts.sum(), flows / flows.sum(axis=1, keepdims=True), means, covariances)


def _floor(covariances: Doubles) -> Doubles:
    """Raise eigenvalues to the floor. This is the most likely covariance that respects it, so EM still ascends."""
    variances, axes = np.linalg.eigh(covariances)
    return (axes * np.maximum(variances, VARIANCE_FLOOR)[..., None, :]) @ axes.swapaxes(-1, -2)


def _initialise(frames: Doubles, states: int, random: np.random.Generator) -> Parameters:
    """Return states at k-means centres, with their pooled covariance, each as likely to stay as to move."""
    from scipy.cluster.vq import kmeans2

    sample = frames[random.permutation(len(frames))[:K_MEANS_FRAMES]]
    # States that start at the same point would never part.
    distinct = np.sort(np.unique(sample[:, 0], return_index=True)[1])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        means, nearest = kmeans2(sample, sample[np.resize(distinct, states)], minit="matrix")
    residuals = sample - means[nearest]
    covariances = np.tile(_floor(residuals.T @ residuals / len(sample)), (states, 1, 1))
    return Parameters(np.full(states, 1 / states), (np.eye(states) + 1 / states) / 2, means, covariances)
