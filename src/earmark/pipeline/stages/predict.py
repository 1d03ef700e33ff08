"""Stage 7: a model's predictions for the songs of its corpus."""

import numpy as np
from threadpoolctl import threadpool_limits

from earmark.corpus.cells import path_text
from earmark.corpus.songs import Skipped
from earmark.labels.corpus import Corpus
from earmark.labels.predictions import Predictions
from earmark.learning.base import has_data
from earmark.pipeline.stages.select import Selection
from earmark.pipeline.stages.train import Trained

BATCH_SONGS = 4096


def predict(trained: Trained, corpus: Corpus, selection: Selection) -> tuple[Predictions, list[Skipped]]:
    """Judge every usable song, and name those that lack a label and give the model nothing to go by."""
    predictions, rows = Predictions.none(corpus.labels.tags, len(corpus.songs)), selection.usable
    known = np.zeros(len(rows), dtype=bool)
    for matrix in trained.blocks.values():
        known |= has_data(matrix)[rows]
    with threadpool_limits(1):
        for first in range(0, known.sum(), BATCH_SONGS):
            batch = rows[known][first : first + BATCH_SONGS]
            own = {name: matrix[batch] for name, matrix in trained.blocks.items()}
            _, predictions.scores[batch], predictions.decisions[batch] = trained.model.predict(own, len(batch))
    lost = (corpus.songs[row] for row in rows[~known & corpus.standings.open(predictions.tags)[rows].any(axis=1)])
    reason = "it has none of the features that the model uses"
    return predictions, [Skipped(song.id, path_text(song.path), "prediction", reason) for song in lost]
