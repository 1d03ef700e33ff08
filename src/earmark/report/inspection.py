"""The songs and curves behind the numbers: each tag's details, and the labels that look wrong."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Doubles, Floats
from earmark.corpus.songs import Tag
from earmark.evaluation.assessment import Assessment, Leader, Performance
from earmark.evaluation.metrics import Curves, defined_mean, fold_rows, mean_curves, ratio

CURVE_GRID = np.linspace(0, 1, 51)
TOP_SONGS = 8
SUSPECTS, SUSPECTS_PER_TAG = 20, 3


class Cell(NamedTuple):
    """One song's score for one tag."""

    row: int
    column: int
    score: float
    truth: int


class TagDetails(NamedTuple):
    tag: Tag
    positives: int
    known: int
    folds: int  # those that hold both classes
    chance_map: float
    systems: list[tuple[Performance, float, float]]  # with AROC and average precision, highest AROC first
    curves: Curves | None  # of the first system, as are the top songs
    top_songs: list[Cell]
    booster: str  # the best boosted system that leans on anything
    leans_on: list[tuple[str, float]]


class Suspects(NamedTuple):
    missing: list[Cell]  # not labelled, yet scored high
    doubtful: list[Cell]  # labelled, yet scored low


def tag_details(assessment: Assessment) -> list[TagDetails]:
    labels, performances = assessment.experiment.labels, assessment.performances
    folds, scorable = fold_rows(assessment.experiment.folds), assessment.scorable.sum(axis=0)
    means = np.array([[defined_mean(cells, axis=0) for cells in each.ranking] for each in performances])
    details = []
    for column, tag in enumerate(labels.tags):
        truth, scores = labels.truth[:, column].copy(), assessment.winning_scores[:, column].copy()
        known = np.flatnonzero(truth >= 0)
        scored = assessment.winners[column] >= 0
        order = np.argsort(-means[:, 0, column], kind="stable").tolist() if scored else []
        systems = [(performances[index], means[index, 0, column], means[index, 1, column]) for index in order]
        boosters = [each.system for each, _, _ in systems if each.system.leans_on and each.system.leans_on[column]]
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
                leans_on=boosters[0].leans_on[column] if boosters and boosters[0].leans_on else [],
            )
        )
    return details


def suspects(assessment: Assessment, leader: Leader) -> Suspects:
    """Return the leading system's most confident disagreements with the labels, a few per tag and one per song.

    A low probability says little about a rare tag, so doubt is measured against the tag's prior. Tags that the system
    ranks no better than chance, and songs for which it had no data, say nothing about labels and are passed over.
    """
    truth = assessment.experiment.labels.truth
    priors = ratio((truth == 1).sum(axis=0), (truth >= 0).sum(axis=0))
    informed = ~_scored_as_prior(assessment, leader.scores)
    missing: list[Cell] = []
    doubtful: list[Cell] = []
    for column in np.flatnonzero(defined_mean(leader.performance.ranking.aroc, axis=0) > 0.5).tolist():
        labelled, scores, chosen = truth[:, column], leader.scores[:, column], leader.decisions[:, column]
        usual = priors[column]
        if leader.performance.system.scores_file:  # neither probabilities nor decisions, so only the order counts
            usual, cut = np.quantile(scores[labelled >= 0], [0.5, 1 - priors[column]])
            chosen = scores > cut
        high = np.flatnonzero(informed & (labelled == 0) & chosen & (scores > usual))
        low = np.flatnonzero(informed & (labelled == 1) & ~chosen & (scores < usual))
        missing += [Cell(row, column, float(scores[row]), 0) for row in _highest(high, scores[high], SUSPECTS)]
        doubtful += [Cell(row, column, float(scores[row]), 1) for row in _highest(low, -scores[low], SUSPECTS)]
    return Suspects(
        _varied(sorted(missing, key=lambda cell: -cell.score)),
        _varied(sorted(doubtful, key=lambda cell: cell.score / priors[cell.column])),
    )


def _highest(rows: NDArray[np.intp], values: Floats, count: int) -> list[int]:
    """Return the `count` rows with the highest values; among equals, the first."""
    if len(rows) > count:
        kept = values >= np.partition(values, -count)[-count]
        rows, values = rows[kept], values[kept]
    return rows[np.argsort(-values, kind="stable")[:count]].tolist()


def _scored_as_prior(assessment: Assessment, scores: Floats) -> NDArray[np.bool_]:
    """Return the songs that score their own fold's training prior for every tag, however a learner smooths it."""
    truth = assessment.experiment.labels.truth
    result, fixed = np.zeros(len(truth), dtype=bool), assessment.experiment.training
    for rows in fold_rows(assessment.experiment.folds):
        seen = fixed.truth if fixed else np.delete(truth, rows, axis=0)
        training = np.maximum((seen >= 0).sum(axis=0), 1)
        prior: Doubles = (seen == 1).sum(axis=0) / training
        result[rows] = ((np.abs(scores[rows] - prior) <= 1 / training + 1e-4) | (truth[rows] < 0)).all(axis=1)
    return result


def _varied(cells: list[Cell]) -> list[Cell]:
    chosen: dict[int, Cell] = {}
    per_tag: Counter[int] = Counter()
    for cell in cells:
        if len(chosen) < SUSPECTS and cell.row not in chosen and per_tag[cell.column] < SUSPECTS_PER_TAG:
            chosen[cell.row] = cell
            per_tag[cell.column] += 1
    return list(chosen.values())
