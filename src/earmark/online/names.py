"""Whether a reply is about the song that was asked for."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from earmark._util.text import tidy
from earmark.corpus.songs import Song

LONGEST_NAME = 300
MOST_ARTISTS = 20
_NO_ARTIST = {"unknown", "unknownartist", "variousartists"}

# Letters that Unicode does not split into a base and an accent. Only the accents of the Latin, Greek and Cyrillic
# alphabets are dropped: in other scripts a mark makes another word.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "&": " and ", "+": " and "}
    | dict.fromkeys(map(chr, range(0x300, 0x370)), "")
)
_FEATURING = r"(?:(?:feat|ft)(?:\.\s?|\s)|featuring\s)"
_BRACKETED_GUESTS = re.compile(rf"\s?[(\[]{_FEATURING}((?:[^()\[\]]|\([^()]*\))*)(?:[)\]]|$)", re.IGNORECASE)
# Outside brackets and without its dot, "feat" may be a noun. It then counts only in lower case, before a name.
_BARE_GUESTS = re.compile(r"\s(?:- )?((?i:feat\.\s?|ft\.\s?|featuring\s)|(?:feat|ft)\s(?![a-z]))([^(\[]*[^(\[\s])")
_NUMBER = r"(?:\d[\d,.]*|one|two|three|four|five|six|seven|eight|nine|ten|twelve|\w+teen|twenty|fifty|hundred|thousand)"
# "Ft." is feet after a number, and Fort after a preposition. An artist's name may well end in a number: "Maroon 5".
_FEET_IN_TITLE = re.compile(rf"(?i:(?<!\S){_NUMBER} ft)|\b(?i:to|in|from|of|at|the) Ft")
_FEET_IN_ARTIST = re.compile(rf"^(?i:(?:the )?{_NUMBER}) Ft")
_SEVERAL = re.compile(r" ?; ?| [/•·] ")
_JOINER = re.compile(r"[,;/&+•·×]|\b(?:and|with|x|vs)\b", re.IGNORECASE)
_EDITION_WORD = r"(?:\d{4}|\d+th|digital(?:ly)?|re-?master(?:ed)?|album|single|lp|radio|edit|version|mono|stereo|live"
_EDITION_WORD += r"|explicit|bonus|tracks?|deluxe|expanded|anniversary|edition|(?:disc|cd) ?\d+)"
_EDITION_WORDS = rf"{_EDITION_WORD}(?:[ /]+{_EDITION_WORD})*"
_EDITION = re.compile(rf"\s(?:[(\[]{_EDITION_WORDS}[)\]]|- {_EDITION_WORDS}$)", re.IGNORECASE)


class Question(NamedTuple):
    """The names under which an answer is stored."""

    names: Sequence[str]
    # The names as they were once sent in a way that missed songs. Only what was found under them still counts.
    former: Sequence[str] = ()


class Query(NamedTuple):
    """The names of a song as they are sent: without guests, and without notes such as "(2011 Remaster)"."""

    artist: str  # the first of several
    title: str
    album: str
    credit: str  # all the artists, as the song has them
    others: tuple[str, ...]  # the further artists and the guests, whom a reply may name too

    def question(self, subject: str) -> Question:
        """Return the question about the song's title or its album."""
        return Question([self.artist, subject], [self.credit, subject])


def query_for(song: Song) -> Query | None:
    """Return nothing for a song that lacks a real title or artist."""
    credit, title, album = map(_tidy, (song.artist, song.title, song.album))
    artist, *others = _artists(credit)
    if not artist or not title or _skeleton(artist) in _NO_ARTIST:
        return None
    others += _split_guests(title, _FEET_IN_TITLE)[1]
    return Query(artist, _bare(title), _bare(album), _split_guests(credit, _FEET_IN_ARTIST)[0], tuple(others))


def spellings(artist: str) -> list[str]:
    """The name as it is, then "Ruth Brown" for "Brown, Ruth". Both, since "Tyler, The Creator" is in order already."""
    last, _, first = artist.partition(", ")
    return [artist, f"{first} {last}"] if first and "," not in first and " & " not in first else [artist]


def same_artist(one: str, other: str) -> bool:
    """Return whether two credits have the same first artist."""
    ones, others = (_forms(_artists(_tidy(name))[0]) for name in (one, other))
    return bool(ones & others)


def is_by(query: Query, credit: str) -> bool:
    """Return whether a reply credits the song's first artist, alone or beside another of the song's artists.

    "Lantern & Moth" is not Lantern unless the song names Moth too: it may be another band.
    """
    if same_artist(query.artist, credit):
        return True
    credit = _tidy(credit)
    cuts = [(0, 0), *(found.span() for found in _JOINER.finditer(credit)), (len(credit), len(credit))]
    # A name may hold joiners itself, so every run of parts may be one.
    runs = (credit[start:stop].strip() for (_, start), (stop, _) in combinations(cuts[:MOST_ARTISTS], 2))
    named = {_skeleton(run) for run in runs}
    others = {form for other in query.others for name in (other, *_JOINER.split(other)) for form in _forms(name)}
    first = _forms(query.artist)
    return bool(named & first and named & others - first)


def same_title(one: str, other: str) -> bool:
    """Return whether two titles differ in no more than spelling, guests and edition."""
    return _skeleton(_bare(_tidy(one))) == _skeleton(_bare(_tidy(other))) != ""


def is_song(query: Query, artist: str | None, title: str | None) -> bool:
    """Return whether a reply's names are those of the song."""
    return is_by(query, artist or "") and same_title(query.title, title or "")


def _artists(credit: str) -> list[str]:
    """Return the artists of a credit and then their guests. There is at least one, if only an empty name."""
    hosts, guests = _split_guests(credit, _FEET_IN_ARTIST)
    return [name for name in _SEVERAL.split(hosts) if name] + guests or [""]


def _split_guests(name: str, feet: re.Pattern[str]) -> tuple[str, list[str]]:
    """Return a name without its guests, and the guests. Where `feet` matches, "ft" does not mean "featuring"."""
    guests = _BRACKETED_GUESTS.findall(name)
    name = _BRACKETED_GUESTS.sub("", name) or name
    measures = {found.end() - len("ft") for found in feet.finditer(name)}
    position = 0
    while found := _BARE_GUESTS.search(name, position):
        if found.start(1) not in measures:
            return name[: found.start()] + name[found.end() :], [*guests, found[2]]
        position = found.start(1)
    return name, guests


def _forms(artist: str) -> set[str]:
    return {_skeleton(form) for form in spellings(artist.strip())} - {""}


def _tidy(name: str) -> str:
    """One line in composed form; nothing for what is too long to be a name."""
    if len(name) > LONGEST_NAME:
        return ""
    return "".join(letter for letter in tidy(name) if unicodedata.category(letter) not in ("Cc", "Cs"))


def _bare(title: str) -> str:
    return _EDITION.sub("", _split_guests(_EDITION.sub("", title), _FEET_IN_TITLE)[0])


def _skeleton(name: str) -> str:
    """Letters and digits, less a leading "The". A name that has none, such as "!!!", stands for itself."""
    plain = unicodedata.normalize("NFKD", name).casefold().translate(_PLAIN).removeprefix("the ")
    return "".join(letter for letter in plain if unicodedata.category(letter)[0] in "LMN") or name
