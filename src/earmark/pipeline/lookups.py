"""The job that asks the services for what songs lack. It alone uses the network."""

import itertools
import uuid
from dataclasses import asdict
from pathlib import Path

import numpy as np

from earmark._util.digests import stamp
from earmark._util.files import write_atomically
from earmark.corpus.songs import Song
from earmark.errors import Missing
from earmark.features import registry
from earmark.online.lookup import look_up
from earmark.pipeline.jobs import Job
from earmark.pipeline.plan import Plan, say
from earmark.service_settings import Services


def look_up_songs(job: Job) -> None:
    order = job.order
    cover = registry.from_json(order["cover"])
    done = itertools.count(1)

    def describe_cover(image: bytes) -> list[float]:
        value = cover.extract(image)
        if isinstance(value, Missing):
            raise value
        return np.asarray(value).tolist()

    answers = look_up(
        [Song(**song) for song in order["songs"]],
        {source: set(ids) for source, ids in order["wanted"].items()},
        Services(**order["services"]),
        Path(order["cache"], "lookups"),
        describe_cover=describe_cover,
        descriptor_version=cover.fingerprint,
        online=order["online"],
        progress=lambda: job.report_progress(next(done)),
    )
    for note in answers.notes:
        say(note)
    if any(answer.status == "failed" for by_id in answers.by_kind.values() for answer in by_id.values()):
        write_atomically(Plan(str(job.results)).retry_marker, uuid.uuid4().hex.encode())
    by_source = {
        source: {song: {**asdict(answer), "stamp": stamp(answer.file or "")} for song, answer in by_id.items()}
        for source, by_id in answers.by_kind.items()
    }
    job.finish({**by_source, "notes": answers.notes})
