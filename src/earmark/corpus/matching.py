"""Finding the song that a name means: an id in a table, a path, a playlist's entry, or a song as it once was."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from earmark._util.arrays import rows_by
from earmark._util.text import folded
from earmark._util.types import Indices
from earmark.corpus.cells import path_text
from earmark.corpus.folder import is_audio
from earmark.corpus.listing import absolute
from earmark.corpus.songs import Song

_FILE_URL = re.compile(r"file:(//localhost|//(?=/))?", re.IGNORECASE)
_OTHER_URL = re.compile(r"(?!smb:|nfs:)[a-z][a-z\d+.-]+://", re.IGNORECASE)
_ARTIST_ALBUM_FILE = 3
_LONGEST_ENDING = 6


class SongFinder:
    """Every name of a song is looked up here. Songs are given by their rows."""

    def __init__(self, songs: Sequence[Song]) -> None:
        self._songs = songs

    def ids(self, ids: Sequence[str]) -> Indices:
        """Return the song that each id names, or -1.

        Files of embeddings are mostly named after the audio, so if no id is a song's, all are taken as paths without
        their extension, or else as bare file names. A name that several songs or several ids share matches nothing.
        """
        rows = np.array([self._by_id.get(id_, -1) for id_ in ids], dtype=np.intp)
        for key in (_without_extension, _bare_name):
            if (rows >= 0).any():
                break
            names = [{key(song.id), key(path_text(song.path or song.absent_path))} - {""} for song in self._songs]
            keys = [key(id_) for id_ in ids]
            owners = Counter(name for own in names for name in own)
            askers = Counter(name for name, _ in set(zip(keys, ids, strict=True)))
            row_of = {name: row for row, own in enumerate(names) for name in own if owners[name] == askers[name] == 1}
            rows = np.array([row_of.get(name, -1) for name in keys], dtype=np.intp)
        return rows

    def again(self, noted: Sequence[Song]) -> list[list[int]]:
        """Return the rows, the likeliest first, of songs that were once noted and may have been moved or renamed.

        That is the song of the same id and audio. Else it is all with that audio, as nothing tells which of them was
        moved; else one of the same id and title, as a song that was ripped again is.
        """
        songs, places = self._songs, [self._by_id.get(each.id, -1) for each in noted]
        found = [
            [row] if row >= 0 and each.fingerprint in ("", songs[row].fingerprint) else []
            for each, row in zip(noted, places, strict=True)
        ]
        claimed = set[int]().union(*found)
        for each, place, rows in zip(noted, places, found, strict=True):
            if rows:
                continue
            copies, name = self.copies(each), posixpath.basename(each.id)
            alike = [
                row
                for row in copies
                if each.title == songs[row].title != "" or posixpath.basename(songs[row].id) == name
            ]
            unclaimed = [row for row in alike or copies if row not in claimed] or alike or copies
            rows += sorted(unclaimed, key=lambda row: -_common_ending(songs[row].id, each.id))
            if not rows and place >= 0 and (not songs[place].fingerprint or each.title == songs[place].title != ""):
                rows.append(place)
        return found

    def copies(self, song: Song) -> list[int]:
        """Return the songs that have the same audio as this one."""
        return self._by_fingerprint.get(song.fingerprint, []) if song.fingerprint else []

    def same_file(self, row: int) -> list[int]:
        """Return all the songs that are this song's file, as links may give it several names."""
        alike = self._by_stat[self._songs[row].stat] if any(self._songs[row].stat) else [row]
        if len(alike) == 1:
            return alike
        real = os.path.realpath(self._songs[row].path)
        return [other for other in alike if os.path.realpath(self._songs[other].path) == real]

    def file(self, path: str | Path) -> int | None:
        """Return the song that is this file, under any of the names that symbolic links give it."""
        path = absolute(os.fspath(path), str(Path.cwd()))
        if path in self._by_path:
            return self._by_path[path]
        return self._real_rows.get(os.path.realpath(path)) if os.path.lexists(path) else None

    def entry(self, text: str, folder: str) -> int | None:
        """Return the song that an entry of a playlist in `folder` names. It may be from another machine."""
        text = text.strip('"')
        if url := _FILE_URL.match(text):
            text = text[url.end() :]
        elif _OTHER_URL.match(text):
            return None
        # VLC escapes relative paths as in a URL, and some players escape nothing even in a URL.
        unescaped = unquote(text, errors="surrogateescape")
        written = [unescaped, text] if url else [text, unescaped]
        spellings = dict.fromkeys(
            form for name in written if "\0" not in name for form in (name, name.replace("\\", "/"))
        )
        paths = [absolute(spelling, folder) for spelling in spellings]
        for path in paths:
            if (row := self.file(path)) is not None:
                return row
        is_other_file = any(map(os.path.exists, paths))
        rows = (self._by_ending(spelling, is_other_file) for spelling in (*spellings, *paths))
        return next((row for row in rows if row is not None), None)

    def _by_ending(self, path: str, is_other_file: bool) -> int | None:
        """Return the one song whose path ends most like this one, in any case and Unicode form.

        The match must take in the artist's folder, all of the song's path below the library, or all of a relative
        entry: `Greatest Hits/01.mp3` alone could be anyone's.
        """
        parts = _parts(path)
        for count in range(min(len(parts), _LONGEST_ENDING), 0, -1):
            if ending := self._endings.get(tuple(parts[:count])):
                row, depth = ending
                is_whole = count >= min(depth - self._root_depth, len(parts))
                return row if count >= _ARTIST_ALBUM_FILE or (is_whole and not is_other_file) else None
        return None

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {song.id: row for row, song in enumerate(self._songs)}

    @cached_property
    def _by_path(self) -> dict[str, int]:
        return {song.path: row for row, song in enumerate(self._songs) if song.path}

    @cached_property
    def _by_fingerprint(self) -> dict[str, list[int]]:
        return rows_by(song.fingerprint for song in self._songs)

    @cached_property
    def _by_stat(self) -> dict[tuple[int, int, int], list[int]]:
        return rows_by(song.stat for song in self._songs)

    @cached_property
    def _endings(self) -> dict[tuple[str, ...], tuple[int | None, int]]:
        """For the last names of each path, its song and its depth; or no song, if several end so."""
        endings: dict[tuple[str, ...], tuple[int | None, int]] = {}
        for path, row in self._by_path.items():
            parts = _parts(path)
            for count in range(1, min(len(parts), _LONGEST_ENDING) + 1):
                ending = tuple(parts[:count])
                endings[ending] = (None if ending in endings else row, len(parts))
        return endings

    @cached_property
    def _root_depth(self) -> int:
        return len(_parts(os.path.commonpath([posixpath.dirname(path) for path in self._by_path])))

    @cached_property
    def _real_rows(self) -> dict[str, int]:
        folders = {folder: os.path.realpath(folder) for folder in set(map(posixpath.dirname, self._by_path))}
        rows = {}
        for path, row in self._by_path.items():
            folder, name = posixpath.split(path)
            is_link = os.path.islink(path)  # noqa: PTH114 (pathlib would take most of the time)
            rows[os.path.realpath(path) if is_link else posixpath.join(folders[folder], name)] = row
        return rows


def _parts(path: str) -> list[str]:
    """Return the folded names in a path, last first."""
    return [part for part in reversed(re.split(r"[/\\]", folded(path))) if part not in ("", ".", "..")]


def _without_extension(name: str) -> str:
    return name.rpartition(".")[0].removesuffix(".low") if is_audio(name) else name.removesuffix(".low")


def _bare_name(name: str) -> str:
    """FMA's track 2 is the file `000/000002.mp3`."""
    stem = posixpath.basename(_without_extension(name))
    return (stem.lstrip("0") or "0") if stem.isdecimal() else stem


def _common_ending(first: str, second: str) -> int:
    pairs = enumerate(zip(reversed(first), reversed(second), strict=False))
    return next((length for length, (one, other) in pairs if one != other), min(len(first), len(second)))
