"""Users' tables of numbers: their own features and embeddings, and social tags."""

from pathlib import Path

import numpy as np

from earmark._util.arrays import Block
from earmark._util.text import folded, name_key
from earmark._util.types import Floats, Indices
from earmark.corpus.cells import path_text
from earmark.corpus.listing import cell_id
from earmark.corpus.table import ID_COLUMNS, KEY_COLUMNS, Table, read_table
from earmark.corpus.table_formats import TableError, check_count
from earmark.labels.corpus import Corpus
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


def read_song_features(path: str | Path, corpus: Corpus) -> Block:
    """Return a feature table with a row for each song, which is NaN for one that it lacks. The corpus gains notes.

    The rows are put in order in place, so memory is not doubled.
    """
    ids, names, matrix = read_feature_table(path)
    songs, rows = corpus.songs, _song_rows(Path(path), ids, corpus)
    check_count(Path(path), len(songs), len(names))
    sources = np.full(len(songs), -1)
    sources[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    if not np.array_equal(sources, np.arange(len(ids))):
        matrix.resize((max(len(ids), len(songs)), len(names)), refcheck=False)
        for start in range(0, len(names), 32):
            matrix[: len(songs), start : start + 32] = matrix[sources, start : start + 32]
        matrix.resize((len(songs), len(names)), refcheck=False)
        matrix[sources < 0] = np.nan
    if (lacking := np.flatnonzero(sources < 0)).size:
        name, example = path_text(Path(path).name), songs[lacking[0]].id
        corpus.notes.append(f"{lacking.size} of the {len(songs)} songs are not in {name}, such as {example!r}.")
    return Block(matrix, names, {})


def read_song_social_tags(path: Path, corpus: Corpus) -> dict[str, dict[str, float]]:
    """Return `read_social_tags` by the ids of the corpus, which gains notes."""
    by_id = read_social_tags(path)
    rows = _song_rows(path, list(by_id), corpus)
    return {corpus.songs[row].id: tags for row, tags in zip(rows, by_id.values(), strict=True) if row >= 0}


def _song_rows(path: Path, ids: list[str], corpus: Corpus) -> Indices:
    """Return the song that each id of a table names, or -1, and note what the user may not expect."""
    songs, rows, name = corpus.songs, corpus.finder.ids(ids), path_text(path.name)
    if (rows < 0).all():
        raise TableError(path, f"none of its ids is a song's. It has {ids[0]!r}; the songs have {songs[0].id!r}")
    first = int(np.argmax(rows >= 0))
    if ids[first] != (meant := songs[rows[first]].id):
        corpus.notes.append(f"The ids in {name} are taken as names of audio files: {ids[first]!r} is {meant!r}.")
    if (strays := np.flatnonzero(rows < 0)).size:
        corpus.notes.append(f"{strays.size} ids in {name} are not among the songs, such as {ids[strays[0]]!r}.")
    return rows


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
