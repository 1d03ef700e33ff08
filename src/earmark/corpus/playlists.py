"""Playlists: m3u, m3u8 and pls read as players save them, and m3u written for players."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from earmark._util.text import printable, tidy
from earmark.corpus.cells import path_text
from earmark.corpus.matching import SongFinder
from earmark.corpus.songs import Song
from earmark.corpus.table import read_lines
from earmark.corpus.table_formats import TableError

SUFFIXES = (".m3u", ".m3u8", ".pls")

_PLS_ENTRY = re.compile(r"file(\d{1,9})\s*=\s*(.+)", re.IGNORECASE)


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


def read_playlist(path: str | Path, finder: SongFinder) -> Playlist:
    """Read a playlist, and find its entries among the finder's songs."""
    path = Path(path).absolute()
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
