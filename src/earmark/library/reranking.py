"""A tag's probabilities after the latest answers, in milliseconds and without training again.

Songs that earmark asks about are mostly near misses, so a fit to them alone ranks worse than none. Here they only move
a ranking that was made from the whole library.
"""

from collections.abc import Mapping

import numpy as np

from earmark._util.types import Doubles, Floats
from earmark.library.finding import Examples, score_songs
from earmark.library.index import Index

# The log odds of a new tag, from a song's score in standard deviations. They are the tagger's prior for a playlist.
SLOPE, LEVEL = 1.2, -3.3
VARIANCE = 6  # of the prior on what answers may add to a typical song's log odds; all songs share a further 1
NEWTON_STEPS = 8


def from_examples(index: Index, words: str, examples: list[int], judged: Mapping[int, bool]) -> Floats:
    """Return the probabilities of a tag that no model knows: NaN for unheard songs, and for all if nothing guides it.

    `judged` are the answers about songs that earmark suggested. They steer the ranking, and set its level.
    """
    like, unlike = ([row for row, yes in judged.items() if yes == side] for side in (True, False))
    if not words and np.isnan(index.vectors[[*examples, *like], 0]).all():
        return np.full(len(index.songs), np.nan, dtype=np.float32)
    log_odds = SLOPE * score_songs(index, words, Examples([*examples, *like]), Examples(unlike)) + LEVEL
    return _corrected(log_odds, np.empty((len(log_odds), 0), dtype=np.float32), judged)


def from_model(index: Index, probabilities: Floats, answers: Mapping[int, bool]) -> Floats:
    """Return a model's probabilities, moved by answers that it has not seen, most for songs that sound alike."""
    if not answers:
        return probabilities
    vectors, clipped = np.nan_to_num(index.vectors), probabilities.clip(1e-6, 1 - 1e-6)
    vectors *= np.sqrt(VARIANCE * len(vectors) / (np.vdot(vectors, vectors) + 1e-9))
    return _corrected(np.log(clipped / (1 - clipped)), vectors, answers)


def _corrected(log_odds: Floats, vectors: Floats, answers: Mapping[int, bool]) -> Floats:
    """Logistic regression on the answers, with `log_odds` as its offset and a unit normal prior on its weights."""
    rows = [row for row in answers if not np.isnan(log_odds[row])]
    design, offset = np.column_stack([vectors[rows], np.ones(len(rows))]), log_odds[rows].astype(np.float64)
    signs, weights = np.array([2 * answers[row] - 1 for row in rows]), np.zeros(design.shape[1])

    def loss(weights: Doubles) -> float:
        return float(np.logaddexp(0, -signs * (offset + design @ weights)).sum() + weights @ weights / 2)

    for _ in range(NEWTON_STEPS):
        missed = _sigmoid(-signs * (offset + design @ weights))
        curvature = (design.T * (missed * (1 - missed))) @ design + np.eye(len(weights))
        step = np.linalg.solve(curvature, design.T @ (signs * missed) - weights)
        # A full step overshoots where answers contradict a confident model.
        weights = min((weights + step / 2**halvings for halvings in range(6)), key=loss)
    return _sigmoid(log_odds + vectors @ weights[:-1].astype(np.float32) + weights[-1]).astype(np.float32)


def _sigmoid(log_odds: np.ndarray) -> Doubles:
    """SciPy's would add its import to the app's start."""
    return 0.5 + 0.5 * np.tanh(log_odds.astype(np.float64) / 2)
