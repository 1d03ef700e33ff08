"""Stage 7: a model's predictions, for the songs that it was trained beside or for any others."""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from earmark._util.types import Floats, Indices
from earmark.corpus.cells import path_text
from earmark.corpus.songs import Skipped
from earmark.labels.corpus import Corpus
from earmark.labels.predictions import Predictions
from earmark.learning.base import has_data
from earmark.learning.model import Model
from earmark.pipeline.feature_set import FeatureSet

BATCH_SONGS = 4096


def predict(model: Model, data: FeatureSet, rows: Indices) -> Predictions:
    """Judge those of the songs in `rows` that give the model anything to go by."""
    predictions = Predictions.none(model.labels.tags, len(data.everyone))
    names = [name for name in model.columns if name in data.features or name in data.tables]
    with threadpool_limits(1):  # as in a job of the workflow, so that every front gives the same numbers
        for first in range(0, len(rows) if names else 0, BATCH_SONGS):
            batch = rows[first : first + BATCH_SONGS]
            blocks = {name: _block(model, data, name, batch) for name in names}
            known = np.logical_or.reduce([has_data(block) for block in blocks.values()])
            _, scores, decisions = model.predict(blocks, len(batch)).rows(np.flatnonzero(known))
            predictions.scores[batch[known]], predictions.decisions[batch[known]] = scores, decisions
    return predictions


def unpredicted(predictions: Predictions, corpus: Corpus, rows: Indices) -> list[Skipped]:
    """Name those of the songs in `rows` that lack a label, and that could not be judged."""
    is_lost = (np.isnan(predictions.scores) & corpus.standings.open(predictions.tags))[rows].any(axis=1)
    songs, reason = (corpus.songs[row] for row in rows[is_lost]), "it has none of the features that the model uses"
    return [Skipped(song.id, path_text(song.path), "prediction", reason) for song in songs]


def _block(model: Model, data: FeatureSet, name: str, rows: Indices) -> Floats:
    """A fitted step is the one that the model holds."""
    if name in data.tables or not data.features[name].is_fitted:
        return data.block(name, rows).matrix
    step: Any = data.features[name].new_step(0)
    return data.values(name, rows).matrix(
        len(model.columns[name]), step.restore(model.part(f"steps/{name}/")).transform
    )
