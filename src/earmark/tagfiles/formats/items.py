"""What all formats of tag share: a list of items, each of which keeps the bytes that it was read from."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from earmark._util.text import decode_text, name_key
from earmark.tagfiles.formats.source import Splice

FRONT_COVER = 3
SEPARATOR = "; "

_LYRICS = re.compile(r"((un)?synced ?)?lyrics([-:].*)?|uslt")
_UNDECODED = re.compile(r"[\udc80-\udcff]")


class Picture(NamedTuple):
    kind: int  # as ID3 numbers them
    image: bytes


class Item(NamedTuple):
    """An ID3 frame, a Vorbis comment, an MP4 atom or the like. One that is not understood has nothing but `raw`."""

    name: str = ""  # of its field, in lower case
    texts: Sequence[str] = ()  # bytes that are not UTF-8 are held as surrogates; see `readable`
    key: str = ""  # where the format keeps it, such as TCON
    raw: bytes = b""
    picture: Picture | None = None
    alias: str = ""  # a second field that players take it for

    def holds(self, field: str) -> bool:
        return bool(self.name) and name_key(field) in (name_key(self.name), self.alias)


class TagBlock(ABC):
    """The one tag of a file that is written to. It may be yet to be made."""

    format: str
    items: list[Item]
    exists: bool
    # Turns the rendered tag, or None for no tag, into changes to the file. Raises `Missing` if the file can take none.
    place: Callable[[bytes | None], list[Splice]]
    side_effects: Sequence[str] = ()  # of any write, for the preview
    adds_in_front = False
    repeats_keys = False  # an item for each value, and not one for all

    @abstractmethod
    def read(self, raws: Iterable[bytes]) -> list[Item]:
        """Return the items that these bytes stand for."""

    @abstractmethod
    def keys(self, field: str, items: list[Item]) -> list[str]:
        """Return each key under which a new value of the field must go, for all players to see it."""

    @abstractmethod
    def make(self, key: str, texts: Sequence[str], like: Item | None = None) -> list[bytes]:
        """Return the raw items that hold these texts, in the place of the item `like`."""

    @abstractmethod
    def render(self, raws: list[bytes]) -> bytes:
        """Return the tag with these items in the place of its own."""

    def carry(self, item: Item) -> list[bytes]:
        """Return raw items that say what an item of another tag does, which this one would hide from players."""
        return []


def field_name(name: str) -> str:
    """Return the name under which a field is read. Lyrics of every kind are `lyrics`."""
    return "lyrics" if _LYRICS.fullmatch(name := name.lower()) else name


def keys_of(field: str, items: list[Item]) -> list[str]:
    """Return the keys under which the items hold a field."""
    return list(dict.fromkeys(item.key for item in items if item.holds(field)))


def lossless(content: bytes) -> str:
    """Decode what should be UTF-8, so that `stored` gives the same bytes even if it is not."""
    return content.decode("utf-8", "surrogateescape")


def stored(text: str) -> bytes:
    """Undo `lossless`."""
    return text.encode("utf-8", "surrogateescape")


def readable(text: str) -> str:
    """Guess the encoding of each value in a text that is not UTF-8."""
    if text.isascii() or not _UNDECODED.search(text):
        return text
    return ";".join(decode_text(stored(part)) if _UNDECODED.search(part) else part for part in text.split(";"))
