"""Whether a reply is about the song that was asked for."""

import re
import unicodedata
from typing import NamedTuple

from earmark.corpus.songs import Song

LONGEST_NAME = 300
_NO_ARTIST = {"unknown", "unknownartist", "variousartists"}

# Letters that Unicode does not split into a base and an accent. Only the accents of the Latin, Greek and Cyrillic
# alphabets are dropped: in other scripts a mark makes another word.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "&": " and ", "+": " and "}
    | dict.fromkeys(map(chr, range(0x300, 0x370)), "")
)
_GUESTS = re.compile(r"\s[(\[]?(?:feat\.?|ft\.?|featuring)\s.*", re.IGNORECASE)
_EDITION_WORD = r"(?:\d{4}|\d+th|digital(?:ly)?|re-?master(?:ed)?|album|single|lp|radio|edit|version|mono|stereo|live"
_EDITION_WORD += r"|explicit|bonus|tracks?|deluxe|expanded|anniversary|edition|(?:disc|cd) ?\d+)"
_EDITION_WORDS = rf"{_EDITION_WORD}(?:[ /]+{_EDITION_WORD})*"
_EDITION = re.compile(rf"\s(?:[(\[]{_EDITION_WORDS}[)\]]|- {_EDITION_WORDS}$)", re.IGNORECASE)


class Query(NamedTuple):
    """The names of a song as they are sent: without guests, and without notes such as "(2011 Remaster)"."""

    artist: str
    title: str
    album: str


def query_for(song: Song) -> Query | None:
    """Return nothing for a song that lacks a real title or artist."""
    artist, title, album = map(_tidy, (song.artist, song.title, song.album))
    if not artist or not title or _skeleton(artist) in _NO_ARTIST:
        return None
    return Query(_GUESTS.sub("", artist), _bare(title), _bare(album))


def spellings(artist: str) -> list[str]:
    """The name as it is, then "Ruth Brown" for "Brown, Ruth". Both, since "Tyler, The Creator" is in order already."""
    last, _, first = artist.partition(", ")
    return [artist, f"{first} {last}"] if first and "," not in first and " & " not in first else [artist]


def same_artist(one: str, other: str) -> bool:
    ones, others = ({_skeleton(form) for form in spellings(_GUESTS.sub("", _tidy(name)))} for name in (one, other))
    return bool(ones & others - {""})


def same_title(one: str, other: str) -> bool:
    return _skeleton(_bare(_tidy(one))) == _skeleton(_bare(_tidy(other))) != ""


def is_song(query: Query, artist: str | None, title: str | None) -> bool:
    return same_artist(query.artist, artist or "") and same_title(query.title, title or "")


def _tidy(name: str) -> str:
    """One line in composed form; nothing for what is too long to be a name."""
    if len(name) > LONGEST_NAME:
        return ""
    line = " ".join(unicodedata.normalize("NFC", name).split())
    return "".join(letter for letter in line if unicodedata.category(letter) not in ("Cc", "Cs"))


def _bare(title: str) -> str:
    return _GUESTS.sub("", _EDITION.sub("", title))


def _skeleton(name: str) -> str:
    """Letters and digits, less a leading "The". A name that has none, such as "!!!", stands for itself."""
    plain = unicodedata.normalize("NFKD", name).casefold().translate(_PLAIN).removeprefix("the ")
    return "".join(letter for letter in plain if unicodedata.category(letter)[0] in "LMN") or name
