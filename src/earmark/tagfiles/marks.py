"""Which of a file's values earmark wrote. The file itself says so, in one field, as docs/formats.md describes."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from earmark._util.text import folded, spelling_key, split_values
from earmark.tagfiles.formats.items import Item, readable

OWN_PREFIX = "EARMARK_"
MARK_FIELD = "EARMARK-GUESSED"  # No category's field has this name.
ONE_STRING = ("comment", "grouping")  # Players show only the first of several values in these.

_TOKEN = re.compile(r"#[0-9a-f]{6}")
_JOINT = re.compile(r"(\s*(?:[/,|]|\\+)\s*)")  # besides `;`, which always parts values
_MOST_JOINTS_IN_A_VALUE = 8


class Standing(IntEnum):
    """Where a song stands with a tag, from the weakest claim to the strongest. `labels.standings` decides it."""

    NONE = 0
    GUESS = 1  # the model's
    ACCEPTED = 2  # by Accept all, unheard
    DISMISSED = 3  # a guess that the user took out of the file or of the predictions
    KEPT = 4  # a guess that may be the user's by now, as another program has since changed its field on the album
    REJECTED = 5  # by a no
    YOURS = 6  # by a label, a playlist or a yes


REPLACEABLE = (Standing.GUESS, Standing.ACCEPTED)  # the values in a file that a later verdict may remove
UNCONFIRMED = (*REPLACEABLE, Standing.KEPT)  # those that are no labels


class Written(NamedTuple):
    """What earmark knows of a value that it wrote. The category is empty where a mark of version 1 does not say."""

    category: str
    standing: Standing
    first_name: str = ""  # of its tag, if that had been renamed or merged, which may be undone


class Mark(NamedTuple):
    """A field as earmark left it. Version 1 stored only `typed` and `guessed`."""

    typed: list[str]  # the values that earmark did not write; in a comment, which may be private, their `token`s
    guessed: list[str]  # earmark's guesses, with any that have left the field but live on as copies elsewhere
    written: dict[str, Written]
    origin: str | None = None  # the field's `signature`
    album: str | None = None  # what the album's songs held: see `labels.albums`

    @classmethod
    def first_version(cls, typed: list[str], guessed: list[str]) -> "Mark":
        return cls(typed, guessed, dict.fromkeys(guessed, Written("", Standing.GUESS)))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Mark":
        mark = cls.first_version(list(map(str, stored["kept"])), list(map(str, stored["guessed"])))
        if "written" in stored:
            written = {
                value: Written(str(category), Standing[standing.upper()], *map(str, name))
                for value, (category, standing, *name) in stored["written"].items()
            }
            mark = mark._replace(written=written)
        return mark._replace(origin=str(stored["origin"]), album=str(stored["album"])) if "album" in stored else mark

    def to_json(self) -> dict[str, Any]:
        stored: dict[str, Any] = {"kept": self.typed, "guessed": self.guessed}
        if self != self.first_version(self.typed, self.guessed):
            stored["written"] = {
                value: [category, standing.name.lower(), *([name] if name else [])]
                for value, (category, standing, name) in self.written.items()
            }
        return stored if self.album is None else stored | {"origin": self.origin, "album": self.album}

    def values(self, *standings: Standing) -> list[str]:
        """Return the written values that have one of these standings."""
        return [value for value, written in self.written.items() if written.standing in standings]

    def split(self, texts: Iterable[str]) -> list[str]:
        """Return the field's values, parted again where a tagger has joined earmark's to others."""
        if not any(map(_JOINT.search, values := field_values(texts))):
            return values
        return unjoined(values, tokens([*self.guessed, *self.written]), tokens(self.typed))


class Marks(dict[str, Mark]):
    """The mark of each field that has one, by its `name_key`."""

    @classmethod
    def read(cls, items: Iterable[Item]) -> "Marks":
        """Return the marks among a tag's items."""
        return cls.parse(next((text for item in items if is_mark(item) for text in item.texts), ""))

    @classmethod
    def parse(cls, text: str) -> "Marks":
        """Undo `text`. Damaged marks mark nothing."""
        try:
            return cls({field: Mark.from_json(mark) for field, mark in json.loads(text or "{}").items()})
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            return cls()

    def text(self) -> str:
        """Return the value of `MARK_FIELD`. It is ASCII without `;`, so that no tagger recodes or splits it."""
        marks = {field: self[field].to_json() for field in sorted(self)}
        return json.dumps(marks, separators=(",", ":")).replace(";", "\\u003b") if marks else ""


def is_mark(item: Item) -> bool:
    """Say whether an item holds the marks."""
    return item.name == MARK_FIELD.lower()


def own_field(category: str) -> str:
    """Return the field that holds a category's predictions. Vorbis comments allow only ASCII in a name."""
    return OWN_PREFIX + quote(folded(category).replace(" ", "_"), safe="").replace("~", "%7E").upper()


def is_own_field(field: str) -> bool:
    """Say whether a field is one of those that `own_field` names."""
    return field.upper().startswith(OWN_PREFIX)


def own_category(field: str) -> str:
    """Undo `own_field`, but for case."""
    return unquote(field[len(OWN_PREFIX) :].lower()).replace("_", " ")


@lru_cache(2**14)
def token(value: str) -> str:
    """Return a short stand-in for a value in any of its spellings. A token stands for itself."""
    return value if _TOKEN.fullmatch(value) else f"#{_digest(spelling_key(value))}"


def tokens(values: Iterable[str]) -> set[str]:
    """Return the `token` of each value."""
    return set(map(token, values))


def signature(values: Collection[str], mark: Mark | None = None) -> str:
    """Return a digest that changes when another program changes a field, and not when earmark does.

    It is empty for a field in which nobody else has put anything.
    """
    present = _digest(*sorted(tokens(values))) if values else ""
    if mark is None:
        return present
    origin = signature(mark.typed) if mark.origin is None else mark.origin
    is_as_left = tokens(values) == tokens([*mark.typed, *mark.values(*UNCONFIRMED, Standing.YOURS)])
    return origin if is_as_left else _digest(origin, present)


def _digest(*texts: str) -> str:
    return hashlib.sha256(" ".join(texts).encode(errors="surrogatepass")).hexdigest()[:6]


def field_values(texts: Iterable[str]) -> list[str]:
    """Return the distinct values in a field's texts."""
    return list(dict.fromkeys(value for text in texts for value in split_values(readable(text).replace("\0", ";"))))


def unjoined(values: Sequence[str], wanted: set[str], others: Collection[str] = ()) -> list[str]:
    """Part each value that joins one of `wanted` to something else, as saving ID3v2.4 as v2.3 does.

    `wanted` and `others` are the tokens of values that are known to be whole, such as `Pop/Rock`.
    """
    known, lacking = {*wanted, *others}, wanted - tokens(values)
    parted = (parts(value, known) if lacking else [value] for value in values)
    chosen = (each if lacking & tokens(each) else [value] for value, each in zip(values, parted, strict=True))
    return list(dict.fromkeys(part for each in chosen for part in each))


def parts(value: str, known: Collection[str]) -> list[str]:
    """Cut a value around the longest stretches whose tokens are `known`. What lies between them stays in one piece."""
    pieces = _JOINT.split(value)  # words and joints in turn
    if len(pieces) == 1 or token(value) in known:
        return [value]
    found, start, unknown_from = [], 0, 0
    while start < len(pieces):
        ends = range(min(len(pieces), start + 2 * _MOST_JOINTS_IN_A_VALUE + 1), start, -2)
        if end := next((end for end in ends if token("".join(pieces[start:end])) in known), None):
            found += ["".join(pieces[unknown_from : max(start - 1, 0)]), "".join(pieces[start:end])]
            start = unknown_from = end + 1
        else:
            start += 2
    return list(filter(None, [*found, "".join(pieces[unknown_from:])]))


def without(texts: Sequence[str], unwanted: set[str], known: Collection[str]) -> list[str]:
    """Return the texts less the values with some tokens. The rest keeps its spelling and spacing.

    `known` are the tokens of all the field's values. A text that joins an unwanted one to others is parted.
    """
    result = []
    for text in texts:
        kept, are_parted = [], False
        for written in text.split(";"):
            found = parts(readable(written).strip(), known)
            if unwanted.isdisjoint(tokens(found)):
                kept.append(written)
            else:
                kept += [part for part in found if token(part) not in unwanted]
                are_parted |= len(found) > 1
        result += list(map(str.strip, kept)) if are_parted else [";".join(kept)] if kept else []
    return result
