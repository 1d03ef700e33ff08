"""The songs in a folder of music, and the lyrics and covers that lie beside them."""

# Paths are strings here: pathlib would take most of the time on a library of 100,000 songs.
# ruff: noqa: PTH110, PTH112, PTH118, PTH122
import os
import re
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark._util.text import folded, tidy
from earmark.corpus.cells import path_text
from earmark.corpus.listing import Listing, Listings
from earmark.corpus.songs import Song
from earmark.errors import UserError

AnyPath = str | os.PathLike[str]

_AUDIO = re.compile(
    r"\.(aac|ac3|aif|aifc|aiff|ape|au|caf|dff|dsf|flac|m4a|m4b|mka|mp2|mp3|mp4|mpc|oga|ogg|opus|spx|tta|w64|wav|wave"
    r"|webm|wma|wv)\Z",
    re.IGNORECASE,
)
# "...And Justice for All" and ".38 Special" are music, not hidden.
_HIDDEN = re.compile(r"\.(?![.\d ])|(\$RECYCLE\.BIN|#recycle|@eaDir)\Z", re.IGNORECASE)
_LYRICS_SUFFIXES = (".lrc", ".txt")
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_SIDE_FILE = re.compile("(" + "|".join(map(re.escape, _LYRICS_SUFFIXES + _IMAGE_SUFFIXES)) + r")\Z", re.IGNORECASE)
_COVER_NAMES = [stem + suffix for stem in ("cover", "folder", "front") for suffix in _IMAGE_SUFFIXES]


def is_audio(name: str) -> bool:
    """Return whether a file is named as audio."""
    return _AUDIO.search(name) is not None


def is_side_file(name: str) -> bool:
    """Return whether a file could be a song's lyrics or cover."""
    return _SIDE_FILE.search(name) is not None


def find_audio(folder: str | Path, *, listings: Listings | None = None, skip: Collection[Path] = ()) -> list[str]:
    """Return the audio files at any depth, sorted, each starting with `folder` as it was given.

    Links are followed, but no folder is entered twice, and its real place is preferred to a link.
    Hidden names and the folders in `skip` are passed over.
    """
    listings = Listings() if listings is None else listings
    root = Path(os.path.realpath(folder))
    # A link to a folder above the library is a loop too, and would bring in everything beside the library.
    seen = {os.path.realpath(path) for path in (*skip, *root.parents)} - {str(root)}
    found = []
    waiting = deque([(os.fspath(folder), str(root))])  # each with its real path
    while waiting:
        current, real = waiting.popleft()
        if real in seen:
            continue
        seen.add(real)
        for name, entry in listings[current].entries.items():
            if _HIDDEN.match(name):
                continue
            if entry.is_symlink():
                # A broken link is a song to report or, without such a name, an absent drive: its listing will say so.
                if os.path.isdir(entry.path) or not (
                    is_audio(name) or is_side_file(name) or os.path.exists(entry.path)
                ):
                    waiting.append((entry.path, os.path.realpath(entry.path)))
                elif is_audio(name):
                    found.append(entry.path)
            elif entry.is_dir():
                waiting.appendleft((entry.path, os.path.join(real, name)))
            elif _AUDIO.search(name) and entry.is_file():
                found.append(entry.path)
    return sorted(found)


def expand(paths: AnyPath | Iterable[AnyPath]) -> list[str]:
    """Return files as given, and the audio files in folders, each starting with its folder as given."""
    files = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.path.expanduser(given)  # noqa: PTH111 (pathlib would drop a leading ./)
        if not os.path.lexists(path):
            raise UserError(f"there is no file or folder at {path_text(path)}")
        files += find_audio(path) if Path(path).is_dir() else [path]
    return list(dict.fromkeys(files))


def song_of_file(path: str) -> Song:
    """Return a file as a song, whose id is the path as given. A text or a picture is a song of only that."""
    is_lyrics = path.lower().endswith(_LYRICS_SUFFIXES)
    source = "lyrics" if is_lyrics else "cover" if is_side_file(path) else "path"
    files: dict[str, Any] = {source: str(Path(path).absolute())}
    return Song(path_text(path), **files)


def complete(song: Song, listing: Listing) -> Song:
    """Fill what a song lacks from its embedded tags, then from the side files in `listing`, its folder."""
    (folder, name), embedded = os.path.split(song.path), song.embedded
    stem = os.path.splitext(name)[0]
    key = folded(stem + ".")[:-1]

    def beside(suffixes: Collection[str], shared: Collection[str] = ()) -> str:
        for wanted in (*(key + suffix for suffix in suffixes), *shared):
            if names := listing.spellings.get(wanted):
                return os.path.join(folder, min(names, key=lambda other: not other.startswith(stem)))
        return ""

    def field(name: str) -> str:
        return tidy("; ".join(embedded.fields.get(name, ())))

    return replace(
        song,
        title=song.title or field("title"),
        artist=song.artist or field("artist"),
        album=song.album or field("album"),
        lyrics=song.lyrics or (song.path if embedded.has_lyrics else beside(_LYRICS_SUFFIXES)),
        cover=song.cover or (song.path if embedded.has_cover else beside(_IMAGE_SUFFIXES, _COVER_NAMES)),
    )
