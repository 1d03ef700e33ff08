"""From the settings to a corpus."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from earmark._util.text import name_key
from earmark.corpus import cal500
from earmark.corpus.answers import stored_edits
from earmark.corpus.cells import path_text
from earmark.corpus.fields import Fields, UnknownField
from earmark.corpus.folder import complete
from earmark.corpus.groups import song_groups
from earmark.corpus.inventory import Inventory, list_songs
from earmark.corpus.labels import NOT_SHARED, Category, choose_tags, unlearned_songs, why_no_tags
from earmark.corpus.playlists import playlist_files
from earmark.corpus.song_table import SongTable
from earmark.corpus.songs import UNKNOWN, Corpus, Labels, Skipped, Song
from earmark.corpus.splits import describe_split
from earmark.corpus.teaching import Answer, Teacher
from earmark.errors import UserError, nearest
from earmark.metadata.embedded import Embedded, read_all_embedded
from earmark.settings import Settings

ReadEmbedded = Callable[[list[str]], list[Embedded]]


class NoLabels(UserError):
    """Nothing can be learned, though the settings and the files are sound."""


def read_corpus(
    settings: Settings,
    embedded: ReadEmbedded = read_all_embedded,
    *,
    needs_labels: bool = True,
    answers: Iterable[Answer] | Callable[[list[Song]], Iterable[Answer]] = (),
) -> Corpus:
    """Read the songs that `settings.songs` names, with their labels.

    `embedded` is called once, with every audio file that exists. Songs without labels or without audio are kept.
    Unless it `needs_labels`, a corpus from which nothing can be learned has no tags, and says why in `no_labels`.
    Each of `answers` is (audio path, category, tag, yes), and decides that one cell; it may start a new tag.
    They may come from a function of the songs.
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
    fields = Fields(found.source, songs, tags, table, found.notes, settings.aliases, settings.genre_folders)
    if any(song.split for song in songs):
        fields.notes.append(describe_split([song.split for song in songs]))
    songs = [song if id_ == song.id else replace(song, id=id_) for song, id_ in zip(songs, _ids(songs), strict=True)]
    said = answers(songs) if callable(answers) else answers
    teacher = Teacher(songs, playlist_files(settings.playlists), said, stored_edits(settings.answers))
    settings, left_out = _with_conventions(settings, found), list[Skipped]()
    try:
        labels, unlearned = _labels(settings, fields, found, teacher, left_out)
        groups, no_labels = song_groups(fields, labels, settings.group_by), ""
    except NoLabels as error:
        if needs_labels:
            raise
        labels, unlearned = Labels([], np.zeros((len(songs), 0), dtype=np.int8)), {}
        groups, no_labels = [""] * len(songs), str(error)
    songs = [replace(song, group=group) for song, group in zip(songs, groups, strict=True)]
    unread = [
        Skipped(song.id, path_text(song.path), "tags", own.problem)
        for song, own in zip(songs, tags, strict=True)
        if own.problem
    ]
    skipped = found.skipped + unread + left_out
    answered = teacher.answered(labels, settings.empty_means)
    return Corpus(songs, labels, skipped, fields.notes, no_labels=no_labels, unlearned=unlearned, answered=answered)


def _with_conventions(settings: Settings, found: Inventory) -> Settings:
    """Fill in what the user left unset from a benchmark's conventions."""
    has_labels = settings.tags is not None or bool(settings.classes)
    is_given = {
        "tags": has_labels,
        "classes": has_labels,
        "only_tags": settings.only_tags is not None,
        "empty_means": "empty_means" in settings.model_fields_set,
    }
    update = {key: value for key, value in found.defaults.items() if not is_given[key]}
    if found.native and settings.only_tags:
        update["only_tags"] = [cal500.tag_name(name) for name in settings.only_tags]
    return settings.model_copy(update=update)


def _labels(
    settings: Settings, fields: Fields, found: Inventory, teacher: Teacher, left_out: list[Skipped]
) -> tuple[Labels, dict[str, list[int]]]:
    """Return the labels and `Corpus.unlearned`. Playlist entries and tags that go unused are added to `left_out`."""
    why_none = "tags and classes are both empty, so there is nothing to learn"
    try:
        own = _categories(settings, fields, found.native)
    except UnknownField as error:
        if settings.tags or settings.classes:
            raise
        own, why_none = [], str(error)  # Playlists and answers need no genres beside them.
    categories, not_found, notes = teacher.teach(own)
    fields.notes += notes
    left_out += not_found
    if not categories:
        raise NoLabels(why_none)
    splits = np.array([song.split for song in fields.songs])
    labels, rare = choose_tags(categories, settings, splits, is_cross_corpus=found.is_cross_corpus)
    left_out += rare
    if not labels.tags:
        advice = why_no_tags(categories, rare, settings.min_songs, has_split=bool((splits != "").any()))
        raise NoLabels(" ".join([f"{path_text(fields.source)}: no tag can be learned.", advice, *notes]))
    if unshared := sum(row.reason.endswith(NOT_SHARED) for row in rare):
        fields.notes.append(f"The tables share {len(labels.tags)} tags; {unshared} more are {NOT_SHARED}.")
    if fields.table:
        _check_parts(fields.table, own, labels)
    return labels, unlearned_songs(categories, labels)


def _categories(settings: Settings, fields: Fields, native: list[Category] | None) -> list[Category]:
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


def _check_parts(table: SongTable, own: list[Category], labels: Labels) -> None:
    """Refuse a table that labels a song but leaves its fold or split empty."""
    labelled = (labels.truth != UNKNOWN).any(axis=1) & np.any([category.known for category in own], axis=0)
    for name in ("fold", "split"):
        has_one = np.array([bool(getattr(song, name)) for song in table.songs])
        lacking = np.flatnonzero(labelled & ~has_one)
        if has_one.any() and lacking.size:
            cause = f"the song has labels but no {name} ({lacking.size} such in all). Fill that column, or remove it"
            raise table.song_error(cause, lacking[0])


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
