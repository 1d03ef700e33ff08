"""What an audio file says about itself."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from earmark._util.text import name_key
from earmark.tagfiles.formats.containers import read_tags
from earmark.tagfiles.formats.items import FRONT_COVER, Item, readable
from earmark.tagfiles.formats.source import Source
from earmark.tagfiles.marks import (
    MARK_FIELD,
    ONE_STRING,
    UNCONFIRMED,
    Mark,
    Marks,
    Standing,
    Written,
    field_values,
    is_mark,
    is_own_field,
    own_category,
    signature,
    token,
    tokens,
    without,
)

VERSION = 1  # rises whenever a file gives other fields, lyrics or pictures than before
MAX_FIELD_CHARACTERS = 2000

Fields = dict[str, list[str]]


@dataclass(frozen=True)
class Embedded:
    """Short text fields by lower-case name. Lyrics and pictures stay in the file until `corpus.content` reads them.

    A file alone cannot tell a guess that was copied into it from a label. `labels.albums` can.
    """

    fields: Fields = field(default_factory=dict)  # without the guesses that earmark added to the user's fields
    has_lyrics: bool = False
    has_cover: bool = False
    problem: str = ""  # a read error, which may pass: such a result is never cached
    guesses: Fields = field(default_factory=dict)  # those guesses, and the ones in `earmark_` fields, which are in both
    mark_text: str = ""  # see `marks`

    @cached_property
    def marks(self) -> Marks:
        """The mark of each field that earmark has written to."""
        return Marks.parse(self.mark_text)

    def values(self, key: str) -> list[str]:
        """Return all the values of a field, by its `name_key`."""
        texts = self._texts.get(key, [])
        return self.marks[key].split(texts) if key in self.marks else field_values(texts)

    def signature(self, key: str) -> str:
        """Return the `marks.signature` of a field."""
        return signature(self.values(key), self.marks.get(key))

    @cached_property
    def _texts(self) -> Fields:
        texts: Fields = {}
        apart = ((name, guesses) for name, guesses in self.guesses.items() if not is_own_field(name))
        for name, own in chain(self.fields.items(), apart):
            texts.setdefault(name_key(name), []).extend(own)
        return texts


class Content(NamedTuple):
    fields: Fields  # of any length, `lyrics` among them
    guesses: Fields
    pictures: list[bytes]  # front covers first
    marks: Marks


def read_embedded(path: str | Path) -> Embedded:
    """Read a file's tags. A file that is absent, damaged or not audio has none; decoding it will say why."""
    try:
        if not Path(path).is_file():  # Opening a named pipe would wait for ever.
            return Embedded()
        fields, guesses, pictures, marks = read_content(path)
    except OSError as error:
        return Embedded(problem=f"cannot read its tags: {error.strerror or error}")
    has_lyrics = bool(fields.pop("lyrics", None))
    short = {name: [text for text in texts if len(text) <= MAX_FIELD_CHARACTERS] for name, texts in fields.items()}
    fields = {name: texts for name, texts in short.items() if texts}
    return Embedded(fields, has_lyrics, bool(pictures), "", guesses, marks.text())


def read_content(path: str | Path) -> Content:
    """Return all the text and pictures in a file's tags. Raises `OSError` if it cannot be read."""
    with Path(path).open("rb") as file:
        tags = read_tags(Source(file)).all
    marked = next((number for number, items in enumerate(tags) if any(map(is_mark, items))), len(tags))
    marks = Marks.read(chain.from_iterable(tags))
    texts: Fields = {}
    for number, items in enumerate(tags):
        found = _texts(items)
        texts = (_without_copies(found, marks, texts) if number > marked else found) | texts
    texts.pop(MARK_FIELD.lower(), None)
    fields, guesses = dict(texts), {}
    for name in texts:
        if mark := _whole_mark(name, texts[name], marks):
            marks[name_key(name)] = mark
            values, unconfirmed = mark.split(texts[name]), tokens(mark.values(*UNCONFIRMED))
            guesses[name] = [value for value in values if token(value) in unconfirmed]
            if not is_own_field(name):
                fields[name] = without(texts[name], unconfirmed, tokens(values))
    for item in tags[0] if marks else ():
        if item.alias in guesses:
            fields[item.name] = without(texts.get(item.name, []), tokens(guesses[item.alias]), ())
    pictures = [item.picture for items in tags for item in items if item.picture and item.picture.image]
    images = [image for _, image in sorted(pictures, key=lambda picture: picture.kind != FRONT_COVER)]
    return Content(_distinct(fields), _distinct(guesses), images, marks)


def _texts(items: list[Item]) -> Fields:
    """Return the distinct texts of each field in one tag."""
    found: Fields = {}
    for item in items:
        for name in filter(None, (item.name, item.alias)):
            found.setdefault(name, []).extend(part for text in item.texts for part in readable(text).split("\0"))
    return _distinct(found)


def _without_copies(found: Fields, marks: Marks, above: Fields) -> Fields:
    """Return the texts of a tag below the marked one, less the guesses that a tagger has copied there, as into ID3v1.

    A mark of version 1 lists such a copy as if it were still in its field. That is put right in `marks`.
    """
    for name, texts in found.items():
        if mark := marks.get(name_key(name)):
            values, guessed = mark.split(texts), tokens([*mark.guessed, *mark.written])
            found[name] = without(texts, guessed, tokens(values))
            if mark.album is None:
                copies = tokens(values) - tokens(mark.split(above.get(name, ())))
                written = {value: each for value, each in mark.written.items() if token(value) not in copies}
                marks[name_key(name)] = mark._replace(written=written)
    return _distinct(found)


def _whole_mark(name: str, texts: list[str], marks: Marks) -> Mark | None:
    """Return a field's mark, with what version 1 left unsaid."""
    mark = marks.get(name_key(name))
    if mark is None and is_own_field(name):  # All of such a field was taken for guesses.
        guessed = field_values(texts)
        return Mark([], guessed, dict.fromkeys(guessed, Written(own_category(name), Standing.GUESS)))
    if mark and mark.album is None and name_key(name) in ONE_STRING:  # The user's values were not listed.
        return mark._replace(typed=sorted(tokens(field_values(texts)) - tokens(mark.guessed)))
    return mark


def _distinct(fields: Fields) -> Fields:
    tidied = {name: list(dict.fromkeys(filter(None, map(str.strip, texts)))) for name, texts in fields.items()}
    return {name: texts for name, texts in tidied.items() if texts}
