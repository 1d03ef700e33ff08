"""Playlists: m3u, m3u8 and pls read as players save them, and m3u written for players."""

import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from earmark._util.text import folded, printable, tidy
from earmark.corpus.cells import path_text
from earmark.corpus.listing import absolute
from earmark.corpus.songs import Song
from earmark.corpus.table import read_lines
from earmark.corpus.table_formats import TableError

SUFFIXES = (".m3u", ".m3u8", ".pls")

_PLS_ENTRY = re.compile(r"file(\d{1,9})\s*=\s*(.+)", re.IGNORECASE)
_FILE_URL = re.compile(r"file:(//localhost|//(?=/))?", re.IGNORECASE)
_OTHER_URL = re.compile(r"(?!smb:|nfs:)[a-z][a-z\d+.-]+://", re.IGNORECASE)
_ARTIST_ALBUM_FILE = 3
_LONGEST_ENDING = 6


@dataclass(frozen=True)
class Playlist:
    """`entries` has the row of the song that each names, if any, in the playlist's order."""

    name: str
    entries: dict[str, int | None]

    @property
    def rows(self) -> list[int]:
        """Its songs, once each."""
        return list(dict.fromkeys(row for row in self.entries.values() if row is not None))

    @property
    def missing(self) -> list[str]:
        """The entries that name no song."""
        return [entry for entry, row in self.entries.items() if row is None]


def is_playlist(path: str | Path) -> bool:
    """Return whether a file is named as a playlist."""
    return os.fspath(path).lower().endswith(SUFFIXES)


def playlist_files(paths: Iterable[Path]) -> list[Path]:
    """Return the paths, with each folder replaced by the playlists that lie directly in it."""
    files = []
    for path in paths:
        inside = [file for file in sorted(path.glob("[!.]*")) if is_playlist(file)] if path.is_dir() else [path]
        if not inside:
            raise TableError(path, "no m3u, m3u8 or pls file in this folder")
        files += inside
    return list(dict.fromkeys(files))


def read_entries(path: str | Path) -> list[str]:
    """Return a playlist's entries as they are written."""
    path = Path(path)
    lines = [line.lstrip("\ufeff") for _, line in read_lines(path)]
    if not is_playlist(path) or any("\0" in line for line in lines):
        raise TableError(path, "not a playlist that can be read; export it as m3u, m3u8 or pls")
    if path.suffix.lower() == ".pls" or "[playlist]" in map(str.lower, lines[:1]):
        numbered = [(int(match[1]), match[2]) for line in lines if (match := _PLS_ENTRY.fullmatch(line))]
        return [entry for _, entry in sorted(numbered, key=lambda pair: pair[0])]
    return [line for line in lines if line and not line.startswith("#")]


def read_playlist(path: str | Path, songs: "Sequence[Song] | SongFinder") -> Playlist:
    """Find a playlist's entries among `songs`. To read several playlists, make one `SongFinder` for them all."""
    path = Path(path).absolute()
    finder = songs if isinstance(songs, SongFinder) else SongFinder(songs)
    rows = {entry: finder.entry(entry, str(path.parent)) for entry in read_entries(path)}
    return Playlist(tidy(path_text(path.stem)), rows)


def m3u_text(songs: Iterable[Song]) -> str:
    """Return an extended m3u of the songs that have a file, with absolute paths. Save it as UTF-8."""
    lines = ["#EXTM3U"]
    for song in songs:
        if song.path:
            path = Path(song.path).absolute()
            name = " - ".join(filter(None, [song.artist, song.title])) if song.title else path_text(path.stem)
            fits_a_line = not re.search(r"[\x00-\x1f\x7f-\x9f\udc80-\udcff]", str(path))
            lines += [f"#EXTINF:-1,{printable(tidy(name))}", str(path) if fits_a_line else path.as_uri()]
    return "\n".join(lines) + "\n"


class SongFinder:
    """Finds the row of a song from a path that another program wrote, perhaps on another machine."""

    def __init__(self, songs: Sequence[Song]) -> None:
        self._rows = {song.path: row for row, song in enumerate(songs) if song.path}

    def file(self, path: str | Path) -> int | None:
        """Return the song that is this file, under any of the names that symbolic links give it."""
        path = absolute(os.fspath(path), str(Path.cwd()))
        if path in self._rows:
            return self._rows[path]
        return self._real_rows.get(os.path.realpath(path)) if os.path.lexists(path) else None

    def entry(self, text: str, folder: str) -> int | None:
        """Return the song that an entry of a playlist in `folder` names."""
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
    def _endings(self) -> dict[tuple[str, ...], tuple[int | None, int]]:
        """For the last names of each path, its song and its depth; or no song, if several end so."""
        endings: dict[tuple[str, ...], tuple[int | None, int]] = {}
        for path, row in self._rows.items():
            parts = _parts(path)
            for count in range(1, min(len(parts), _LONGEST_ENDING) + 1):
                ending = tuple(parts[:count])
                endings[ending] = (None if ending in endings else row, len(parts))
        return endings

    @cached_property
    def _root_depth(self) -> int:
        return len(_parts(os.path.commonpath([posixpath.dirname(path) for path in self._rows])))

    @cached_property
    def _real_rows(self) -> dict[str, int]:
        folders = {folder: os.path.realpath(folder) for folder in set(map(posixpath.dirname, self._rows))}
        rows = {}
        for path, row in self._rows.items():
            folder, name = posixpath.split(path)
            is_link = os.path.islink(path)  # noqa: PTH114 (pathlib would take most of the time)
            rows[os.path.realpath(path) if is_link else posixpath.join(folders[folder], name)] = row
        return rows


def _parts(path: str) -> list[str]:
    """Return the folded names in a path, last first."""
    return [part for part in reversed(re.split(r"[/\\]", folded(path))) if part not in ("", ".", "..")]
