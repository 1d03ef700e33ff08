"""The corpus between jobs."""

from dataclasses import replace
from typing import Any

from earmark.corpus.songs import NO_TAGS
from earmark.labels.albums import Albums
from earmark.labels.corpus import Corpus
from earmark.workflow.job import Job, load

PARTS = ("songs", "tables", "social", "scores")


def save_corpus(job: Job, whole: Corpus, outputs: Any) -> None:
    """Save the large parts on their own, so that a job loads only those that it needs.

    Only the part `songs` has the embedded tags. No job gets the `albums`, which only a write asks.
    """
    for part in PARTS:
        job.save(outputs[part], getattr(whole, part))
    songs = [replace(song, embedded=NO_TAGS) for song in whole.songs]
    job.save(outputs.corpus, replace(whole, songs=songs, albums=Albums([]), tables={}, social={}, scores={}))


def load_corpus(inputs: Any) -> Corpus:
    """From `corpus`, and any of `PARTS`."""
    return replace(load(inputs.corpus), **{part: load(inputs[part]) for part in PARTS if inputs.get(part)})
