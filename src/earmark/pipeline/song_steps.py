"""The per-song steps of one source, run for whatever the cache lacks."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from earmark._util.digests import digest, file_stat
from earmark._util.progress import LISTENING, counted
from earmark._util.workers import FILES_PER_WORKER, Workers
from earmark.cache.packs import Packs
from earmark.cache.pruning import FILE_KEY
from earmark.corpus.songs import Song
from earmark.errors import Failed, Missing
from earmark.features.base import Value
from earmark.features.reading import Reader, reader_versions
from earmark.features.registry import Feature
from earmark.pipeline.values import encode
from earmark.work import Work

SONGS_PER_WORKER = 12  # starting a worker costs as much as listening to about half as many


@dataclass
class SongItem:
    """A song on its way through extraction. Its content is in a file, unless it is `given`, with its `key`."""

    song: Song
    given: Any = None
    key: str = ""
    is_title: bool = False
    problem: str = ""
    blobs: dict[str, bytes] = field(default_factory=dict)


def run_steps(source: str, items: Sequence[SongItem], features: Iterable[Feature], work: Work, prefix: str) -> None:
    """Fill in each item's key, problem and values of the features. New cache packs are named by `prefix`."""
    reader = Reader(source, work.settings.excerpt, work.settings.decode_seconds)
    steps = {feature.step: feature for feature in features}
    with work.cache.part(source, prefix) as packs:
        _identify([item for item in items if item.song.file(reader.source)], reader, packs, work)
        _describe([item for item in items if item.key], steps, reader, packs, work)


def _identify(items: Sequence[SongItem], reader: Reader, packs: Packs, work: Work) -> None:
    """Set each item's content key. A file is opened for it only if its path or its stat is new."""
    reading = digest(reader_versions(reader.source), reader.span if reader.source == "audio" else None)
    files = [item.song.file(reader.source) for item in items]
    keys = [FILE_KEY + digest([reading, file, file_stat(file)]) for file in files]
    known = packs.get(keys)
    new = {key: index for index, key in enumerate(keys) if key not in known}
    indices, problems = list(new.values()), {}
    outcomes = work.workers.map(reader.key, [items[index].song for index in indices], per_worker=FILES_PER_WORKER)
    for done, content_key in counted(outcomes, len(indices), f"Checking {reader.source}", work.progress):
        index = indices[done]
        if isinstance(content_key, Missing):
            problems[keys[index]] = str(content_key)
            # A file that is absent will be noticed by its stat when it is back.
            work.cache.failed |= isinstance(content_key, Failed) and any(file_stat(files[index]))
        else:
            known[keys[index]] = json.dumps([content_key, files[index]]).encode()
            packs.put(keys[index], known[keys[index]])
    for item, key in zip(items, keys, strict=True):
        item.key, item.problem = (json.loads(known[key])[0], "") if key in known else ("", problems[key])


def _describe(
    items: Sequence[SongItem], steps: Mapping[str, Feature], reader: Reader, packs: Packs, work: Work
) -> None:
    """Fill each item's blobs. Items with the same content are described once."""
    endings = {step: digest(reader_versions(reader.source), feature.key) for step, feature in steps.items()}
    for_titles = [step for step, feature in steps.items() if feature.takes_titles]
    wanted = [
        {step: f"{item.key}-{endings[step]}" for step in (for_titles if item.is_title else steps)} for item in items
    ]
    stored = packs.get(key for keys in wanted for key in keys.values())
    tasks = {}
    for item, keys in zip(items, wanted, strict=True):
        if lacking := [steps[step] for step, key in keys.items() if key not in stored]:
            tasks[item.key, item.is_title] = item, lacking

    stage = LISTENING if reader.source == "audio" else f"Describing {reader.source.replace('_', ' ')}"
    for item, values in counted(_run(list(tasks.values()), reader, work.workers), len(tasks), stage, work.progress):
        work.cache.computed[f"read {reader.source}"] += 1
        for step, value in values.items():
            stored[key := f"{item.key}-{endings[step]}"] = encode(value)
            if isinstance(value, Failed):
                work.cache.failed = True
            else:
                packs.put(key, stored[key])
                work.cache.computed[f"extract {step}"] += 1
    for item, keys in zip(items, wanted, strict=True):
        item.blobs = {step: stored[key] for step, key in keys.items()}


Task = tuple[SongItem, list[Feature]]
Values = dict[str, Value | Missing]


def _run(
    tasks: list[Task], reader: Reader, workers: Workers, *, singly: bool = False
) -> Iterator[tuple[SongItem, Values]]:
    """Hand out songs in batches as large as any feature takes. Those of a batch that crashed get a try each."""
    size = 1 if singly else max((feature.batch_songs for _, features in tasks for feature in features), default=1)
    batches = [tasks[first : first + size] for first in range(0, len(tasks), size)]
    crashed = []
    for index, values in workers.map(
        partial(_describe_batch, reader), batches, per_worker=-(-SONGS_PER_WORKER // size)
    ):
        if not isinstance(values, Missing):
            yield from zip((item for item, _ in batches[index]), values, strict=True)
        elif size > 1:
            crashed += batches[index]
        else:
            [(item, features)] = batches[index]
            yield item, {feature.step: values for feature in features}
    if crashed:
        yield from _run(crashed, reader, workers, singly=True)


def _describe_batch(reader: Reader, batch: list[Task]) -> list[Values]:
    """In a worker: read each song once, and run each step on the songs that lack it."""
    values: list[Values] = [{} for _ in batch]
    takers: dict[str, tuple[Feature, dict[int, Any]]] = {}
    for index, (item, features) in enumerate(batch):
        try:
            content = reader.read(item.song) if item.given is None else item.given
        except Missing as missing:
            values[index] = {feature.step: missing for feature in features}
            continue
        for feature in features:
            takers.setdefault(feature.step, (feature, {}))[1][index] = content
    for step, (feature, contents) in takers.items():
        for index, value in zip(contents, feature.extract(list(contents.values())), strict=True):
            values[index][step] = value
    return values
