"""Labels that a user gives by example: playlists, answers about single songs, and edits of whole tags."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark._util.text import name_key, spelling_key, tidy
from earmark.corpus.answers import TagEdit, TagNames
from earmark.corpus.cells import path_text
from earmark.corpus.labels import Category, truth_of
from earmark.corpus.playlists import SongFinder, read_playlist
from earmark.corpus.songs import Answered, Labels, Skipped, Song, Tag
from earmark.errors import UserError

PLAYLIST_CATEGORY = "playlist"

# The song, as its audio file, its row or None if it is gone; the category; the tag; and whether the song has it.
Answer = tuple[str | Path | int | None, str, str, bool]


class Teacher:
    """Adds what playlists and then answers say to the songs' own labels, under the names that `edits` give the tags.

    A later answer overrides an earlier one. A category that has no labels of its own becomes positive-only.
    """

    def __init__(
        self, songs: Sequence[Song], playlists: Iterable[Path], answers: Iterable[Answer], edits: Iterable[TagEdit] = ()
    ) -> None:
        self._finder, self._songs = SongFinder(songs), len(songs)
        self._playlists, self._answers, self._names = playlists, list(answers), TagNames(edits)
        self._before_answers: list[Category] = []
        self._cells: dict[Tag, dict[int, bool]] = {}

    def teach(self, categories: list[Category]) -> tuple[list[Category], list[Skipped], list[str]]:
        """Return the categories as taught, the playlists' entries that were not found, and notes."""
        lessons = _Lessons([_renamed(category, self._names) for category in categories], self._songs)
        skipped, notes = [], []
        for file in self._playlists:
            name, rows, missing = astuple(read_playlist(file, self._finder))
            if tag := self._names.current(Tag(PLAYLIST_CATEGORY, name)):
                lessons.cells(lessons.spelled(tag)).update(dict.fromkeys(rows, True))
            skipped += [Skipped(entry, path_text(file), "playlist", "not among the songs") for entry in missing]
            if missing:
                notes.append(
                    f"{len(missing)} of the {len(missing) + len(rows)} entries of {path_text(file.name)} "
                    f"are not among the songs, such as {missing[0]!r}."
                )
        self._before_answers = lessons.categories() if self._answers else []
        if lost := self._add_answers(lessons):
            notes.append(f"{lost} answers are about files that are not among the songs, and are not used.")
        if used := sum(map(len, self._cells.values())):
            notes.append(f"{used} answers are used as labels. A model chose most of them, so they are no fair test.")
        if self._names.edits:
            notes.append(f"Tags that {TagEdit.FILE} renames, merges or deletes: {len(self._names.edits)}.")
        return lessons.categories(), skipped, notes

    def answered(self, labels: Labels, empty_means: str) -> Answered | None:
        """Return what the answers did to the labels that were chosen from `teach`, or None if there were none."""
        return Answered(self._cells, truth_of(self._before_answers, labels, empty_means)) if self._cells else None

    def _add_answers(self, lessons: "_Lessons") -> int:
        """Return how many are about no song."""
        lost = 0
        for path, category, name, yes in self._answers:
            if not (category.strip() and name.strip()):
                raise UserError(f"the answer about {path_text(path)} names no category or no tag")
            if (song := self._finder.file(path) if isinstance(path, str | Path) else path) is None:
                lost += 1
            elif tag := self._names.current(Tag(category, name)):
                tag = lessons.spelled(tag)
                lessons.answer(tag, song, yes=bool(yes))
                self._cells.setdefault(tag, {})[song] = bool(yes)
        return lost


def _renamed(category: Category, names: TagNames) -> Category:
    """Rename, merge and delete tags. A song that had only deleted ones is unlabelled again."""
    current = [names.current(Tag(category.name, name)) for name in category.tags]
    if current == [Tag(category.name, name) for name in category.tags]:
        return category
    merged: dict[str, tuple[str, NDArray[np.intp]]] = {}
    for tag, songs in zip(current, category.members, strict=True):
        if tag:
            name, before = merged.get(spelling_key(tag.name), (tag.name, songs))
            merged[spelling_key(tag.name)] = name, np.union1d(before, songs)
    tags, members = [name for name, _ in merged.values()], [songs for _, songs in merged.values()]
    renamed = replace(category, tags=tags, members=members)
    return replace(renamed, known=category.known & ((renamed.tags_per_song() > 0) | (category.tags_per_song() == 0)))


class _Lessons:
    """Gathers taught cells under the spellings that the categories and their tags already have."""

    def __init__(self, categories: list[Category], songs: int) -> None:
        self._songs = songs
        self._categories = {name_key(category.name): replace(category, taught={}) for category in categories}
        self._spellings: dict[str, dict[str, str]] = {}

    def spelled(self, tag: Tag) -> Tag:
        key = name_key(tag.category)
        if key not in self._categories:
            self._categories[key] = Category(tidy(tag.category), [], [], np.zeros(self._songs, dtype=bool))
        found = self._categories[key]
        if key not in self._spellings:
            self._spellings[key] = {spelling_key(name): name for name in found.tags} | {
                name: name for name in found.tags
            }
        spellings = self._spellings[key]
        return Tag(found.name, spellings.get(tag.name) or spellings.setdefault(spelling_key(tag.name), tidy(tag.name)))

    def cells(self, tag: Tag) -> dict[int, bool]:
        return self._categories[name_key(tag.category)].taught.setdefault(tag.name, {})

    def answer(self, tag: Tag, song: int, *, yes: bool) -> None:
        found = self._categories[name_key(tag.category)]
        if yes and found.is_class:
            for others in found.taught.values():
                others.pop(song, None)
        self.cells(tag)[song] = yes

    def categories(self) -> list[Category]:
        return [
            _with_taught_members(category) if category.taught else replace(category, taught={})
            for category in self._categories.values()
        ]


def _with_taught_members(category: Category) -> Category:
    members = dict(zip(category.tags, category.members, strict=True))
    known = category.known.copy()
    if category.is_class:  # A song's new class takes the place of its old one.
        chosen = [song for cells in category.taught.values() for song, yes in cells.items() if yes]
        members = {name: np.setdiff1d(songs, chosen).astype(np.intp) for name, songs in members.items()}
        known[chosen] = True
    for name, cells in category.taught.items():
        before = set(members[name].tolist()) if name in members else set()
        members[name] = np.array(sorted(song for song in before | set(cells) if cells.get(song, True)), dtype=np.intp)
        if category.is_class:  # A song whose class was denied is unlabelled.
            known[[song for song in before if not cells.get(song, True)]] = False
    positive_only = not (category.is_class or category.known.any())
    taught = {name: dict(cells) for name, cells in category.taught.items()}  # a copy, as lessons may go on
    tags = list(members)
    return replace(
        category, tags=tags, members=list(members.values()), known=known, positive_only=positive_only, taught=taught
    )
