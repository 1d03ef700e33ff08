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


def tag_rows(
    paths: Sequence[str],
    labels: Labels,
    prediction: Prediction,
    *,
    top: int | None = None,
    min_probability: float = 0,
    asked: Mask | None = None,
) -> Iterator[list[TagRow]]:
    """Yield each song's rows of `COLUMNS`, the likeliest first within a category. A song may have none.

    They are each category's `top` tags if that is given, and else those that apply, less any under `min_probability`.
    `asked` is (songs, tags), and leaves out the tags for which it is false.
    """
    categories = labels.categories
    candidates = ~np.isnan(prediction.scores) if top else prediction.decisions
    for path, scores, wanted in zip(
        paths, prediction.scores, candidates if asked is None else candidates & asked, strict=True
    ):
        rows = []
        for category, columns in categories.items() if wanted.any() else ():
            own = columns[wanted[columns]]
            for column in own[np.argsort(-scores[own], kind="stable")][:top]:
                if (probability := round(float(scores[column]), 6)) >= min_probability:
                    rows.append((path, category, labels.tags[column].name, probability))
        yield rows
