"""CAL500 in its native layout (Turnbull, Barrington, Torres and Lanckriet 2007)."""

import re
from pathlib import Path

import numpy as np

from earmark._util.text import folded, tidy
from earmark.corpus.listing import Listing
from earmark.corpus.songs import Song
from earmark.corpus.table import read_lines
from earmark.corpus.table_formats import TableError
from earmark.corpus.tags import Category, Tag, from_flags

FILES = ("songNames.txt", "vocab.txt", "hardAnnotations.txt")

_WORD = re.compile(r"(NOT-)?(Emotion|Genre|Instrument|Song|Usage|Vocals)(-Best)?[-_]+(.+?)(-Solo)?", re.IGNORECASE)
# A song's name is `artist-title`. Six names have further hyphens, which in these three belong to the artist.
_NAME = re.compile(r"(chi-lites|go-gos|sir_mix-a-lot|[^-]*)-(.*)")


def is_cal500(listing: Listing) -> bool:
    """Return whether a folder holds CAL500's label files."""
    return any(listing.match(name) for name in (FILES[0], FILES[2]))


def parse_word(word: str) -> Tag | None:
    """Split a word of the vocabulary: `NOT-Song-Fast_Tempo` is the tag `NOT Fast Tempo` of the category `Song`."""
    if (match := _WORD.fullmatch(word)) is None:
        return None
    negation, category, best, name, solo = match.groups()
    parts = [negation and "NOT", name.replace("_", " "), best and "(best)", solo and "(solo)"]
    return Tag(category.capitalize(), tidy(" ".join(filter(None, parts))))


def read_cal500(files: list[Path], audio: list[str]) -> tuple[list[Song], list[Category]]:
    """Read the three `FILES`. A song's audio is the first file in `audio` that has its name."""
    names, words, annotations = (read_lines(path) for path in files)
    for path, lines in ((files[0], names), (files[1], words)):
        first_rows: dict[str, int] = {}
        for row, line in lines:
            if first_rows.setdefault(line, row) != row:
                raise TableError(path, f"{line!r} is also in row {first_rows[line]}", row)
    if len(annotations) != len(names):
        raise TableError(files[2], f"{len(annotations)} rows for the {len(names)} songs of {files[0].name}")
    flags = np.empty((len(names), len(words)), dtype=np.int8)
    for song, (row, line) in enumerate(annotations):
        cells = re.findall(r"[^,;\s]+", line)
        if len(cells) != len(words) or not set(cells) <= {"0", "1"}:
            raise TableError(files[2], f"expected a 0 or 1 for each of the {len(words)} words of {files[1].name}", row)
        flags[song] = cells

    columns: dict[str, dict[str, int]] = {}
    for column, (row, word) in enumerate(words):
        if (tag := parse_word(word)) is None:
            raise TableError(files[1], f"{word!r} belongs to none of CAL500's six categories", row)
        columns.setdefault(tag.category, {})[tag.name] = column
    categories = [from_flags(name, list(tags), flags[:, list(tags.values())]) for name, tags in columns.items()]

    paths = {folded(Path(path).stem): path for path in reversed(audio)}
    return [_song(name, paths.get(folded(name), "")) for _, name in names], categories


def _song(name: str, path: str) -> Song:
    artist, title = match.groups() if (match := _NAME.fullmatch(name)) else ("", name)
    return Song(name, path, title=title.replace("_", " "), artist=artist.replace("_", " "))


def tag_name(name: str) -> str:
    """Let `only_tags` spell a tag as the vocabulary does."""
    tag = parse_word(name)
    return f"{tag.category}:{tag.name}" if tag else name
