"""From the scores of all folds to what the evaluation is given."""

import platform
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

import earmark
from earmark._util.types import Floats, Mask
from earmark.corpus.songs import Corpus, Skipped
from earmark.evaluation.experiment import Experiment, SystemResult
from earmark.experiment.selection import Selection
from earmark.experiment.splitting import Split
from earmark.experiment.training import Importances
from earmark.settings import Settings

LIBRARIES = ("av", "hmmlearn", "librosa", "numba", "numpy", "scikit-learn", "scipy")


def gather(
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
    """`by_fold` is what `score_fold` returned for each fold. `skipped` and `notes` are added to the selection's."""
    songs, labels = [corpus.songs[row] for row in selection.rows], corpus.labels.rows(selection.rows)

    def load(system: str) -> tuple[Floats, Mask]:
        scores, decisions = np.empty(labels.truth.shape, np.float32), np.empty(labels.truth.shape, bool)
        for fold, stored in enumerate(by_fold):
            if (held := split.folds == fold).any():
                scores[held], decisions[held] = stored[f"{system}/scores"], stored[f"{system}/decisions"]
        return scores, decisions

    duplicates: dict[int, list[str]] = {}
    for index in np.flatnonzero(np.bincount(selection.copies)[selection.copies] > 1):
        duplicates.setdefault(selection.copies[index], []).append(songs[index].id)
    return Experiment(
        songs=songs,
        labels=labels,
        folds=split.folds,
        fold_names=split.names,
        groups=selection.groups,
        excerpt_starts=selection.starts,
        systems=[
            SystemResult(name, coverage, partial(load, name), importances.get(name))
            for name, coverage in selection.coverage.items()
        ],
        skipped=[*selection.skipped, *skipped, *corpus.skipped],
        duplicates=list(duplicates.values()),
        notes=[*corpus.notes, *notes, *selection.notes, *split.notes],
        settings=settings.model_dump(mode="json"),
        versions={"earmark": earmark.__version__, "python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
    )
