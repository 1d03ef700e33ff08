"""What the songs' audio files say of themselves. Only files that are new or changed are opened, in workers."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from earmark._util.code import PACKAGE, code_digest
from earmark._util.digests import digest, file_stat
from earmark._util.progress import counted
from earmark._util.workers import FILES_PER_WORKER, within
from earmark.corpus.folder import complete
from earmark.corpus.listing import Listings
from earmark.corpus.songs import Song
from earmark.errors import Missing
from earmark.tagfiles.embedded import Embedded, read_embedded
from earmark.work import Work


def with_tags(songs: Sequence[Song], listings: Listings, work: Work) -> list[Song]:
    """Return the songs with their embedded tags, and with the names, lyrics and covers that they lacked."""
    stats = _stats(songs)
    code = code_digest(PACKAGE / "tagfiles" / "embedded.py", ("earmark.tagfiles.",))
    tags = {}
    for path, found in _read(stats, _tags, code, "tags", "Reading tags", work).items():
        tags[path] = Embedded(problem=str(found)) if isinstance(found, Missing) else Embedded(**found)
        work.cache.failed |= isinstance(found, Missing)

    def completed(song: Song) -> Song:
        if song.path in stats:
            song = replace(song, embedded=tags[song.path], stat=stats[song.path])
        return complete(song, listings[song.path.rpartition(os.sep)[0] or os.sep])

    return [completed(song) if song.path else song for song in songs]


def with_fingerprints(songs: Sequence[Song], work: Work) -> list[Song]:
    """Return the songs with their fingerprints. Taking one costs some thirty times as much as reading the tags."""
    stats = _stats(song for song in songs if not song.fingerprint)
    found = _read(stats, _fingerprint, "", "fingerprints", "Identifying songs", work)
    return [replace(song, fingerprint=own) if isinstance(own := found.get(song.path), str) else song for song in songs]


def _stats(songs: Iterable[Song]) -> dict[str, tuple[int, int, int]]:
    """Return the stat of each file that exists."""
    return {song.path: stat for song in songs if song.path and any(stat := file_stat(song.path))}


def _read(
    stats: Mapping[str, object], read: Callable[[str], Any], code: str, prefix: str, stage: str, work: Work
) -> dict[str, Any]:
    """Return the JSON value that `read` gives for each path, or the `Missing` that it raised, which is not cached."""
    keys = {path: digest([prefix, code, path, stat]) for path, stat in stats.items()}
    with work.cache.part("tags", prefix, own_only=True) as packs:
        stored = packs.get(keys.values())
        found = {path: json.loads(stored[key]) for path, key in keys.items() if key in stored}
        new = [path for path in keys if path not in found]
        read = partial(within, work.settings.decode_seconds, read)
        outcomes = work.workers.map(read, new, per_worker=FILES_PER_WORKER)
        for index, outcome in counted(outcomes, len(new), stage, work.progress):
            found[new[index]] = outcome
            if not isinstance(outcome, Missing):
                packs.put(keys[new[index]], json.dumps(outcome).encode())
    return found


def _tags(path: str) -> dict[str, Any]:
    if (tags := read_embedded(path)).problem:
        raise Missing(tags.problem)
    return asdict(tags)


def _fingerprint(path: str) -> str:
    from earmark.audio.fingerprint import fingerprint

    if not (found := fingerprint(path)):
        raise Missing("it has no audio")
    return found
