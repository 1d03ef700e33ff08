"""What a name in `tags`, `classes` or `group_by` stands for: a column, an embedded field or a folder."""

import os
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from earmark._util.text import folded, name_key, some, split_values, tidy
from earmark.corpus.cells import path_text
from earmark.corpus.song_table import SongTable
from earmark.corpus.songs import Song
from earmark.corpus.spellings import respell
from earmark.corpus.tags import UNKNOWN, Category, from_flags, from_values
from earmark.errors import UserError, nearest
from earmark.tagfiles.embedded import Embedded

FLAGS_CATEGORY = "tags"


class UnknownField(UserError):
    """A setting names what is neither a column nor an embedded field."""


@dataclass
class Fields:
    """All that is known about the songs at `source`, with a note for each choice made in reading it."""

    source: Path
    songs: list[Song]
    embedded: list[Embedded]
    table: SongTable | None = None
    notes: list[str] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    genre_folders: bool = True

    def values(self, name: str) -> list[list[str]] | None:
        """Return each song's values, or None if nothing has this name. A table's column hides the files' field."""
        if self.table and (column := self.table.table.find(name)) is not None:
            return self.table.values(column)
        key = name_key(name)
        if key in ("folder", "parentfolder"):
            return [parts[:1] if key == "folder" else parts[-1:] for parts in self._folders()]
        spellings = [other for other in self._embedded_names if name_key(other) == key]
        if spellings:
            return [
                [value for other in spellings for text in tags.fields.get(other, ()) for value in split_values(text)]
                for tags in self.embedded
            ]
        return None

    def categories(self, tags: list[str], classes: list[str]) -> list[Category]:
        """Return a category for each name, except that the 0/1 columns among `tags` share one."""
        tags = [name for name in tags if name_key(name) not in map(name_key, classes)]
        categories: dict[str, Category] = {}
        flagged: dict[str, dict[int, str]] = {}
        for name in [*tags, *classes]:
            if self.table and (columns := self._flag_columns(self.table, name, is_class=name in classes)):
                category = (name.replace("*", "").strip(" _-:./") if "*" in name else "") or FLAGS_CATEGORY
                flagged.setdefault(category, {}).update(columns)
                found = self._from_columns(self.table, category, flagged[category])
            else:
                found = from_values(name, self._label_values(name))
            if name_key(found.name) in categories and (found.name not in flagged or not columns):
                raise UserError(f"tags, classes: two categories would be named {found.name!r}")
            found = self.respelled(found, typed=self._is_embedded(found.name))
            categories[name_key(found.name)] = self.as_class(found) if name in classes else found
        return list(categories.values())

    def respelled(self, category: Category, *, typed: bool = False) -> Category:
        """Apply the aliases and, to `typed` values, the rules of `spellings.respell`."""
        category, notes = respell(category, self.aliases, typed=typed)
        self.notes += [note for note in notes if note not in self.notes]
        return category

    def as_class(self, category: Category) -> Category:
        """Make a category an n-way task, in which a song has one value."""
        several = np.flatnonzero(category.tags_per_song() > 1)
        if several.size:
            song = self.songs[several[0]]
            values = [tag for tag, songs in zip(category.tags, category.members, strict=True) if several[0] in songs]
            cause = f"{song.id!r} has several values of {category.name!r} ({'; '.join(values)})"
            if self.table and not self._is_embedded(category.name):
                advice = f"{cause}, but a class has one. List it under `tags` instead"
                raise self.table.song_error(advice, several[0])
            self.notes.append(f"{cause}; songs like it, {several.size} in all, are left out of that class.")
        members = [songs[~np.isin(songs, several)] if several.size else songs for songs in category.members]
        return replace(category, members=members, known=category.tags_per_song() > 0, is_class=True)

    def unknown(self, setting: str, name: str) -> UserError:
        """Return the error for a name that stands for nothing."""
        known = [*filter(None, self.table.table.header if self.table else []), *self._only_embedded()]
        what = "no column and no embedded field" if self.table else "no file has a field"
        message = f"{path_text(self.source)}: {what} named {name!r}, which `{setting}` asks for.{nearest(name, known)}"
        if known:
            message += f" There are: {some(known, 20)}."
        if self.table and any(self.table.flags(column) is not None for column in self.table.matching("*")):
            message += ' To learn all the 0/1 columns, set `tags: "*"`.'
        elif not self.table and any(self._folders()):
            message += " To learn the names of the folders, set `classes: folder`."
        return UnknownField(message)

    def _label_values(self, name: str) -> list[list[str]]:
        values = self.values(name)
        if values is None and name_key(name) == "genre" and self.genre_folders and not self.table:
            values = self._genre_folders()
        if values is None:
            raise self.unknown("tags` or `classes", name)
        return values

    def _genre_folders(self) -> list[list[str]] | None:
        """Take GTZAN's layout, one level of folders, for genres. Folders of artists or albums are not that."""
        folders = self._folders()
        for song, parts in zip(self.songs, folders, strict=True):
            if len(parts) > 1 or (parts and _is_artist_or_album(parts[0], song)):
                return None
        if not any(folders):
            return None
        self.notes.append("No file has a genre, so the name of each song's folder is taken as its genre.")
        return folders

    def _folders(self) -> list[list[str]]:
        """Return the folders of each song, below the one that holds them all."""
        folders = [song.path.split(os.sep)[:-1] for song in self.songs]  # noqa: PTH206
        shared = len(os.path.commonprefix([parts for parts in folders if parts]))  # noqa: RUF071 (lists of names)
        return [[path_text(part) for part in parts[shared:] if part.strip()] for parts in folders]

    @cached_property
    def _embedded_names(self) -> list[str]:
        return sorted({name for tags in self.embedded for name in tags.fields})

    def _is_embedded(self, name: str) -> bool:
        return name_key(name) in map(name_key, self._only_embedded())

    def _only_embedded(self) -> list[str]:
        columns = {name_key(name) for name in self.table.table.header} if self.table else set()
        return [name for name in self._embedded_names if name_key(name) not in columns]

    def _flag_columns(self, table: SongTable, name: str, *, is_class: bool) -> dict[int, str]:
        """Return the 0/1 columns that a name or pattern stands for, each with the name of its tag."""
        header = table.table.header
        if "*" not in name or table.table.find(name) is not None:
            column = table.table.find(name)
            if column is None or is_class:
                return {}
            table.check_not_spoilt_flags(column)
            return {} if table.flags(column) is None else {column: tidy(header[column])}
        matching = table.matching(name)
        columns = [column for column in matching if table.flags(column) is not None]
        if not columns:
            raise table.table.error(f"no column that fits {name!r} holds only 0 and 1")
        if others := [header[column] for column in matching if column not in columns]:
            self.notes.append(f"These columns fit {name!r} but hold more than 0 and 1: {', '.join(others)}.")
        start, end = name.index("*"), len(name) - name.rindex("*") - 1
        names = {column: tidy(header[column]) for column in columns}
        return {column: text[start : len(text) - end].strip(" _-:") or text for column, text in names.items()}

    def _from_columns(self, table: SongTable, name: str, columns: dict[int, str]) -> Category:
        by_tag: dict[str, int] = {}
        for column, tag in columns.items():
            if by_tag.setdefault(folded(tag), column) != column:
                raise table.table.error(f"two columns are named {tag!r}; rename one")
        flags = np.stack([flags for column in columns if (flags := table.flags(column)) is not None]).T
        category = from_flags(name, list(columns.values()), flags)
        note = f"In the 0/1 columns of {name!r}, an empty cell counts as 0 where the song has others filled."
        if (flags[category.known] == UNKNOWN).any() and note not in self.notes:
            self.notes.append(note)
        return category


def _is_artist_or_album(folder: str, song: Song) -> bool:
    """Say whether a folder is named as `Artist - Album` is, or has the song's artist or album among its words."""
    words, *names = (" ".join(re.findall(r"[^\W_]+", folded(text))) for text in (folder, song.artist, song.album))
    return " - " in folder or any(name and f" {name.removeprefix('the ')} " in f" {words} " for name in names)
