"""Another system's predictions, from a table of `id, category, tag, score`."""

from collections import Counter
from pathlib import Path

import numpy as np

from earmark._util.text import folded, name_key, spelling_key
from earmark._util.types import Doubles, Indices, Mask
from earmark.corpus.table import KEY_COLUMNS, Table, read_table
from earmark.corpus.tags import UNKNOWN, Tag
from earmark.errors import nearest
from earmark.labels.corpus import Corpus
from earmark.tables.columns import Texts, read_columns
from earmark.tables.features import song_ids


def scored_cells(corpus: Corpus) -> Mask:
    """Return the (songs, tags) that an evaluation judges: those with a known label, and only test songs of a split."""
    splits = np.array([song.split for song in corpus.songs])
    mask: Mask = (corpus.scored_labels().truth != UNKNOWN) & ((splits == "test") | (splits == "").all())[:, None]
    return mask


def read_scores(path: str | Path, corpus: Corpus, *, system: str = "") -> Doubles:
    """Return a (songs, tags) matrix in the order of the corpus, with NaN where the table has no score.

    Each of `scored_cells` must have one. Rows of other songs and tags are passed over. Of a table that holds
    several systems, as earmark's own `scores.parquet` does, the one named `system` is read.
    """
    table = read_table(path, key_columns=KEY_COLUMNS, head=True)
    found = {"id": table.column(*KEY_COLUMNS), "tag": table.column("tag")}
    found |= {name: column for name in ("category", "system") if (column := table.find(name)) is not None}
    columns = read_columns(table, list(found.values()), [table.column("score", "probability")], np.float64)
    if len(columns.names) != 1:
        raise table.error("the score column holds lists; give a row for each song and tag")
    texts = dict(zip(found, columns.texts, strict=True))
    ids = song_ids(table, columns)
    songs = _song_rows(ids, corpus)[texts["id"].codes]
    tags = _tag_columns(texts["tag"], texts.get("category"), corpus.labels.tags)
    used = np.flatnonzero((songs >= 0) & (tags >= 0) & _of_system(table, texts.get("system"), system))

    scores = np.full(corpus.labels.truth.shape, np.nan)
    width = len(corpus.labels.tags)
    cells = songs[used] * width + tags[used]
    for cell in np.flatnonzero(np.bincount(cells) > 1)[:1]:
        first, second = columns.rows[used[cells == cell][:2]]
        song, tag = corpus.songs[cell // width], corpus.labels.tags[cell % width]
        raise table.error(f"a second score of {tag.name!r} for {song.id!r}: row {first} has one too", second)
    scores.flat[cells] = columns.matrix[used, 0]

    needed = scored_cells(corpus)
    if (lacking := needed & np.isnan(scores)).any():
        raise table.error(_what_is_lacking(lacking, needed, corpus, ids, texts["tag"].values))
    return scores


def _song_rows(ids: list[str], corpus: Corpus) -> Indices:
    """An id that two tables of a split share has its part in front, but another system knows it without."""
    prefixed = {song.id for song in corpus.songs if song.split == "test" and song.id.startswith("test/")}
    return corpus.finder.ids([f"test/{id_}" if f"test/{id_}" in prefixed else id_ for id_ in ids])


def _tag_columns(names: Texts, categories: Texts | None, tags: list[Tag]) -> Indices:
    """Return each row's column, or -1. Without a category that the corpus has, a tag's name must be its alone."""
    ours = {name_key(tag.category) for tag in tags}
    keys = [
        {(category, key(tag.name)) for category in (name_key(tag.category), "") for key in (folded, spelling_key)}
        | {("", folded(f"{tag.category}---{tag.name}"))}
        for tag in tags
    ]
    owners = Counter(key for own in keys for key in own)
    column_of = {key: column for column, own in enumerate(keys) for key in own if owners[key] == 1}
    column_of |= {(name_key(tag.category), folded(tag.name)): column for column, tag in enumerate(tags)}
    theirs = [name_key(name) for name in categories.values] if categories else [""]
    renamed = not ours & set(theirs)
    pairs = names.codes + (categories.codes.astype(np.intp) * len(names.values) if categories else 0)
    distinct, pair_of = np.unique(pairs, return_inverse=True)
    columns = []
    for pair in distinct.tolist():
        category, name = "" if renamed else theirs[pair // len(names.values)], names.values[pair % len(names.values)]
        columns.append(column_of.get((category, folded(name)), column_of.get((category, spelling_key(name)), -1)))
    return np.array(columns, dtype=np.intp)[pair_of]


def _of_system(table: Table, systems: Texts | None, name: str) -> Mask | bool:
    if systems is None or len(systems.values) == 1:
        return True
    if name not in systems.values:
        raise table.error(
            f"it holds several systems; under `scores`, name it as one of {', '.join(systems.values[:20])}"
        )
    mask: Mask = systems.codes == systems.values.index(name)
    return mask


def _what_is_lacking(lacking: Mask, needed: Mask, corpus: Corpus, ids: list[str], names: list[str]) -> str:
    songs = np.flatnonzero(lacking.any(axis=1) & (lacking == needed).all(axis=1))
    tags = np.flatnonzero(lacking.any(axis=0) & (lacking == needed).all(axis=0))
    if songs.size:
        song, tag = corpus.songs[songs[0]], corpus.labels.tags[np.argmax(lacking[songs[0]])]
        return (
            f"no scores for {songs.size} of the {needed.any(axis=1).sum()} songs to be scored, such as {song.id!r} "
            f"with the tag {tag.name!r}. Its first id and tag are {ids[0]!r} and {names[0]!r}"
        )
    if tags.size:
        tag = corpus.labels.tags[tags[0]]
        hint = "" if tag.name in names else nearest(tag.name, names[:1000])
        return (
            f"no scores for {tags.size} of the {len(corpus.labels.tags)} tags, such as {tag.name!r} of "
            f"{tag.category!r}.{hint} To compare on fewer tags, set `only_tags`"
        )
    row, column = np.argwhere(lacking)[0]
    example = f"{corpus.labels.tags[column].name!r} for {corpus.songs[row].id!r}"
    return f"{lacking.sum()} scores are missing, such as that of {example}. Every tag needs one for every song"
