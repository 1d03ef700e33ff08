"""Changing a tag in memory. Items of other fields stay the bytes that they were."""

from collections.abc import Iterable, Sequence

from earmark._util.text import folded, name_key, split_values
from earmark.errors import Missing
from earmark.metadata.containers import read_tags, why_not_writable
from earmark.metadata.guesses import MARK_FIELD, Mark, Marks, is_own_field, without
from earmark.metadata.source import Source, Splice
from earmark.metadata.tag import SEPARATOR, Item, readable

# Players show only the first of several values in these.
_ONE_STRING = ("comment", "grouping")


class Editor:
    """The tag that a file is to get. It starts as the present one or, if that is empty, as what it would hide."""

    def __init__(self, source: Source) -> None:
        tags = read_tags(source)
        if tags.main is None:
            raise Missing(why_not_writable(source))
        self.tag, self._others = tags.main, tags.others
        self.marks = Marks.read(tags.all)
        # The marks are no item until `finish`, so that the positions of the others do not depend on them.
        self.items = [item for item in self.tag.items or self.carried() if item.name != MARK_FIELD.lower()]

    @property
    def raws(self) -> list[bytes]:
        return [item.raw for item in self.items]

    def carried(self) -> list[Item]:
        """Return what the file's other tags say, as items of this one. Players read only one tag."""
        raws: list[bytes] = []
        seen: set[str] = set()
        for items in self._others:
            new = [
                item for item in items if (item.picture or (item.name and any(item.texts))) and item.name not in seen
            ]
            raws += [raw for item in new for raw in self.tag.carry(item)]
            seen |= {item.name for item in new}
        return self.tag.read(raws)

    def values(self, field: str) -> list[str]:
        """Return a field's distinct values, guesses included."""
        return _values(self._texts(field))

    def guesses(self, field: str) -> list[str]:
        """Return those of a field's values that earmark wrote."""
        guessed = self.marks.guessed(field)
        return [value for value in self.values(field) if is_own_field(field) or folded(value) in guessed]

    def set(self, field: str, values: list[str], guesses: list[str]) -> None:
        """Give a field these values, of which `guesses` are earmark's. The user's that stay keep their place."""
        old_guesses = set(map(folded, self.guesses(field)))
        unwanted = old_guesses | (set(map(folded, self.values(field))) - set(map(folded, values)))
        kept = without(self._texts(field), unwanted)
        present = set(map(folded, _values(kept)))
        added = [value for value in values if folded(value) not in present]
        keys = self.tag.keys(field, self.items) if added else []
        # Where each value is an item, the new ones follow the last. Otherwise they join the first, which players read.
        is_one_string = name_key(field) in _ONE_STRING
        own = [(index, item) for index, item in enumerate(self.items) if item.holds(field)]
        takers = {
            item.key: index for index, item in (own if self.tag.repeats_keys and not is_one_string else own[::-1])
        }

        def make(key: str, texts: Sequence[str], like: Item | None) -> list[bytes]:
            texts = [text for text in texts if text.strip()]
            return self.tag.make(key, [SEPARATOR.join(texts)] if is_one_string else texts, like) if texts else []

        raws = [[item.raw] for item in self.items]
        for index, item in own:
            texts = without(self.marks.unjoined(item).texts, unwanted)
            texts += added if item.key in keys and takers[item.key] == index else []
            if texts != list(item.texts):
                raws[index] = make(item.key, texts, item)
        new = [raw for key in keys if key not in takers for raw in make(key, [*dict.fromkeys(kept), *added], None)]
        self._assemble((raw for group in raws for raw in group), new)
        self.mark(field, guesses)

    def stored(self, field: str) -> list[tuple[int, bytes]]:
        """Return the position and the bytes of each item of a field."""
        return [(index, item.raw) for index, item in enumerate(self.items) if item.holds(field)]

    def restore(self, field: str, stored: list[tuple[int, bytes]]) -> None:
        """Put back what `stored` returned."""
        raws = [item.raw for item in self.items if not item.holds(field)]
        for index, raw in stored:
            raws.insert(index, raw)
        self._assemble(raws)

    def mark(self, field: str, guesses: list[str]) -> None:
        """Record which of a field's values are earmark's."""
        if is_own_field(field):
            return
        # A tagger may have copied a guess into ID3v1, where it would pass for the user's once its mark is gone.
        elsewhere = _values(
            text for items in self._others for item in items if item.holds(field) for text in item.texts
        )
        marked, guessed = self.marks.guessed(field), set(map(folded, guesses))
        copies = [value for value in elsewhere if folded(value) in marked - guessed]
        kept = [value for value in self._values_in_tag(field) if folded(value) not in guessed]
        copies = [value for value in copies if folded(value) not in map(folded, kept)]
        self.marks.pop(name_key(field), None)
        if guesses or copies:
            self.marks[name_key(field)] = Mark([] if name_key(field) in _ONE_STRING else kept, [*guesses, *copies])

    def finish(self) -> None:
        """Store the marks."""
        if self.marks:
            self._assemble(self.raws, self.tag.make(self.tag.keys(MARK_FIELD, [])[0], [self.marks.text()]))

    def splices(self, *, remove_tag: bool = False) -> list[Splice]:
        """Return the changes to the file, or raise `Missing` if it cannot take them."""
        return self.tag.place(None if remove_tag else self.tag.render(self.raws))

    def _assemble(self, raws: Iterable[bytes], new: Sequence[bytes] = ()) -> None:
        self.items = self.tag.read([*new, *raws] if self.tag.adds_in_front else [*raws, *new])

    def _values_in_tag(self, field: str) -> list[str]:
        return _values(self._texts_in(self.items, field))

    def _texts(self, field: str) -> list[str]:
        """Return a field's texts or, if this tag has none, the user's in the next tag that has."""
        if (texts := self._texts_in(self.items, field)) or is_own_field(field):
            return texts
        elsewhere = (without(self._texts_in(items, field), self.marks.guessed(field)) for items in self._others)
        return next(filter(None, elsewhere), [])

    def _texts_in(self, items: list[Item], field: str) -> list[str]:
        return [text for item in items if item.holds(field) for text in self.marks.unjoined(item).texts if text.strip()]


def _values(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(value for text in texts for value in split_values(readable(text).replace("\0", ";"))))
