"""From the settings to a corpus."""

import os
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from earmark._util.text import name_key
from earmark.corpus import cal500
from earmark.corpus.cells import path_text
from earmark.corpus.fields import Fields, UnknownField
from earmark.corpus.folder import complete
from earmark.corpus.groups import song_groups
from earmark.corpus.identity import Identify
from earmark.corpus.inventory import Inventory, list_songs
from earmark.corpus.playlists import playlist_files
from earmark.corpus.song_table import SongTable
from earmark.corpus.songs import Corpus, Skipped, Song
from earmark.corpus.splits import describe_split
from earmark.corpus.tags import UNKNOWN, Category, Labels
from earmark.errors import UserError, nearest
from earmark.labels.albums import Albums
from earmark.labels.answers import TagEdit
from earmark.labels.evidence import LABEL_FIELDS, Playlists, field_categories, read_marks
from earmark.labels.feedback import Feedback
from earmark.labels.standings import ANSWERED, Evidence, Standings
from earmark.labels.targets import answered, taught_categories
from earmark.labels.vocabulary import NOT_SHARED, choose_tags, why_no_tags
from earmark.settings import Settings
from earmark.tagfiles.embedded import Embedded

ReadEmbedded = Callable[[list[str]], list[Embedded]]


class NoLabels(UserError):
    """Nothing can be learned, though the settings and the files are sound."""


def read_corpus(settings: Settings, embedded: ReadEmbedded, identify: Identify, *, needs_labels: bool = True) -> Corpus:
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
    typed, marked = read_marks(tags, Albums(songs, tags, identify, str(found.source)))
    fields = Fields(found.source, songs, typed, table, found.notes, settings.aliases, settings.genre_folders)
    if any(song.split for song in songs):
        fields.notes.append(describe_split([song.split for song in songs]))
    songs = [song if id_ == song.id else replace(song, id=id_) for song, id_ in zip(songs, _ids(songs), strict=True)]
    settings = _with_conventions(settings, found)
    own, why_none = _own_categories(settings, fields, found.native)
    playlists = Playlists(playlist_files(settings.playlists), songs, identify, settings.answers)
    others = set(LABEL_FIELDS) - {name_key(category.name) for category in own}
    evidence = Evidence(
        songs=len(songs),
        learned=own,
        unlearned=field_categories(typed, sorted(others), settings.aliases),
        playlists=playlists.rows,
        marked=marked,
        aliases=settings.aliases,
        empty_is_negative=settings.empty_means == "negative",
    )
    standings = Feedback.read(settings).resolve(evidence, songs, identify)
    fields.notes += (notes := playlists.notes + _answer_notes(standings))
    left_out = list(playlists.skipped)
    try:
        if not (categories := taught_categories(standings)):
            raise NoLabels(why_none)
        labels = _labels(settings, fields, found, categories, left_out, notes)
        if table:
            _check_parts(table, own, labels)
        groups, no_labels = song_groups(fields, labels, settings.group_by), ""
    except NoLabels as error:
        if needs_labels:
            raise
        labels = Labels([], np.zeros((len(songs), 0), dtype=np.int8))
        groups, no_labels = [""] * len(songs), str(error)
    songs = [replace(song, group=group) for song, group in zip(songs, groups, strict=True)]
    unread = [
        Skipped(song.id, path_text(song.path), "tags", own.problem)
        for song, own in zip(songs, tags, strict=True)
        if own.problem
    ]
    skipped = found.skipped + unread + left_out
    if settings.drop_untagged:
        standings.evidence = replace(evidence, dropped=np.flatnonzero(~(labels.truth == 1).any(axis=1)).tolist())
    answers = answered(standings, labels, settings)
    return Corpus(songs, labels, skipped, fields.notes, no_labels, answers, standings, playlists.entries)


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


def _own_categories(settings: Settings, fields: Fields, native: list[Category] | None) -> tuple[list[Category], str]:
    """Return the categories that the settings name, and what to say if there are none."""
    try:
        return _categories(settings, fields, native), "tags and classes are both empty, so there is nothing to learn"
    except UnknownField as error:
        if settings.tags or settings.classes:
            raise
        return [], str(error)  # Playlists and answers need no genres beside them.


def _answer_notes(standings: Standings) -> list[str]:
    notes = []
    if standings.lost:
        notes.append(f"{standings.lost} answers are about files that are not among the songs, and are not used.")
    if used := sum(len(record.rows(*ANSWERED)) for record in standings.records.values()):
        notes.append(f"Answers to learn from: {used}. A model chose most of their songs, so they are never scored.")
    if edited := len(standings.names.edits):
        notes.append(f"Tags that {TagEdit.FILE} renames, merges or deletes: {edited}.")
    return notes


def _labels(
    settings: Settings,
    fields: Fields,
    found: Inventory,
    categories: list[Category],
    left_out: list[Skipped],
    notes: list[str],
) -> Labels:
    """Tags that go unused are added to `left_out`. The `notes` may explain why there are none."""
    splits = np.array([song.split for song in fields.songs])
    labels, rare = choose_tags(categories, settings, splits, is_cross_corpus=found.is_cross_corpus)
    left_out += rare
    if not labels.tags:
        advice = why_no_tags(categories, rare, settings.min_songs, has_split=bool((splits != "").any()))
        raise NoLabels(" ".join([f"{path_text(fields.source)}: no tag can be learned.", advice, *notes]))
    if unshared := sum(row.reason.endswith(NOT_SHARED) for row in rare):
        fields.notes.append(f"The tables share {len(labels.tags)} tags; {unshared} more are {NOT_SHARED}.")
    return labels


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
