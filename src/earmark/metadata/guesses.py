"""Which of a file's values earmark wrote. The file itself says so, in one field, as docs/write.md describes."""

import json
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from earmark._util.text import folded, name_key
from earmark.metadata.tag import Item, readable

OWN_PREFIX = "EARMARK_"
MARK_FIELD = "EARMARK-GUESSED"  # No category's field has this name.


class Mark(NamedTuple):
    """A field as earmark left it: the values that it found there, and those that it added."""

    kept: list[str]
    guessed: list[str]


def own_field(category: str) -> str:
    """Return the field that holds a category's predictions. Vorbis comments allow only ASCII in a name."""
    return OWN_PREFIX + quote(folded(category).replace(" ", "_"), safe="").replace("~", "%7E").upper()


def is_own_field(field: str) -> bool:
    """Say whether a field is one of those that hold nothing but predictions."""
    return field.upper().startswith(OWN_PREFIX)


class Marks(dict[str, Mark]):
    """The mark of each field that has one, by its `name_key`."""

    @classmethod
    def read(cls, tags: list[list[Item]]) -> "Marks":
        """Return the marks in the first tag that has any."""
        texts = [text for items in tags for item in items if item.name == MARK_FIELD.lower() for text in item.texts]
        if not texts:
            return cls()
        try:
            fields = json.loads(texts[0]).items()
            return cls({field: Mark(*(list(map(str, mark[key])) for key in Mark._fields)) for field, mark in fields})
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            return cls()

    def text(self) -> str:
        """Return the value of `MARK_FIELD`. It is ASCII without `;`, so that no tagger recodes or splits it."""
        marks = {field: self[field]._asdict() for field in sorted(self)}
        return json.dumps(marks, separators=(",", ":")).replace(";", "\\u003b")

    def guessed(self, *fields: str) -> set[str]:
        """Return the folded guesses in any of these fields."""
        return {folded(value) for field in fields if (mark := self.get(name_key(field))) for value in mark.guessed}

    def unjoined(self, item: Item) -> Item:
        """Split a field's values again if a tagger has joined them, as saving ID3v2.4 as v2.3 does."""
        if not self or not (mark := self.get(name_key(item.name))) or len(item.texts) != 1:
            return item
        values = [*mark.kept, *mark.guessed]
        is_joined = len(values) > 1 and item.texts[0] in [joint.join(values) for joint in ("/", " / ", ",", ", ")]
        return item._replace(texts=values) if is_joined else item


def without(texts: Sequence[str], unwanted: set[str]) -> list[str]:
    """Return the texts less some folded values. The rest keeps its spelling and spacing."""
    if not unwanted:
        return list(texts)
    kept = [[part for part in text.split(";") if folded(readable(part)) not in unwanted] for text in texts]
    return [";".join(parts) for parts in kept if parts]
