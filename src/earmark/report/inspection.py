"""The songs and curves behind the numbers of each tag, and the labels that look wrong."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Doubles, Floats, Mask
from earmark.corpus.tags import Tag
from earmark.evaluation.assessment import Assessment, Performance, Subject
from earmark.evaluation.experiment import Experiment
from earmark.evaluation.label_errors import LabelError, label_errors
from earmark.evaluation.metrics import Curves, defined_mean, fold_rows, mean_curves

CURVE_GRID = np.linspace(0, 1, 51)
TOP_SONGS = 8
ERRORS, ERRORS_PER_TAG = 24, 3


class Cell(NamedTuple):
    """One song's score for one tag."""

    row: int
    column: int
    score: float
    truth: int


class TagDetails(NamedTuple):
    """What the page shows of one tag."""

    tag: Tag
    positives: int
    known: int
    folds: int  # those that hold both classes
    chance_map: float
    systems: list[tuple[Performance, float, float]]  # with AROC and average precision, highest AROC first
    curves: Curves | None  # of the report's subject, as are the top songs
    top_songs: list[Cell]
    booster: str  # the tag's best system that has feature importances
    importances: list[tuple[str, float]]


def tag_details(assessment: Assessment) -> list[TagDetails]:
    """Return the details of each tag, in the order of the labels."""
    labels, performances = assessment.experiment.labels, assessment.performances
    folds, scorable = fold_rows(assessment.experiment.folds), assessment.scorable.sum(axis=0)
    means = np.array([[defined_mean(cells, axis=0) for cells in each.ranking] for each in performances])
    all_scores = (
        assessment.subject.predictions.scores if assessment.subject else np.zeros(labels.truth.shape, dtype=np.float32)
    )
    details = []
    for column, tag in enumerate(labels.tags):
        truth, scores = labels.truth[:, column].copy(), all_scores[:, column].copy()
        known = np.flatnonzero(truth >= 0)
        scored = scorable[column] > 0
        order = np.argsort(-means[:, 0, column], kind="stable").tolist() if scored else []
        systems = [(performances[index], means[index, 0, column], means[index, 1, column]) for index in order]
        boosters = [
            each.system for each, _, _ in systems if each.system.importances and each.system.importances[column]
        ]
        top = _highest(known, scores[known], TOP_SONGS) if scored else []
        details.append(
            TagDetails(
                tag=tag,
                positives=int((truth == 1).sum()),
                known=len(known),
                folds=int(scorable[column]),
                chance_map=assessment.chance_map([column]),
                systems=systems,
                curves=mean_curves(truth, scores, folds, CURVE_GRID) if scored else None,
                top_songs=[Cell(row, column, float(scores[row]), int(truth[row])) for row in top],
                booster=boosters[0].name if boosters else "",
                importances=boosters[0].importances[column] if boosters and boosters[0].importances else [],
            )
        )
    return details


def _highest(rows: NDArray[np.intp], values: Floats, count: int) -> list[int]:
    """Return the `count` rows with the highest values; among equals, the first."""
    if len(rows) > count:
        kept = values >= np.partition(values, -count)[-count]
        rows, values = rows[kept], values[kept]
    return rows[np.argsort(-values, kind="stable")[:count]].tolist()


def shown_errors(assessment: Assessment, subject: Subject) -> list[LabelError]:
    """Return the strongest label errors, one per song and a few per tag. A song without data says nothing."""
    experiment, labels = assessment.experiment, assessment.experiment.labels
    informed = subject.predictions.within(~_scored_as_prior(experiment, subject.predictions.scores)[:, None])
    answered = np.zeros(labels.truth.shape, dtype=bool) if experiment.answered is None else experiment.answered
    chosen: dict[int, LabelError] = {}
    per_tag: Counter[int | None] = Counter()
    for each in label_errors(labels, informed, answered, calibrated=not subject.performance.system.scores_file):
        tag = each.likely if each.unlikely is None else each.unlikely
        if each.row not in chosen and per_tag[tag] < max(ERRORS_PER_TAG, ERRORS // len(labels.tags)):
            chosen[each.row] = each
            per_tag[tag] += 1
    return list(chosen.values())[:ERRORS]


def _scored_as_prior(experiment: Experiment, scores: Floats) -> Mask:
    """Return the songs that score their own fold's training prior for every tag, however a learner smooths it."""
    truth = experiment.labels.truth
    result, fixed = np.zeros(len(truth), dtype=bool), experiment.training
    for rows in fold_rows(experiment.folds):
        seen = fixed.truth if fixed else np.delete(truth, rows, axis=0)
        training = np.maximum((seen >= 0).sum(axis=0), 1)
        prior: Doubles = (seen == 1).sum(axis=0) / training
        result[rows] = ((np.abs(scores[rows] - prior) <= 1 / training + 1e-4) | (truth[rows] < 0)).all(axis=1)
    return result
