"""Labels that a user gives by example: playlists, and answers about single songs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from earmark._util.text import name_key, spelling_key, tidy
from earmark.corpus.cells import path_text
from earmark.corpus.labels import Category
from earmark.corpus.playlists import SongFinder, read_playlist
from earmark.corpus.songs import Skipped, Song
from earmark.errors import UserError

PLAYLIST_CATEGORY = "playlist"

Answer = tuple[str | Path, str, str, bool]  # the audio file, the category, the tag, and whether the song has it


def teach(
    categories: list[Category],
    songs: Sequence[Song],
    playlists: Iterable[Path],
    answers: Iterable[Answer],
) -> tuple[list[Category], list[Skipped], list[str]]:
    """Return the categories with what playlists and then answers say, the entries that were not found, and notes.

    A later answer overrides an earlier one. A category that has no labels of its own becomes positive-only.
    """
    finder = SongFinder(songs)
    lessons = _Lessons(categories, len(songs))
    skipped, notes = [], []
    for file in playlists:
        playlist = read_playlist(file, finder)
        lessons.cells(PLAYLIST_CATEGORY, playlist.name).update(dict.fromkeys(playlist.rows, True))
        skipped += [Skipped(entry, path_text(file), "playlist", "not among the songs") for entry in playlist.missing]
        if playlist.missing:
            notes.append(
                f"{len(playlist.missing)} of the {len(playlist.missing) + len(playlist.rows)} entries of "
                f"{path_text(file.name)} are not among the songs, such as {playlist.missing[0]!r}."
            )
    lost = 0
    for path, category, tag, yes in answers:
        if not (category.strip() and tag.strip()):
            raise UserError(f"the answer about {path_text(path)} names no category or no tag")
        if (song := finder.file(path)) is None:
            lost += 1
        else:
            lessons.answer(category, tag, song, yes=bool(yes))
    if lost:
        notes.append(f"{lost} answers are about files that are not among the songs, and are not used.")
    return lessons.categories(), skipped, notes


class _Lessons:
    """Gathers taught cells under the spellings that the categories and their tags already have."""

    def __init__(self, categories: list[Category], songs: int) -> None:
        self._songs = songs
        self._categories = {name_key(category.name): replace(category, taught={}) for category in categories}
        self._spellings: dict[str, dict[str, str]] = {}

    def cells(self, category: str, tag: str) -> dict[int, bool]:
        key = name_key(category)
        if key not in self._categories:
            self._categories[key] = Category(tidy(category), [], [], np.zeros(self._songs, dtype=bool))
        found = self._categories[key]
        if key not in self._spellings:
            self._spellings[key] = {spelling_key(name): name for name in found.tags} | {
                name: name for name in found.tags
            }
        spellings = self._spellings[key]
        return found.taught.setdefault(spellings.get(tag) or spellings.setdefault(spelling_key(tag), tidy(tag)), {})

    def answer(self, category: str, tag: str, song: int, *, yes: bool) -> None:
        cells = self.cells(category, tag)
        found = self._categories[name_key(category)]
        if yes and found.is_class:
            for others in found.taught.values():
                others.pop(song, None)
        cells[song] = yes

    def categories(self) -> list[Category]:
        return [
            _with_taught_members(category) if category.taught else category for category in self._categories.values()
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
    return replace(
        category, tags=list(members), members=list(members.values()), known=known, positive_only=positive_only
    )
