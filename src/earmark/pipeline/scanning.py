"""Reading the library and the user's tables, once per run, before any job."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from earmark._util import arrays
from earmark._util.digests import digest, stamp
from earmark._util.workers import available_cores, isolated_map, time_limit
from earmark.corpus.numbers import read_feature_table, read_social_tags
from earmark.corpus.songs import Song
from earmark.errors import Missing, UserError
from earmark.fingerprints import code_fingerprint, module_file
from earmark.metadata.embedded import Embedded, read_embedded
from earmark.pipeline.cache import Cache


def read_tags(paths: list[str], cache: Cache, seconds: int) -> list[Embedded]:
    """Return each file's embedded tags, opening only the files that are new or changed."""
    code = code_fingerprint(module_file("earmark.metadata.embedded"))
    keys = [digest(code, path, stamp(path)) for path in paths]
    stored = cache.get(keys)
    new = [row for row, key in enumerate(keys) if key not in stored]

    def read(row: int) -> bytes:
        with time_limit(seconds):
            return json.dumps(asdict(read_embedded(paths[row]))).encode()

    outcomes = isolated_map(read, new, processes=min(8, available_cores()))
    for index, outcome in tqdm(outcomes, "reading tags", len(new), leave=False, unit="song", disable=None, delay=1):
        if not isinstance(outcome, Missing):
            stored[keys[new[index]]] = outcome
            cache.put(keys[new[index]], outcome)
    return [Embedded(**json.loads(stored[key])) if key in stored else Embedded() for key in keys]


def feature_table(file: Path, songs: Sequence[Song], notes: list[str]) -> bytes:
    """Return a user's table, packed, with a row for each song."""
    ids, columns, values = read_feature_table(file)
    rows = _match(file, ids, songs, notes)
    matrix = np.full((len(songs), len(columns)), np.nan, dtype=np.float32)
    matrix[rows[rows >= 0]] = values[rows >= 0]
    return arrays.pack(columns, {"matrix": matrix})


def social_tags(file: Path, songs: Sequence[Song], notes: list[str]) -> dict[str, dict[str, float]]:
    by_id = read_social_tags(file)
    rows = _match(file, list(by_id), songs, notes)
    return {songs[row].id: tags for row, tags in zip(rows, by_id.values(), strict=True) if row >= 0}


def _match(file: Path, ids: list[str], songs: Sequence[Song], notes: list[str]) -> np.ndarray:
    """Return the song that each id names, or -1."""
    row_of = {song.id: row for row, song in enumerate(songs)}
    rows = np.array([row_of.get(name, -1) for name in ids], dtype=np.intp)
    if (rows < 0).all():
        example = f"Its first is {ids[0]!r}" if ids else "It has no rows"
        raise UserError(f"{file}: none of its ids names a song. {example}, and the first song's is {songs[0].id!r}.")
    if unknown := int((rows < 0).sum()):
        notes.append(f"{file.name}: {unknown} ids name no song and are ignored, such as {ids[np.argmin(rows)]!r}.")
    return rows
