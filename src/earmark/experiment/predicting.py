"""From a model's predictions to rows of tags."""

from collections.abc import Iterator, Sequence

import numpy as np

from earmark._util.types import Indices, Mask
from earmark.corpus.cells import path_text
from earmark.corpus.songs import Corpus, Labels, Skipped
from earmark.learning.base import Blocks, Prediction, has_data
from earmark.learning.model import Model

BATCH_SONGS = 4096
COLUMNS = ("path", "category", "tag", "probability")
TagRow = tuple[str, str, str, float]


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


def tag_rows(
    paths: Sequence[str],
    labels: Labels,
    prediction: Prediction,
    *,
    top: int | None = None,
    asked: Mask | None = None,
) -> Iterator[TagRow]:
    """Yield rows of `COLUMNS`, the likeliest first within a category.

    They are each category's `top` tags if that is given, and else those over their threshold, or its likeliest if
    none is. `asked` is (songs, tags), and leaves out the tags for which it is false.
    """
    categories = labels.categories
    for song, path in enumerate(paths):
        scores, decisions = prediction.scores[song], prediction.decisions[song]
        for category, columns in categories.items():
            if len(wanted := columns if asked is None else columns[asked[song, columns]]):
                ranked = wanted[np.argsort(-scores[wanted], kind="stable")]
                chosen = ranked[:top] if top else ranked[decisions[ranked]]
                for column in chosen if len(chosen) else ranked[:1]:
                    yield path, category, labels.tags[column].name, round(float(scores[column]), 6)
