"""The job of one shard: the per-song steps of one source, for what the cache lacks."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from earmark._util.digests import digest
from earmark._util.workers import isolated_map
from earmark.corpus.songs import Song
from earmark.errors import Failed, Missing
from earmark.features import registry
from earmark.features.base import Value
from earmark.features.describe import Reader, describe
from earmark.features.registry import Feature
from earmark.fingerprints import code_fingerprint, module_file
from earmark.pipeline.cache import Cache
from earmark.pipeline.jobs import Job
from earmark.pipeline.values import Row, encode, write_shard


@dataclass
class Item:
    """A song on its way through the job. Its content is in a file, unless it is `given`."""

    song: Song
    stamp: object
    given: Any = None
    is_title: bool = False
    key: str = ""
    problem: str = ""
    blobs: dict[str, bytes] = field(default_factory=dict)


def extract(job: Job) -> None:
    order = job.order
    reader = Reader(order["source"], tuple(order["excerpt"]), order["decode_seconds"])
    features = [registry.from_json(spec) for spec in order["features"]]
    items = [Item(Song(**song), stamp, given) for song, stamp, given in order["songs"]]
    answers = json.loads(Path(order["lookup"]).read_bytes())[reader.source] if order["lookup"] else {}
    for item in items:
        if not reader.file(item.song) and item.given is None:
            _fill_in(item, reader.source, answers.get(item.song.id, {}))

    with job.cache(reader.source, job.name) as cache:
        _identify(items, reader, cache)
        _describe([item for item in items if item.key], reader, features, cache, job)
    rows = [Row(item.song.id, item.key, item.problem, item.is_title, item.blobs) for item in items]
    write_shard(job.output, rows, [feature.step for feature in features])


def _fill_in(item: Item, source: str, answer: dict[str, Any]) -> None:
    """Give a song that lacks the source what a look-up found, or else its title for lyrics."""
    if answer.get("status") == "failed":
        item.problem = f"the look-up failed: {answer['reason']}"
    elif answer.get("file"):
        item.song, item.stamp = replace(item.song, **{source: answer["file"]}), answer["stamp"]
    elif answer.get("descriptors"):
        item.blobs["cover"] = encode(np.array(answer["descriptors"], dtype=np.float32))
    elif answer.get("tags"):
        item.given = answer["tags"]
    elif source == "lyrics" and item.song.title:
        item.given, item.is_title = item.song.title, True


def _reading(reader: Reader) -> str:
    module = "earmark.audio.decode" if reader.source == "audio" else "earmark.corpus.content"
    return digest(code_fingerprint(module_file(module)), reader.span if reader.source == "audio" else None)


def _identify(items: Sequence[Item], reader: Reader, cache: Cache) -> None:
    """Set each item's content key. A file is opened for it only if its path or stamp is new."""
    reading = _reading(reader)
    in_files = [(item, digest(reading, file, item.stamp)) for item in items if (file := reader.file(item.song))]
    known = cache.get(place for _, place in in_files)
    new = [(item, place) for item, place in in_files if place not in known]
    for index, key in isolated_map(reader.key, [item.song for item, _ in new]):
        item, place = new[index]
        if isinstance(key, Missing):
            item.problem = str(key)
        else:
            known[place] = key.encode()
            cache.put(place, known[place])
    for item, place in in_files:
        item.key = known.get(place, b"").decode()
    for item in items:
        if item.given is not None:
            item.key = digest(item.given)


def _describe(items: Sequence[Item], reader: Reader, features: Sequence[Feature], cache: Cache, job: Job) -> None:
    reading = _reading(reader)
    keys = [
        {f.step: digest(reading, item.key, f.fingerprint) for f in features if f.takes_titles or not item.is_title}
        for item in items
    ]
    stored = cache.get(key for by_step in keys for key in by_step.values())
    tasks = []
    for item, by_step in zip(items, keys, strict=True):
        item.blobs = {step: stored[key] for step, key in by_step.items() if key in stored}
        if lacking := {step: key for step, key in by_step.items() if key not in stored}:
            tasks.append((item, lacking))

    def work(task: tuple[Item, dict[str, str]]) -> dict[str, Value | Missing]:
        item, lacking = task
        content = reader.read(item.song) if item.given is None else item.given
        return describe(content, (feature for feature in features if feature.step in lacking))

    for done, (index, values) in enumerate(isolated_map(work, tasks), start=len(items) - len(tasks) + 1):
        item, lacking = tasks[index]
        job.computed[f"read {reader.source}"] += 1
        if isinstance(values, Missing):
            # Not cached: the cause may be the disk or the machine.
            values = dict.fromkeys(lacking, Failed(str(values)))
        for step, value in values.items():
            item.blobs[step] = encode(value)
            if not isinstance(value, Failed):
                cache.put(lacking[step], item.blobs[step])
                job.computed[f"extract {step}"] += 1
        job.report_progress(done)
