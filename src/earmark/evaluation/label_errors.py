"""The labels that look wrong: where held-out predictions disagree with them most. The report and the app both ask."""

from typing import NamedTuple

import numpy as np

from earmark._util.types import Doubles, Floats, Mask
from earmark.corpus.tags import UNKNOWN, Labels
from earmark.evaluation.metrics import Truth, auc_per_tag, ratio
from earmark.labels.predictions import Predictions

LEAST_STRENGTH = 0.5  # of 2, at which a tag that is ranked perfectly is ruled out and another is certain


class LabelError(NamedTuple):
    """One song's disagreement in one category. A mix-up has both an `unlikely` and a `likely` column."""

    strength: float
    row: int
    unlikely: int | None  # a tag that it has, which scores low
    likely: int | None  # a tag that it lacks, which scores high


def label_errors(labels: Labels, held_out: Predictions, answered: Mask, *, calibrated: bool = True) -> list[LabelError]:
    """Return at most one for each song and category, the strongest first.

    A tag counts by how far above chance it is ranked. The (songs, tags) that the user has `answered` for are not
    doubted, nor is absence from a playlist. Of scores that are not `calibrated` probabilities only the order counts.
    """
    found = []
    for category, columns in labels.categories.items():
        scores = held_out.scores[:, columns]
        truth = np.where(np.isnan(scores), np.int8(UNKNOWN), labels.truth[:, columns])
        skill, evidence = 2 * auc_per_tag(truth, scores).aroc - 1, np.zeros(truth.shape, dtype=np.float32)
        for tag in np.flatnonzero(skill > 0):
            decisions = held_out.decisions[:, columns[tag]] if calibrated else None
            evidence[:, tag] = skill[tag] * _evidence(truth[:, tag], scores[:, tag], decisions)
        evidence[answered[:, columns]] = 0
        against = np.where(truth == 1, -evidence, 0).clip(min=0)
        towards = np.where((truth == 0) & (category not in labels.positive_only), evidence, 0).clip(min=0)
        strength = against.max(axis=1) + towards.max(axis=1)
        for row in np.flatnonzero(strength >= LEAST_STRENGTH).tolist():
            unlikely, likely = (
                int(columns[side.argmax()]) if side.any() else None for side in (against[row], towards[row])
            )
            if category in labels.classes and 1 in truth[row]:  # A song has one class, so one can only replace another.
                unlikely, likely = (int(columns[side.argmax()]) for side in (truth[row], scores[row]))
            if likely != unlikely and not (unlikely is not None and answered[row, unlikely]):
                found.append(LabelError(float(strength[row]), row, unlikely, likely))
    return sorted(found, key=lambda each: -each.strength)


def _evidence(truth: Truth, scores: Floats, decisions: Mask | None) -> Doubles:
    """Return how far each score is from the usual one, from -1 to 1, where the decision goes the same way.

    A low probability says little about a rare tag, so the usual score is the tag's prior.
    """
    lowest, usual, highest = 0, (truth[truth >= 0] == 1).mean(), 1
    if decisions is None:
        lowest, usual, cut, highest = np.quantile(scores[truth >= 0], [0, 0.5, 1 - usual, 1])
        decisions = scores > cut
    above, below = ratio(scores - usual, highest - usual), ratio(scores - usual, usual - lowest)
    return np.nan_to_num(np.where(decisions, above.clip(min=0), below.clip(max=0)))
