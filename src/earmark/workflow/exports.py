"""The files in `results/features/`."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from earmark._util.arrays import Block
from earmark.labels.corpus import Corpus
from earmark.workflow.job import Job


def export_feature(job: Job, corpus: Corpus, name: str, block: Block, file: str | Path) -> None:
    """Write one feature of all songs: `id`, and a column for each dimension, null where it is missing."""
    arrays = [pa.array(column, mask=np.isnan(column)) for column in np.ascontiguousarray(block.matrix.T)]
    names = [f"{name}_id" if column == "id" else column for column in block.columns]  # `id` may be a social tag
    table = pa.table([pa.array([song.id for song in corpus.songs]), *arrays], ["id", *names])
    pq.write_table(table, job.output(file), use_dictionary=False)


def export_features(job: Job, corpus: Corpus, blocks: dict[str, Block]) -> None:
    """Write the features of a run, and delete those that the last run wrote and this one has not."""
    listed = job.results.intermediate / "exported.json"
    before = json.loads(listed.read_bytes()) if listed.exists() else []
    exported = []
    for name in dict.fromkeys([*blocks, *before]):
        file = job.results.path / "features" / f"{name}.parquet"
        if job.results.is_edited(file) or file.absolute() in job.settings.tables.values():
            job.say(f"{file} is not as earmark wrote it, so it is left as it is.")
        elif name in blocks:
            export_feature(job, corpus, name, blocks[name], file)
            exported.append(name)
        else:
            file.unlink(missing_ok=True)
    job.output(listed).write_text(json.dumps(exported))
