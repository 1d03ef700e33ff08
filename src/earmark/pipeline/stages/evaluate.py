"""Stage 6: from each fold's results to the out-of-fold scores, which `evaluation/` judges and `report/` shows."""

import json
import platform
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

import earmark
from earmark._util.types import Mask
from earmark.corpus.songs import Skipped
from earmark.corpus.tags import UNKNOWN
from earmark.evaluation.experiment import Experiment, SystemResult
from earmark.labels.corpus import Corpus
from earmark.labels.predictions import Predictions
from earmark.learning.base import decide
from earmark.pipeline.stages.select import Selection
from earmark.pipeline.stages.split import TEST, TRAIN, Split
from earmark.pipeline.stages.train import Importances
from earmark.settings import Settings

LIBRARIES = ("av", "hmmlearn", "librosa", "numba", "numpy", "scikit-learn", "scipy")


def out_of_fold(
    corpus: Corpus,
    selection: Selection,
    split: Split,
    by_fold: Sequence[Mapping[str, NDArray[Any]]],
    settings: Settings,
    *,
    importances: Mapping[str, Importances] = {},
    skipped: Sequence[Skipped] = (),
    notes: Sequence[str] = (),
) -> Experiment:
    """`by_fold` is what `score_fold` returned for each trial.

    `skipped` and `notes` are added to the selection's. Songs that are not on a playlist count as its negatives.
    """
    scored = split.folds == TEST if split.is_fixed else np.ones(len(selection.rows), dtype=bool)
    rows, all_labels = selection.rows[scored], corpus.scored_labels()
    labels, place = all_labels.rows(rows), np.cumsum(scored) - 1
    folds = [np.zeros(len(rows), dtype=np.intp) if split.is_fixed else each for each in split.repeats]

    def load(system: str, repeat: int) -> Predictions:
        found, count = Predictions.none(labels.tags, len(rows)), split.trial_count // len(folds)
        for number in range(repeat * count, (repeat + 1) * count):
            held, stored = place[split.trial(number).test], by_fold[number]
            found.scores[held], found.decisions[held] = stored[f"{system}/scores"], stored[f"{system}/decisions"]
        return found

    def load_given(system: str) -> Predictions:
        """They keep their precision, as rounding would tie them."""
        values: Any = np.where(labels.truth == UNKNOWN, 0, corpus.scores[system][rows])
        return Predictions(labels.tags, values, decide(values, np.full(len(labels.tags), np.nan, np.float32), labels))

    systems = []
    for system in selection.systems:
        options, changed = json.loads(by_fold[0][f"{system.name}/options"].item())
        first, *reruns = (partial(load, system.name, repeat) for repeat in range(len(folds)))
        result = SystemResult(system.name, selection.coverage[system.name], first, importances.get(system.name), reruns)
        systems.append(
            replace(result, features=system.features, learner=system.learner, options=options, changed=tuple(changed))
        )
    for name, file in settings.scores.items():
        given = partial(load_given, name)
        systems.append(SystemResult(name, 1.0, given, reruns=[given] * len(folds[1:]), scores_file=file.name))

    duplicates: dict[int, list[str]] = {}
    for index in np.flatnonzero(np.bincount(selection.copies)[selection.copies] > 1):
        duplicates.setdefault(selection.copies[index], []).append(corpus.songs[selection.rows[index]].id)
    return Experiment(
        songs=[corpus.songs[row] for row in rows],
        labels=labels,
        folds=folds[0],
        reruns=folds[1:],
        fold_names=[split.names[TEST]] if split.is_fixed else split.names,
        groups=selection.groups[scored],
        training=all_labels.rows(selection.rows[split.folds == TRAIN]) if split.is_fixed else None,
        excerpt_starts=selection.starts[scored],
        systems=systems,
        skipped=[*selection.skipped, *skipped, *corpus.skipped],
        duplicates=list(duplicates.values()),
        answered=_answered(corpus)[rows],
        notes=[*corpus.notes, *notes, *selection.notes, *split.notes],
        settings=settings.model_dump(mode="json"),
        versions={"earmark": earmark.__version__, "python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
    )


def _answered(corpus: Corpus) -> Mask:
    answered = np.zeros(corpus.labels.truth.shape, dtype=bool)
    cells = corpus.answered.cells if corpus.answered else {}
    for column, tag in enumerate(corpus.labels.tags):
        answered[list(cells.get(tag, ())), column] = True
    return answered
