"""A tag's probabilities after the latest answers, in milliseconds and without training again.

Songs that earmark asks about are mostly near misses, so a fit to them alone ranks worse than none. Here the log odds
start from a model, or from examples set against the whole library. A logistic regression on the similarity vectors then
adds only what was a surprise in each answer, which holds however the songs were chosen.
"""

from collections.abc import Mapping

import numpy as np
import scipy  # which loads `special` on first use, after the app has started

from earmark._util.types import Doubles, Floats
from earmark.search.index import Index

VARIANCE = 2  # of the prior on a typical song's log odds; all songs share a further 1
LIBRARY_WEIGHT = 0.5  # how far each example is set against the library's spread
WORDS_SLOPE = 1.2  # log odds for a standard deviation of the words' score, while there are no examples
PREVALENCE = 0.08  # assumed of a new tag, until answers say otherwise
SAMPLE_SONGS = 2000  # for the library's spread
NEWTON_STEPS = 8


def from_examples(index: Index, words: Floats | None, examples: list[int], judged: Mapping[int, bool]) -> Floats:
    """Return the probabilities of a tag that no model knows: NaN without audio, and for all if nothing guides it.

    `words` are the scores of its description, `examples` the rows that the user picked, and `judged` the
    answers about other songs.
    """
    has_audio = ~np.isnan(index.vectors[:, 0])
    examples = [row for row in examples if has_audio[row]]
    if words is None and not (examples or any(yes and has_audio[row] for row, yes in judged.items())):
        return np.full(len(has_audio), np.nan, dtype=np.float32)
    vectors = _scaled_vectors(index)
    sample = vectors[:: 1 + len(vectors) // SAMPLE_SONGS].astype(np.float64)
    # For a rare tag, the likelihood of positives alone is nearly quadratic, as in linear discriminant analysis.
    precision = np.eye(sample.shape[1]) + LIBRARY_WEIGHT * len(examples) * sample.T @ sample / len(sample)
    log_odds = vectors @ np.linalg.solve(precision, vectors[examples].sum(axis=0)).astype(np.float32)
    log_odds[~has_audio] = np.nan
    if words is not None:
        log_odds += WORDS_SLOPE / (1 + len(examples) / 2) * words
    for _ in range(NEWTON_STEPS):
        log_odds -= np.log(np.nanmean(scipy.special.expit(log_odds.astype(np.float64))) / PREVALENCE)
    return _corrected(log_odds, vectors, precision, judged)


def from_model(index: Index, probabilities: Floats, answers: Mapping[int, bool]) -> Floats:
    """Return a model's probabilities, moved by answers that it has not seen, most for songs that sound alike."""
    if not answers:
        return probabilities
    vectors, clipped = _scaled_vectors(index), probabilities.clip(1e-6, 1 - 1e-6)
    return _corrected(scipy.special.logit(clipped), vectors, np.eye(vectors.shape[1]), answers)


def _scaled_vectors(index: Index) -> Floats:
    """Centre the vectors, and scale them so that weights with a unit normal prior give `VARIANCE`."""
    has_audio, vectors = ~np.isnan(index.vectors[:, 0]), index.vectors.copy()
    vectors[~has_audio] = 0
    vectors -= vectors.sum(axis=0) / max(1, has_audio.sum())
    vectors[~has_audio] = 0
    vectors *= np.sqrt(VARIANCE * has_audio.sum() / (np.vdot(vectors, vectors) + 1e-9))
    return vectors


def _corrected(log_odds: Floats, vectors: Floats, precision: Doubles, answers: Mapping[int, bool]) -> Floats:
    """Logistic regression on the answers, with `log_odds` as its offset and a normal prior on its weights."""
    rows = [row for row in answers if not np.isnan(log_odds[row])]
    design, offset = np.column_stack([vectors[rows], np.ones(len(rows))]), log_odds[rows].astype(np.float64)
    signs, weights = np.array([2 * answers[row] - 1 for row in rows]), np.zeros(design.shape[1])
    prior = np.eye(len(weights))
    prior[:-1, :-1] = precision

    def loss(weights: Doubles) -> float:
        return float(np.logaddexp(0, -signs * (offset + design @ weights)).sum() + weights @ prior @ weights / 2)

    for _ in range(NEWTON_STEPS):
        missed = scipy.special.expit(-signs * (offset + design @ weights))
        curvature = (design.T * (missed * (1 - missed))) @ design + prior
        step = np.linalg.solve(curvature, design.T @ (signs * missed) - prior @ weights)
        # A full step overshoots where answers contradict a confident model.
        weights = min((weights + step / 2**halvings for halvings in range(6)), key=loss)
        if abs(step).max() < 1e-3:
            break
    return scipy.special.expit(log_odds + vectors @ weights[:-1].astype(np.float32) + weights[-1]).astype(np.float32)
