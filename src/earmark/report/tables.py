"""The rows of the CSV results. Metrics are in percent, and None where they are undefined."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from earmark.evaluation.assessment import ALL_TAGS, Assessment, Columns, Performance
from earmark.evaluation.metrics import Decisions, defined_mean

METRIC_COLUMNS = ["aroc", "map", "aroc_low", "aroc_high", "map_low", "map_high", "chance_map", *Decisions._fields]


class Table(NamedTuple):
    header: list[str]
    rows: list[list[Any]]


def _percent(*fractions: Any) -> list[float | None]:
    # Adding 0 turns a rounded -0.0 into 0.0.
    return [None if np.isnan(fraction) else round(100 * float(fraction), 4) + 0 for fraction in fractions]


def _digits(*values: float) -> list[float | None]:
    return [None if np.isnan(value) else float(f"{value:.5g}") for value in values]


def _metrics(assessment: Assessment, performance: Performance, columns: Columns) -> list[float | None]:
    aroc, precision = performance.aroc(columns), performance.map(columns)
    decisions = (defined_mean(values[columns]) for values in performance.decisions)
    return _percent(aroc.mean, precision.mean, *aroc[1:], *precision[1:], assessment.chance_map(columns), *decisions)


def _counts(assessment: Assessment, columns: Columns) -> list[int]:
    scorable = assessment.scorable[:, columns]
    scored = scorable.any(axis=0)
    return [int(scored.sum()), int((~scored).sum()), int((~scorable).sum())]


def summary(assessment: Assessment) -> Table:
    header = ["system", *METRIC_COLUMNS, "coverage", "song_aroc", "song_map", "accuracy", "calibration_error"]
    header += ["confident_scores", "beats_chance", "songs", "tags", "tags_left_out", "folds_left_out"]
    rows = [
        [
            each.name,
            *_metrics(assessment, each, ALL_TAGS),
            *_percent(each.system.coverage, each.song_aroc, each.song_map, each.accuracy(), each.calibration_error),
            each.confident_scores,
            assessment.beats_chance(each.name, "aroc"),
            len(assessment.experiment.songs),
            *_counts(assessment, ALL_TAGS),
        ]
        for each in assessment.performances
    ]
    return Table(header, rows)


def per_category(assessment: Assessment) -> Table:
    header = ["system", "category", *METRIC_COLUMNS, "accuracy", "chance_accuracy"]
    header += ["tags", "tags_left_out", "folds_left_out"]
    categories = assessment.experiment.labels.categories
    chance = {category: assessment.chance_accuracy(category) for category in categories}
    rows = [
        [
            each.name,
            category,
            *_metrics(assessment, each, columns),
            *_percent(each.accuracy(category), chance[category]),
            *_counts(assessment, columns),
        ]
        for each in assessment.performances
        for category, columns in categories.items()
    ]
    return Table(header, rows)


def per_tag(assessment: Assessment) -> Table:
    header = ["system", "category", "tag", *METRIC_COLUMNS, "positives", "negatives", "folds", "folds_left_out"]
    labels, scorable = assessment.experiment.labels, assessment.scorable
    counts = np.stack([cells.sum(axis=0) for cells in (labels.truth == 1, labels.truth == 0, scorable, ~scorable)])
    rows = [
        [each.name, *tag, *_metrics(assessment, each, [column]), *counts[:, column].tolist()]
        for each in assessment.performances
        for column, tag in enumerate(labels.tags)
    ]
    return Table(header, rows)


def significance(assessment: Assessment) -> Table:
    header = ["metric", "system", "against", "difference", "folds", "t", "p", "t_corrected", "p_corrected", "p_holm"]
    rows = [
        [
            each.metric,
            each.system,
            each.against or "chance",
            *_percent(each.test.difference),
            each.test.folds,
            *_digits(each.test.t, each.test.p, each.test.t_corrected, each.test.p_corrected, each.p_holm),
            each.significant,
        ]
        for each in assessment.comparisons
    ]
    return Table([*header, "significant"], rows)


def confusion(assessment: Assessment) -> Table:
    """Only the pairs that occur, since artist identification can have thousands of classes."""
    return Table(["system", "category", "true", "predicted", "songs"], list(_confusion_rows(assessment)))


def _confusion_rows(assessment: Assessment) -> Iterator[list[Any]]:
    labels = assessment.experiment.labels
    for each in assessment.performances:
        for category, counts in each.confusions.items():
            names = [labels.tags[column].name for column in labels.categories[category]]
            for true, predicted in np.argwhere(counts):
                yield [each.name, category, names[true], names[predicted], int(counts[true, predicted])]


def duplicates(assessment: Assessment) -> Table:
    recordings = enumerate(assessment.experiment.duplicates, 1)
    return Table(["recording", "id"], [[number, song] for number, songs in recordings for song in songs])


TABLES = {table.__name__: table for table in (summary, per_tag, per_category, significance, confusion, duplicates)}
