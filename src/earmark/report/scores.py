"""The long tables of numbers: every out-of-fold score, and a feature's matrix."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from earmark._util.types import Floats
from earmark.corpus.songs import UNKNOWN
from earmark.evaluation.experiment import Experiment

ROW_GROUP = 1_000_000


def score_table(experiment: Experiment, fold_names: list[str]) -> pa.RecordBatchReader:
    """Return a row for each system and each known label, to be read a bounded number at a time."""
    ids = pa.array([song.id for song in experiment.songs])
    categories, tags = (pa.array(part) for part in zip(*experiment.labels.tags, strict=True))
    numbered = all(name.isdecimal() and len(name) < 10 and str(int(name)) == name for name in fold_names)
    folds = pa.array(list(map(int, fold_names)) if numbered else fold_names).take(experiment.folds)
    text = pa.string()
    schema = pa.schema(
        {"id": text, "fold": folds.type, "system": text, "category": text, "tag": text}
        | {"score": pa.float32(), "predicted": pa.bool_()}
    )
    step = max(1, ROW_GROUP // len(tags))

    def batches() -> Iterator[pa.RecordBatch]:
        for system in experiment.systems:
            scores, decisions = system.load()
            for first in range(0, len(ids), step):
                song, tag = np.nonzero(experiment.labels.truth[first : first + step] != UNKNOWN)
                song += first
                names = ids.take(song), folds.take(song), pa.repeat(system.name, len(song))
                values = categories.take(tag), tags.take(tag), scores[song, tag], decisions[song, tag]
                yield pa.record_batch([*names, *values], schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def feature_table(name: str, ids: Sequence[str], matrix: Floats, columns: Sequence[str]) -> pa.Table:
    """Return `id` and a column for each dimension, null where it is missing."""
    arrays = [pa.array(column, mask=np.isnan(column)) for column in np.ascontiguousarray(matrix.T)]
    names = [f"{name}_id" if column == "id" else column for column in columns]  # `id` may be a social tag
    return pa.table([pa.array(ids), *arrays], ["id", *names])
