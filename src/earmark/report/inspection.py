"""The songs and curves behind the numbers of each tag."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats
from earmark.corpus.tags import Tag
from earmark.evaluation.assessment import Assessment, Performance
from earmark.evaluation.metrics import Curves, defined_mean, fold_rows, mean_curves

CURVE_GRID = np.linspace(0, 1, 51)
TOP_SONGS = 8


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
    all_scores = assessment.subject.scores if assessment.subject else np.zeros(labels.truth.shape, dtype=np.float32)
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
