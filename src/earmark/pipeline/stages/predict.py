"""A model's predictions for the songs of a corpus."""

import numpy as np

from earmark._util.types import Indices
from earmark.corpus.cells import path_text
from earmark.corpus.songs import Corpus, Skipped
from earmark.learning.base import Blocks, Prediction, has_data
from earmark.learning.model import Model

BATCH_SONGS = 4096


def predict_songs(model: Model, corpus: Corpus, blocks: Blocks, rows: Indices) -> tuple[Prediction, list[Skipped]]:
    """Predict for some of the corpus's songs, and name those that give the model nothing to go by.

    The prediction has a row for every song of the corpus, of NaN scores where there is none.
    """
    shape = len(corpus.songs), len(model.labels.tags)
    scores, decisions = np.full(shape, np.nan, dtype=np.float32), np.zeros(shape, dtype=bool)
    known = np.zeros(len(rows), dtype=bool)
    for matrix in blocks.values():
        known |= has_data(matrix)[rows]
    for first in range(0, known.sum(), BATCH_SONGS):
        batch = rows[known][first : first + BATCH_SONGS]
        own = {name: matrix[batch] for name, matrix in blocks.items()}
        scores[batch], decisions[batch] = model.predict(own, len(batch))
    reason = "it has none of the features that the model uses"
    lost = (corpus.songs[row] for row in rows[~known])
    return Prediction(scores, decisions), [
        Skipped(song.id, path_text(song.path), "prediction", reason) for song in lost
    ]
