"""From the settings, or from some files, to a corpus."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from earmark._util.text import name_key
from earmark.corpus import cal500
from earmark.corpus.cells import path_text
from earmark.corpus.fields import Fields, UnknownField
from earmark.corpus.files import with_fingerprints, with_tags
from earmark.corpus.groups import song_groups
from earmark.corpus.inventory import Inventory, list_songs
from earmark.corpus.listing import Listings, path_id
from earmark.corpus.song_table import SongTable
from earmark.corpus.songs import Skipped, Song
from earmark.corpus.splits import describe_split
from earmark.corpus.tags import UNKNOWN, Category, Labels, Tag
from earmark.errors import UserError, nearest
from earmark.labels.albums import Albums
from earmark.labels.answers import TagEdit
from earmark.labels.corpus import Corpus
from earmark.labels.evidence import LABEL_FIELDS, Playlists, field_categories, read_marks
from earmark.labels.feedback import Feedback
from earmark.labels.standings import ANSWERED, Evidence, Standings
from earmark.labels.targets import answered, taught_categories
from earmark.labels.vocabulary import choose_tags, why_no_tags
from earmark.settings import Settings
from earmark.work import Work


def read_corpus(work: Work, feedback: Feedback, *, identify: bool = False) -> Corpus:
    """Read the songs that the settings name, with their standings and labels.

    Songs without labels or without audio are kept. If nothing can be learned, `no_labels` says why.
    The songs get their fingerprints if asked to `identify` them, or if an answer, a playlist or a mark may need those.
    """
    found = list_songs(work.settings)
    settings, songs = _with_conventions(work.settings, found), with_tags(found.songs, found.listings, work)
    if identify or feedback.answers or settings.playlists or any(song.embedded.mark_text for song in songs):
        songs = with_fingerprints(songs, work)
    albums = Albums(songs, str(found.source))
    typed, marked = read_marks(songs, albums)
    fields = Fields(found.source, songs, typed, found.table, found.notes, settings.aliases, settings.genre_folders)
    splits = np.array([song.split for song in songs])
    if has_split := bool((splits != "").any()):
        fields.notes.append(describe_split(splits.tolist()))
    songs = [song if id_ == song.id else replace(song, id=id_) for song, id_ in zip(songs, _ids(songs), strict=True)]

    own, no_labels = _own_categories(settings, fields, found.native)
    playlists = Playlists(songs, settings)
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
    standings = feedback.resolve(evidence, songs)
    fields.notes += (notes := playlists.notes + _answer_notes(standings))

    labels, rare = Labels.none(len(songs)), dict[Tag, str]()
    if categories := taught_categories(standings):
        labels, rare = choose_tags(categories, settings, splits, fields.notes, is_cross_corpus=found.is_cross_corpus)
        advice = "" if labels.tags else why_no_tags(categories, rare, settings.min_songs, has_split=has_split)
        no_labels = advice and " ".join([f"{path_text(fields.source)}: no tag can be learned.", advice, *notes])
    if labels.tags:
        if found.table:
            _check_parts(found.table, own, labels)
        groups = song_groups(fields, labels, settings.group_by)
        songs = [replace(song, group=group) for song, group in zip(songs, groups, strict=True)]
    if settings.drop_untagged:
        standings.evidence = replace(evidence, dropped=np.flatnonzero(~(labels.truth == 1).any(axis=1)).tolist())

    unread = (song for song in songs if song.embedded.problem)
    skipped = [
        *found.skipped,
        *(Skipped(song.id, path_text(song.path), "tags", song.embedded.problem) for song in unread),
    ]
    skipped += [
        *playlists.skipped,
        *(Skipped(tag.name, "", "tag", f"{tag.category}: {why}") for tag, why in rare.items()),
    ]
    answers = answered(standings, labels, settings)
    return Corpus(songs, albums, standings, labels, no_labels, answers, rare, playlists, skipped, fields.notes)


def read_files(songs: Sequence[Song], work: Work, feedback: Feedback, neighbours: Sequence[Song] = ()) -> Corpus:
    """Read songs that no setting names. They have standings, by their own tags and the feedback, but teach nothing.

    The `neighbours` follow them in the corpus. Only those on an album with one of the songs get a fingerprint.
    """
    everyone, root = with_tags([*songs, *neighbours], Listings(), work), feedback.library
    on_albums = Albums(everyone, root)
    rows = sorted({mate for row in range(len(songs)) for mate in on_albums.mates(row)})
    for row, song in zip(rows, with_fingerprints([everyone[row] for row in rows], work), strict=True):
        everyone[row] = song
    albums = Albums(everyone, root)
    typed, marked = read_marks(everyone, albums)
    names = [*LABEL_FIELDS, *{answer.category for answer in feedback.answers}]
    evidence = Evidence(
        len(everyone), [], field_categories(typed, names, feedback.aliases), [], marked, feedback.aliases
    )
    as_answered = [replace(song, id=path_id(song.path, root)) if song.path and root else song for song in everyone]
    # Which of several copies was meant can be told only in the whole library, so an answer holds for all of them.
    return replace(
        Corpus.of(everyone), albums=albums, standings=feedback.resolve(evidence, as_answered, all_copies=True)
    )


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
