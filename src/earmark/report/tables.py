"""The rows of the CSV results. Metrics are in percent, and None where they are undefined."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from earmark.evaluation.assessment import ALL_TAGS, Assessment, Columns, Performance
from earmark.evaluation.experiment import Experiment
from earmark.evaluation.metrics import Decisions, defined_mean

METRIC_COLUMNS = ["aroc", "map", "aroc_low", "aroc_high", "map_low", "map_high", "chance_map", *Decisions._fields]
SYSTEM_COLUMNS = ["features", "learner", "options"]


class ResultTable(NamedTuple):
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


def _system(performance: Performance) -> list[str]:
    system = performance.system
    if system.scores_file:
        return ["", "scores", json.dumps({"file": system.scores_file}, ensure_ascii=False)]
    return ["; ".join(system.features), system.learner, json.dumps(system.options, ensure_ascii=False)]


def summary(assessment: Assessment) -> ResultTable:
    """A row for each system."""
    header = ["system", *METRIC_COLUMNS, "coverage", "song_aroc", "song_map", "accuracy", "calibration_error"]
    header += ["confident_scores", "beats_chance", "songs", "tags", "tags_left_out", "folds_left_out"]
    header += ["micro_aroc", "micro_map", *SYSTEM_COLUMNS]
    rows = [
        [
            each.name,
            *_metrics(assessment, each, ALL_TAGS),
            *_percent(each.system.coverage, each.song_aroc, each.song_map, each.accuracy(), each.calibration_error),
            each.confident_scores,
            assessment.beats_chance(each.name, "aroc"),
            len(assessment.experiment.songs),
            *_counts(assessment, ALL_TAGS),
            *_percent(*map(defined_mean, each.micro)),
            *_system(each),
        ]
        for each in assessment.performances
    ]
    return ResultTable(header, rows)


def per_category(assessment: Assessment) -> ResultTable:
    header = ["system", "category", *METRIC_COLUMNS, "accuracy", "chance_accuracy"]
    header += ["tags", "tags_left_out", "folds_left_out", *SYSTEM_COLUMNS]
    categories = assessment.experiment.labels.categories
    chance = {category: assessment.chance_accuracy(category) for category in categories}
    rows = [
        [
            each.name,
            category,
            *_metrics(assessment, each, columns),
            *_percent(each.accuracy(category), chance[category]),
            *_counts(assessment, columns),
            *_system(each),
        ]
        for each in assessment.performances
        for category, columns in categories.items()
    ]
    return ResultTable(header, rows)


def per_tag(assessment: Assessment) -> ResultTable:
    header = ["system", "category", "tag", *METRIC_COLUMNS, "positives", "negatives", "folds", "folds_left_out"]
    labels, scorable = assessment.experiment.labels, assessment.scorable
    counts = np.stack([cells.sum(axis=0) for cells in (labels.truth == 1, labels.truth == 0, scorable, ~scorable)])
    rows = [
        [each.name, *tag, *_metrics(assessment, each, [column]), *counts[:, column].tolist(), *_system(each)]
        for each in assessment.performances
        for column, tag in enumerate(labels.tags)
    ]
    return ResultTable([*header, *SYSTEM_COLUMNS], rows)


def per_fold(assessment: Assessment) -> ResultTable:
    """A row for each system in each fold of each repeat. Means are over the tags that are scorable in that fold."""
    header = ["system", "repeat", "fold", "aroc", "map", "chance_map", "micro_aroc", "micro_map", "f_measure"]
    header += ["accuracy", "songs", "tags", *SYSTEM_COLUMNS]
    experiment, chance = assessment.experiment, defined_mean(assessment.chance.average_precision, axis=1)
    folds = [
        (repeat, fold_labels(experiment)[fold], int(songs))
        for repeat, each in enumerate(experiment.repeats)
        for fold, songs in zip(*np.unique(each, return_counts=True), strict=True)
    ]
    rows = []
    for each in assessment.performances:
        means = (defined_mean(cells, axis=1) for cells in each.ranking)
        values = np.column_stack([*means, chance, *each.micro, each.fold_f_measure, each.fold_accuracy])
        for (repeat, fold, songs), own, tags in zip(folds, values, assessment.scorable, strict=True):
            rows.append([each.name, repeat, fold, *_percent(*own), songs, int(tags.sum()), *_system(each)])
    return ResultTable(header, rows)


def fold_labels(experiment: Experiment) -> list[str] | list[int]:
    """Return the folds' names, as numbers if they all are."""
    names = list(experiment.fold_names) or list(map(str, range(experiment.folds.max() + 1)))
    numbered = all(name.isdecimal() and len(name) < 10 and str(int(name)) == name for name in names)
    return list(map(int, names)) if numbered else names


def significance(assessment: Assessment) -> ResultTable:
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
            each.test.method,
        ]
        for each in assessment.comparisons
    ]
    return ResultTable([*header, "significant", "method"], rows)


def confusion(assessment: Assessment) -> ResultTable:
    """Only the pairs that occur, since artist identification can have thousands of classes."""
    return ResultTable(["system", "category", "true", "predicted", "songs"], list(_confusion_rows(assessment)))


def _confusion_rows(assessment: Assessment) -> Iterator[list[Any]]:
    labels = assessment.experiment.labels
    for each in assessment.performances:
        for category, counts in each.confusions.items():
            names = [labels.tags[column].name for column in labels.categories[category]]
            for true, predicted in np.argwhere(counts):
                yield [each.name, category, names[true], names[predicted], int(counts[true, predicted])]


def duplicates(assessment: Assessment) -> ResultTable:
    recordings = enumerate(assessment.experiment.duplicates, 1)
    return ResultTable(["recording", "id"], [[number, song] for number, songs in recordings for song in songs])


TABLES = {
    table.__name__: table for table in (summary, per_tag, per_category, per_fold, significance, confusion, duplicates)
}
