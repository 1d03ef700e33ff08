"""What an audio file says about itself."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from earmark._util.text import folded, split_values
from earmark.metadata.containers import read_tags
from earmark.metadata.guesses import MARK_FIELD, Marks, is_own_field, without
from earmark.metadata.source import Source
from earmark.metadata.tag import FRONT_COVER, Item, readable

VERSION = 1  # rises whenever a file gives other fields, lyrics or pictures than before
MAX_FIELD_CHARACTERS = 2000

Fields = dict[str, list[str]]


@dataclass(frozen=True)
class Embedded:
    """Short text fields by lower-case name. Lyrics and pictures stay in the file until `corpus.content` reads them."""

    fields: Fields = field(default_factory=dict)  # without the values that earmark added to the user's fields
    has_lyrics: bool = False
    has_cover: bool = False
    problem: str = ""  # a read error, which may pass: such a result is never cached
    guesses: Fields = field(default_factory=dict)  # those values, and the `earmark_` fields, which are in both


class Content(NamedTuple):
    fields: Fields  # of any length, `lyrics` among them
    guesses: Fields
    pictures: list[bytes]  # front covers first


def read_embedded(path: str | Path) -> Embedded:
    """Read a file's tags. A file that is absent, damaged or not audio has none; decoding it will say why."""
    try:
        if not Path(path).is_file():  # Opening a named pipe would wait for ever.
            return Embedded()
        fields, guesses, pictures = read_content(path)
    except OSError as error:
        return Embedded(problem=f"cannot read its tags: {error.strerror or error}")
    has_lyrics = bool(fields.pop("lyrics", None))
    short = {name: [text for text in texts if len(text) <= MAX_FIELD_CHARACTERS] for name, texts in fields.items()}
    return Embedded({name: texts for name, texts in short.items() if texts}, has_lyrics, bool(pictures), "", guesses)


def read_all_embedded(paths: list[str]) -> list[Embedded]:
    """Read the tags of several files."""
    return [read_embedded(path) for path in paths]


def read_content(path: str | Path) -> Content:
    """Return all the text and pictures in a file's tags. Raises `OSError` if it cannot be read."""
    with Path(path).open("rb") as file:
        tags = read_tags(Source(file)).all
    marks = Marks.read(tags)
    fields: Fields = {}
    guesses: Fields = {}
    for items in tags:
        own, guessed = _fields(items, marks)
        fields, guesses = own | fields, guessed | guesses
    fields.pop(MARK_FIELD.lower(), None)
    guesses |= {name: _values(texts) for name, texts in fields.items() if is_own_field(name)}
    pictures = [item.picture for items in tags for item in items if item.picture and item.picture.image]
    return Content(fields, guesses, [image for _, image in sorted(pictures, key=lambda p: p.kind != FRONT_COVER)])


def _fields(items: list[Item], marks: Marks) -> tuple[Fields, Fields]:
    """Return the distinct texts of each field in one tag, and apart from them its guesses."""
    own: Fields = {}
    guessed: Fields = {}
    for item in map(marks.unjoined, items):
        texts = [part for text in item.texts for part in readable(text).split("\0")]
        if marks and (unwanted := marks.guessed(item.name, item.alias)):
            found = [value for value in _values(texts) if folded(value) in unwanted]
            guessed.setdefault(item.alias or item.name, []).extend(found)
            texts = without(texts, unwanted)
        for name in filter(None, (item.name, item.alias)):
            own.setdefault(name, []).extend(texts)
    return _distinct(own), _distinct(guessed)


def _distinct(fields: Fields) -> Fields:
    tidied = {name: list(dict.fromkeys(filter(None, map(str.strip, texts)))) for name, texts in fields.items()}
    return {name: texts for name, texts in tidied.items() if texts}


def _values(texts: list[str]) -> list[str]:
    return [value for text in texts for value in split_values(text)]
