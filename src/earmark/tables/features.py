"""Users' tables of numbers: their own features and embeddings, and social tags."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from earmark._util.text import folded, name_key
from earmark._util.types import Floats
from earmark.corpus.cells import path_text
from earmark.corpus.listing import cell_id
from earmark.corpus.matching import match_ids
from earmark.corpus.songs import Song
from earmark.corpus.table import ID_COLUMNS, KEY_COLUMNS, Table, read_table
from earmark.corpus.table_formats import TableError, check_count
from earmark.tables.columns import Columns, read_columns
from earmark.tables.embeddings import read_npy_folder, read_npz

# A nameless column is a row index; the others describe a song, and `fold` must never become a feature.
_NOT_FEATURES = {
    name_key(name) for name in ("", "title", "artist", "album", "artist_id", "album_id", "fold", "split", *KEY_COLUMNS)
}


def read_feature_table(path: str | Path) -> tuple[list[str], list[str], Floats]:
    """Return the ids, the names of the columns, and a (songs, columns) matrix with NaN where a cell is empty.

    `path` is a table, a folder of `<id>.npy` or an `.npz`. A column of nothing but words, such as remarks, is left
    out. A word among numbers is an error.
    """
    path = Path(path)
    if path.suffix.lower() == ".npy" and path.is_file():
        raise TableError(path, "one array has no ids; name a folder of <id>.npy, or an .npz of `ids` and a matrix")
    if path.is_dir() or (path.suffix.lower() == ".npz" and path.is_file()):
        ids, matrix = read_npy_folder(path.absolute()) if path.is_dir() else read_npz(path)
        _refuse_duplicates(path, ids, None)
        return ids, [str(column) for column in range(matrix.shape[1])], matrix
    table = read_table(path, key_columns=KEY_COLUMNS, head=True)
    numbers = [column for column, name in enumerate(table.header) if name_key(name) not in _NOT_FEATURES]
    if not numbers:
        raise table.error("there is no column of numbers beside the id")
    columns = read_columns(table, [table.column(*KEY_COLUMNS)], numbers)
    distinct = song_ids(table, columns)
    ids = [distinct[code] for code in columns.texts[0].codes.tolist()]
    _refuse_duplicates(path, ids, columns.rows.tolist())
    return ids, columns.names, columns.matrix


def read_song_features(path: str | Path, songs: Sequence[Song]) -> tuple[list[str], Floats, list[str]]:
    """Return the names of a feature table's columns, a matrix with a row for each of `songs`, and notes.

    A song that the table lacks has a row of NaN. The rows are put in order in place, so memory is not doubled.
    """
    ids, names, matrix = read_feature_table(path)
    rows = match_ids(ids, songs)
    if (rows < 0).all():
        raise TableError(Path(path), f"none of its ids is a song's. It has {ids[0]!r}; the songs have {songs[0].id!r}")
    check_count(Path(path), len(songs), len(names))
    sources = np.full(len(songs), -1)
    sources[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    if not np.array_equal(sources, np.arange(len(ids))):
        matrix.resize((max(len(ids), len(songs)), len(names)), refcheck=False)
        for start in range(0, len(names), 32):
            matrix[: len(songs), start : start + 32] = matrix[sources, start : start + 32]
        matrix.resize((len(songs), len(names)), refcheck=False)
        matrix[sources < 0] = np.nan
    notes, name = [], path_text(Path(path).name)
    first = int(np.argmax(rows >= 0))
    if ids[first] != songs[rows[first]].id:
        notes.append(
            f"The ids in {name} are taken as names of audio files: {ids[first]!r} is {songs[rows[first]].id!r}."
        )
    if (strays := np.flatnonzero(rows < 0)).size:
        notes.append(f"{strays.size} ids in {name} are not among the songs, such as {ids[strays[0]]!r}.")
    if (lacking := np.flatnonzero(sources < 0)).size:
        notes.append(f"{lacking.size} of the {len(songs)} songs are not in {name}, such as {songs[lacking[0]].id!r}.")
    return names, matrix, notes


def _refuse_duplicates(path: Path, ids: list[str], rows: list[int] | None) -> None:
    first: dict[str, int] = {}
    for index, song in enumerate(ids):
        if first.setdefault(song, index) != index:
            where = f": row {rows[first[song]]} has it too" if rows else ""
            raise TableError(path, f"duplicate id {song!r}{where}", rows[index] if rows else None)


def read_social_tags(path: str | Path) -> dict[str, dict[str, float]]:
    """Return the relevance of each song's tags, which are folded to lower case.

    Without a column for it, relevance is 1. A song whose only row has no tag is known to have none.
    """
    table = read_table(path, key_columns=KEY_COLUMNS, head=True)
    column = table.find("relevance", "weight", "count", "score")
    if column is None and len(list(filter(None, table.header))) > 2:
        column = table.column("relevance")
    texts = [table.column(*KEY_COLUMNS), table.column("tag", "tags")]
    columns = read_columns(table, texts, [] if column is None else [column], np.float64)
    ids, names = song_ids(table, columns), [folded(name) for name in columns.texts[1].values]
    relevances = np.ones(len(columns.rows)) if column is None else columns.matrix[:, 0]
    songs: dict[str, dict[str, float]] = {}
    codes = [text.codes.tolist() for text in columns.texts]
    for song, code, relevance, row in zip(*codes, relevances.tolist(), columns.rows.tolist(), strict=True):
        tags = songs.setdefault(ids[song], {})
        if tag := names[code]:
            if not relevance >= 0:
                raise table.error(f"the relevance of {tag!r} must be a number, 0 or more", row)
            tags[tag] = max(relevance, tags.get(tag, 0.0))
    return songs


def song_ids(table: Table, columns: Columns) -> list[str]:
    """Return the id for each of the distinct values in the first text column, formed as the songs table forms it."""
    values, codes = columns.texts[0]
    if "" in values:
        row = columns.rows[np.argmax(codes == values.index(""))]
        raise table.error(f"the {table.header[table.column(*KEY_COLUMNS)]} is empty", row)
    if table.find(*ID_COLUMNS) is not None:
        return values
    base = str(table.path.absolute().parent)
    return [cell_id(text, base) for text in values]
