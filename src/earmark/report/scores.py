"""The long table of every out-of-fold score."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pyarrow as pa

from earmark.corpus.tags import UNKNOWN
from earmark.evaluation.experiment import Experiment
from earmark.report.tables import fold_labels

ROW_GROUP = 1_000_000


def score_table(experiment: Experiment) -> pa.RecordBatchReader:
    """Return a row for each system, repeat and known label, to be read a bounded number at a time."""
    ids = pa.array([song.id for song in experiment.songs])
    categories, tags = (pa.array(part) for part in zip(*experiment.labels.tags, strict=True))
    folds = pa.array(fold_labels(experiment))
    text = pa.string()
    schema = pa.schema(
        {"id": text, "fold": folds.type, "system": text, "category": text, "tag": text}
        | {"score": pa.float32(), "predicted": pa.bool_()}
        | ({"repeat": pa.int64()} if experiment.reruns else {})
    )
    step = max(1, ROW_GROUP // len(tags))

    def batches() -> Iterator[pa.RecordBatch]:
        for system, (repeat, fold_of) in product(experiment.systems, enumerate(experiment.repeats)):
            (_, scores, decisions), undecided = system.loads[repeat](), ~system.decided(experiment.labels)
            for first in range(0, len(ids), step):
                song, tag = np.nonzero(experiment.labels.truth[first : first + step] != UNKNOWN)
                song += first
                names = ids.take(song), folds.take(fold_of[song]), pa.repeat(system.name, len(song))
                outputs = scores[song, tag].astype(np.float32), pa.array(decisions[song, tag], mask=undecided[tag])
                columns = [*names, categories.take(tag), tags.take(tag), *outputs, pa.repeat(repeat, len(song))]
                yield pa.record_batch(columns[: len(schema)], schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())
