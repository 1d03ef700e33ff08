"""The optional job that retrains the instrument classifiers on a user's own solo recordings."""

import json
from pathlib import Path

from earmark._util.files import write_atomically
from earmark.features.audio.instruments.solo_training import train
from earmark.pipeline.jobs import Job
from earmark.pipeline.plan import say


def train_instruments(job: Job) -> None:
    summary = train(Path(job.order["table"]), job.output)
    job.computed["fit instruments"] += 1
    write_atomically(job.results / "instruments.json", json.dumps(summary, indent=1).encode())
    if summary["balanced_accuracy"] is not None:
        say(f"instruments: balanced accuracy {summary['balanced_accuracy']:.2f}, leaving one source out")
