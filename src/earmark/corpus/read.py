"""From the settings to a corpus."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from earmark._util.text import name_key
from earmark.corpus import cal500
from earmark.corpus.cells import path_text
from earmark.corpus.fields import Fields
from earmark.corpus.folder import complete
from earmark.corpus.groups import song_groups
from earmark.corpus.inventory import list_songs
from earmark.corpus.labels import Category, choose_tags, unlearned_songs
from earmark.corpus.song_table import SongTable
from earmark.corpus.songs import UNKNOWN, Corpus, Labels, Skipped, Song
from earmark.errors import UserError, nearest
from earmark.metadata.embedded import Embedded, read_all_embedded
from earmark.settings import Settings

ReadEmbedded = Callable[[list[str]], list[Embedded]]


def read_corpus(settings: Settings, embedded: ReadEmbedded = read_all_embedded, *, needs_labels: bool = True) -> Corpus:
    """Read the songs that `settings.songs` names, with their labels.

    `embedded` is called once, with every audio file that exists. Songs without labels or without audio are kept.
    Unless it `needs_labels`, a corpus from which nothing can be learned has no tags, and says why in `no_labels`.
    """
    found = list_songs(settings)
    table, listings = found.table, found.listings
    absent = table.absent if table else set()
    paths = list(dict.fromkeys(song.path for song in found.songs if song.path and song.path not in absent))
    tags_of = dict(zip(paths, embedded(paths), strict=True))
    tags = [tags_of.get(song.path) or Embedded() for song in found.songs]
    songs = [
        complete(song, own, listings[song.path.rpartition(os.sep)[0] or os.sep]) if song.path else song
        for song, own in zip(found.songs, tags, strict=True)
    ]
    fields = Fields(found.source, songs, tags, table, found.notes, settings.aliases)
    try:
        categories = _categories(settings, fields, found.native)
        labels, rare = _labels(settings, fields, categories, is_cal500=bool(found.native))
        unlearned = unlearned_songs(categories, labels)
        groups, no_labels = song_groups(fields, labels, settings.group_by), ""
    except UserError as error:
        if needs_labels:
            raise
        labels, rare, unlearned = Labels([], np.zeros((len(songs), 0), dtype=np.int8)), [], {}
        groups, no_labels = [""] * len(songs), str(error)
    songs = [replace(song, id=id_, group=group) for song, id_, group in zip(songs, _ids(songs), groups, strict=True)]
    unread = [
        Skipped(song.id, path_text(song.path), "tags", own.problem)
        for song, own in zip(songs, tags, strict=True)
        if own.problem
    ]
    named = (path for song in songs for path in (song.path, song.lyrics, song.cover) if path)
    watched: list[str | Path] = list(dict.fromkeys([*map(str, found.files), *listings, *named]))
    return Corpus(
        songs, labels, found.skipped + unread + rare, fields.notes, watched, no_labels=no_labels, unlearned=unlearned
    )


def _labels(
    settings: Settings, fields: Fields, categories: list[Category], *, is_cal500: bool
) -> tuple[Labels, list[Skipped]]:
    labels, rare = choose_tags(
        categories,
        min_songs=settings.min_songs,
        empty_means=settings.empty_means,
        only_tags=settings.only_tags and [cal500.tag_name(name) if is_cal500 else name for name in settings.only_tags],
        source=path_text(fields.source),
    )
    if fields.table:
        _check_folds(fields.table, labels)
    return labels, rare


def _categories(settings: Settings, fields: Fields, native: list[Category] | None) -> list[Category]:
    if settings.tags == [] and not settings.classes:
        raise UserError("tags and classes are both empty, so there is nothing to learn")
    if native is None:
        default = [] if settings.classes else ["genre"]
        return fields.categories(default if settings.tags is None else settings.tags, settings.classes)
    by_name = {name_key(category.name): category for category in native}
    names = [category.name for category in native]
    wanted = names if settings.tags is None and not settings.classes else settings.tags or []
    for name in wanted:
        if name_key(name) not in by_name:
            raise UserError(f"tags: CAL500 has no category {name!r}.{nearest(name, names)}")
    chosen = [fields.respelled(by_name[key]) for key in dict.fromkeys(map(name_key, wanted))]
    return chosen + fields.categories([], settings.classes)


def _check_folds(table: SongTable, labels: Labels) -> None:
    has_fold = np.array([bool(song.fold) for song in table.songs])
    lacking = np.flatnonzero(~has_fold & (labels.truth != UNKNOWN).any(axis=1))
    if has_fold.any() and lacking.size:
        cause = f"the song has labels but no fold ({lacking.size} such in all). Fill the fold column, or remove it"
        raise table.table.error(cause, table.row_of(lacking[0]))


def _ids(songs: list[Song]) -> list[str]:
    """Return unique ids: two files can have names that differ only in Unicode form."""
    ids: dict[str, None] = {}
    for song in songs:
        name, count = song.id, 1
        while name in ids:
            count += 1
            name = f"{song.id} ({count})"
        ids[name] = None
    return list(ids)
