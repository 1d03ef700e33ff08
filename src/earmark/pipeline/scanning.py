"""Reading the songs with their embedded tags, and the user's tables."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from earmark._util.code import PACKAGE, code_digest
from earmark._util.digests import digest, file_stat
from earmark._util.types import Floats, Indices
from earmark._util.workers import Workers, time_limit
from earmark.cache import Cache
from earmark.corpus.identity import Identify
from earmark.corpus.songs import Corpus, Song
from earmark.errors import Missing, UserError
from earmark.pipeline.stages.read import read_corpus
from earmark.settings import Settings
from earmark.tagfiles.embedded import Embedded, read_embedded

FILES_PER_WORKER = 64  # opening this many takes about as long as starting a worker


class Table(NamedTuple):
    """A (songs, columns) matrix with named columns, and NaN for what is missing."""

    matrix: Floats
    columns: list[str]


class ScannedFile(NamedTuple):
    """An audio file's tags, and its size and times from just before they were read."""

    stat: tuple[int, int, int]
    embedded: Embedded


def scan(
    settings: Settings, cache: Cache, workers: Workers, identify: Identify
) -> tuple[Corpus, dict[str, ScannedFile]]:
    """Return the corpus, which need not have labels, and its files by path. Only new or changed files are opened."""
    files: dict[str, ScannedFile] = {}

    def embedded(paths: list[str]) -> list[Embedded]:
        files.update(zip(paths, read_tags(paths, cache, workers, settings.decode_seconds), strict=True))
        return [files[path].embedded for path in paths]

    return read_corpus(settings, embedded, identify, needs_labels=False), files


def tags_of(songs: Iterable[Song], files: Mapping[str, ScannedFile]) -> list[Embedded]:
    """Return each song's embedded tags, which are empty for one without a file."""
    none = Embedded()
    return [files[song.path].embedded if song.path in files else none for song in songs]


def read_tags(paths: Sequence[str], cache: Cache, workers: Workers, seconds: int) -> list[ScannedFile]:
    """Return each file's embedded tags. A read that failed is not cached."""
    code = code_digest(PACKAGE / "tagfiles" / "embedded.py", ("earmark.tagfiles.",))
    stats = list(map(file_stat, paths))
    keys = [digest([code, path, stat]) for path, stat in zip(paths, stats, strict=True)]
    with cache.part("tags", "tags") as packs:
        tags = {key: Embedded(**json.loads(value)) for key, value in packs.get(keys).items()}
        new = [row for row, key in enumerate(keys) if key not in tags]
        outcomes = workers.map(partial(_read_within, seconds), [paths[row] for row in new], per_worker=FILES_PER_WORKER)
        if workers.progress:
            outcomes = workers.counted("Reading tags", outcomes, len(new))
        else:
            outcomes = tqdm(outcomes, "Reading tags", len(new), leave=False, unit="song", disable=None, delay=1)
        for index, outcome in outcomes:
            key = keys[new[index]]
            tags[key] = Embedded(problem=str(outcome)) if isinstance(outcome, Missing) else outcome
            if tags[key].problem:
                cache.failed = True
            else:
                packs.put(key, json.dumps(asdict(tags[key])).encode())
    return [ScannedFile(stat, tags[key]) for stat, key in zip(stats, keys, strict=True)]


def _read_within(seconds: int, path: str) -> Embedded:
    with time_limit(seconds):
        return read_embedded(path)


def read_tables(settings: Settings, corpus: Corpus) -> dict[str, Table]:
    """Return each of the user's `tables` with a row for each song. Ids that name no song get a note in the corpus."""
    tables = {}
    for name, file in settings.tables.items():
        from earmark.tables.features import read_song_features  # here and below, as it loads pyarrow

        columns, matrix, notes = read_song_features(file, corpus.songs)
        tables[name] = Table(matrix, columns)
        corpus.notes.extend(notes)
    return tables


def read_social(settings: Settings, corpus: Corpus) -> dict[str, dict[str, float]]:
    """Return the relevance of each song's social tags, by the song's id."""
    if not settings.social_tags:
        return {}
    from earmark.tables.features import read_social_tags

    by_id = read_social_tags(settings.social_tags)
    rows = _match(settings.social_tags, list(by_id), corpus)
    return {corpus.songs[row].id: tags for row, tags in zip(rows, by_id.values(), strict=True) if row >= 0}


def _match(file: Path, ids: list[str], corpus: Corpus) -> Indices:
    """Return the song that each id names, or -1."""
    row_of = {song.id: row for row, song in enumerate(corpus.songs)}
    rows = np.array([row_of.get(name, -1) for name in ids], dtype=np.intp)
    if (rows < 0).all():
        example = f"Its first is {ids[0]!r}" if ids else "It has no rows"
        first = corpus.songs[0].id
        raise UserError(f"{file}: none of its ids names a song. {example}, and the first song's is {first!r}.")
    if unknown := int((rows < 0).sum()):
        example = ids[np.argmin(rows)]
        corpus.notes.append(f"{file.name}: {unknown} ids name no song and are ignored, such as {example!r}.")
    return rows
