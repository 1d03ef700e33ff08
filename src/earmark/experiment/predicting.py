"""The model's tags for the songs of its own corpus that lack labels."""

import numpy as np

from earmark._util.types import Indices
from earmark.corpus.cells import path_text
from earmark.corpus.songs import Corpus, Skipped
from earmark.learning.base import Blocks
from earmark.learning.fusion.experts import has_data
from earmark.learning.model import Model, TagRow, tag_rows

BATCH_SONGS = 4096


def predict_unlabelled(
    model: Model, corpus: Corpus, blocks: Blocks, usable: Indices
) -> tuple[list[TagRow], list[Skipped]]:
    """Return the tags of the `usable` songs in the categories that they lack, and the songs that give it nothing."""
    songs, unknown = corpus.songs, corpus.unlabelled()
    wanted = usable[unknown[usable].any(axis=1)]
    known = np.zeros(len(wanted), dtype=bool)
    for matrix in blocks.values():
        known |= has_data(matrix[wanted])
    rows: list[TagRow] = []
    for first in range(0, known.sum(), BATCH_SONGS):
        batch = wanted[known][first : first + BATCH_SONGS]
        prediction = model.predict({name: matrix[batch] for name, matrix in blocks.items()}, len(batch))
        paths = [path_text(songs[row].path or songs[row].id) for row in batch]
        rows += tag_rows(paths, model.labels, prediction, asked=unknown[batch])
    reason = "it has none of the features that the model uses"
    return rows, [Skipped(songs[row].id, path_text(songs[row].path), "prediction", reason) for row in wanted[~known]]
