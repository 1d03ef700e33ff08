"""The labels that look wrong: where out-of-fold scores disagree with them most."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from earmark._util.types import Doubles, Floats, Indices, Mask
from earmark.evaluation.assessment import Assessment, Subject
from earmark.evaluation.metrics import Truth, defined_mean, fold_rows, ratio

SUSPECTS, SUSPECTS_PER_TAG = 24, 3


class Suspect(NamedTuple):
    """One song's disagreement in one category. A mix-up has both an `unlikely` and a `likely` column."""

    strength: float
    row: int
    labelled: list[int]  # all its tags in the category
    unlikely: int | None  # one of those, which scores low
    likely: int | None  # a tag that it lacks, which scores high


def suspects(assessment: Assessment, subject: Subject) -> list[Suspect]:
    """Return the strongest disagreements, one per song and a few per tag.

    Tags that the system ranks no better than chance, and songs for which it had no data, say nothing about labels and
    are passed over. So is a song that is not on a playlist, which is no claim that it does not belong there, and
    a label that the user has answered for.
    """
    labels = assessment.experiment.labels
    informed = ~_scored_as_prior(assessment, subject.scores)
    found = [
        suspect
        for category, columns in labels.categories.items()
        for suspect in _in_category(assessment, subject, category, columns, informed)
    ]
    chosen: dict[int, Suspect] = {}
    per_tag: Counter[int | None] = Counter()
    for each in sorted(found, key=lambda each: -each.strength):
        tag = each.likely if each.unlikely is None else each.unlikely
        if each.row not in chosen and per_tag[tag] < max(SUSPECTS_PER_TAG, SUSPECTS // len(labels.tags)):
            chosen[each.row] = each
            per_tag[tag] += 1
    return list(chosen.values())[:SUSPECTS]


def _in_category(
    assessment: Assessment, subject: Subject, category: str, columns: Indices, informed: Mask
) -> Iterator[Suspect]:
    labels = assessment.experiment.labels
    truth, is_playlist = labels.truth[:, columns], category in labels.positive_only
    skill = 2 * defined_mean(subject.performance.ranking.aroc[:, columns], axis=0) - 1
    evidence = np.zeros(truth.shape, dtype=np.float32)
    for index in np.flatnonzero(skill > 0):
        evidence[informed, index] = skill[index] * _evidence(subject, columns[index], truth[:, index])[informed]
    if (answered := assessment.experiment.answered) is not None:
        evidence[answered[:, columns]] = 0
    against = np.where(truth == 1, -evidence, 0).clip(min=0)
    towards = np.where((truth == 0) & (not is_playlist), evidence, 0).clip(min=0)
    strength = against.max(axis=1) + towards.max(axis=1)
    for row in np.argsort(-strength, kind="stable")[: min(np.count_nonzero(strength), 10 * SUSPECTS)].tolist():
        unlikely, likely = (
            int(columns[side.argmax()]) if side.any() else None for side in (against[row], towards[row])
        )
        labelled = columns[truth[row] == 1].tolist()
        if category in labels.classes and labelled:  # a song has one class, so one can only replace another
            unlikely, likely = labelled[0], int(columns[subject.decisions[row, columns].argmax()])
        if likely != unlikely:
            yield Suspect(float(strength[row]), row, labelled, unlikely, likely)


def _evidence(subject: Subject, column: int, truth: Truth) -> Doubles:
    """Return how far each score is from the usual one, from -1 to 1, where the decision goes the same way.

    A low probability says little about a rare tag, so the usual score is the tag's prior.
    """
    scores, chosen, known = subject.scores[:, column], subject.decisions[:, column], truth >= 0
    lowest, usual, highest = 0, (truth[known] == 1).mean(), 1
    if subject.performance.system.scores_file:  # neither probabilities nor decisions, so only the order counts
        lowest, usual, cut, highest = np.quantile(scores[known], [0, 0.5, 1 - usual, 1])
        chosen = scores > cut
    above, below = ratio(scores - usual, highest - usual), ratio(scores - usual, usual - lowest)
    return np.nan_to_num(np.where(chosen, above.clip(min=0), below.clip(max=0)))


def _scored_as_prior(assessment: Assessment, scores: Floats) -> Mask:
    """Return the songs that score their own fold's training prior for every tag, however a learner smooths it."""
    truth = assessment.experiment.labels.truth
    result, fixed = np.zeros(len(truth), dtype=bool), assessment.experiment.training
    for rows in fold_rows(assessment.experiment.folds):
        seen = fixed.truth if fixed else np.delete(truth, rows, axis=0)
        training = np.maximum((seen >= 0).sum(axis=0), 1)
        prior: Doubles = (seen == 1).sum(axis=0) / training
        result[rows] = ((np.abs(scores[rows] - prior) <= 1 / training + 1e-4) | (truth[rows] < 0)).all(axis=1)
    return result
