"""Changing a tag in memory. Items of other fields stay the bytes that they were."""

from collections.abc import Iterable, Sequence
from itertools import chain

from earmark._util.text import name_key
from earmark.errors import Missing
from earmark.tagfiles.formats.containers import read_tags, why_not_writable
from earmark.tagfiles.formats.items import SEPARATOR, Item
from earmark.tagfiles.formats.source import Source, Splice
from earmark.tagfiles.marks import (
    MARK_FIELD,
    ONE_STRING,
    Mark,
    Marks,
    field_values,
    is_mark,
    token,
    tokens,
    unjoined,
    without,
)

Stored = list[tuple[int, bytes]]  # the position and the bytes of some items


class Editor:
    """The tag that a file is to get. It starts as the present one or, if that is empty, as what it would hide."""

    def __init__(self, source: Source) -> None:
        tags = read_tags(source)
        if tags.main is None:
            raise Missing(why_not_writable(source))
        self.tag, self._others = tags.main, tags.others
        self.marks = Marks.read(chain.from_iterable(tags.all))
        # The marks are no item until `finish`, so that the positions of the others do not depend on them.
        self.items = [item for item in self.tag.items or self.carried() if not is_mark(item)]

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

    def values(self, field: str, known: Iterable[str]) -> list[str]:
        """Return a field's distinct values. Those that are `known` are found even if a tagger has joined them."""
        return unjoined(field_values(self._texts(field)), tokens(known))

    def change(self, field: str, known: list[str], removed: list[str], added: list[str]) -> None:
        """Take values out of a field, then put others at its end. The rest keep their place."""
        unwanted, present = tokens(removed), tokens(self.values(field, known))
        added = [value for value in added if token(value) not in present - unwanted]
        keys = self.tag.keys(field, self.items) if added else []
        # Where each value is an item, the new ones follow the last. Otherwise they join the first, which players read.
        is_one_string = name_key(field) in ONE_STRING
        own = [(index, item) for index, item in enumerate(self.items) if item.holds(field)]
        takers = {
            item.key: index for index, item in (own if self.tag.repeats_keys and not is_one_string else own[::-1])
        }

        def make(key: str, texts: Sequence[str], like: Item | None = None) -> list[bytes]:
            texts = [text for text in texts if text.strip()]
            return self.tag.make(key, [SEPARATOR.join(texts)] if is_one_string else texts, like) if texts else []

        raws, groups = [[item.raw] for item in self.items], []
        for index, item in own:
            texts = without(item.texts, unwanted, present)
            texts += added if item.key in keys and takers[item.key] == index else []
            if texts != list(item.texts):
                raws[index] = make(item.key, texts, item)
            groups += [texts] if item.key == own[0][1].key else []
        # A second key for one field gets the same items as the first, as only then are the two known for one.
        if not (self.tag.repeats_keys and own):
            groups = [[*dict.fromkeys(without(self._texts(field), unwanted, present)), *added]]
        new = [raw for key in keys if key not in takers for texts in groups for raw in make(key, texts)]
        self._assemble((raw for group in raws for raw in group), new)

    def stored(self, field: str) -> Stored:
        """Return the items of a field."""
        return [(index, item.raw) for index, item in enumerate(self.items) if item.holds(field)]

    def stored_marks(self) -> Stored:
        """Return the items that held the marks when the file was opened."""
        return [(index, item.raw) for index, item in enumerate(self.tag.items) if is_mark(item)]

    def restore(self, field: str, stored: Stored) -> None:
        """Put back what `stored` returned."""
        self._assemble(_inserted([item.raw for item in self.items if not item.holds(field)], stored))

    def mark(self, field: str, mark: Mark | None) -> None:
        """Replace a field's mark.

        A tagger may have copied a guess into ID3v1. Unless a value of the user's hides that, it has to stay marked.
        """
        if (old := self.marks.pop(name_key(field), None)) and not (mark and mark.typed):
            below = old.split(text for items in self._others for text in _texts_in(items, field))
            here = old.split(_texts_in(self.items, field))
            ours, still_marked = tokens([*old.guessed, *old.written]), tokens(mark.guessed if mark else ())
            copies = [value for value in below if token(value) in ours - still_marked - tokens(here)]
            if copies and (mark or not here):
                mark = mark or old._replace(typed=[], guessed=[], written={})
                mark = mark._replace(guessed=[*mark.guessed, *copies])
        if mark:
            self.marks[name_key(field)] = mark

    def finish(self, earlier: Stored | None = None) -> None:
        """Store the marks: as the items that `stored_marks` gave `earlier`, if those say the same."""
        if earlier and Marks.read(self.tag.read(raw for _, raw in earlier)) == self.marks:
            self._assemble(_inserted(self.raws, earlier))
        elif self.marks:
            self._assemble(self.raws, self.tag.make(self.tag.keys(MARK_FIELD, [])[0], [self.marks.text()]))

    def splices(self, *, remove_tag: bool = False) -> list[Splice]:
        """Return the changes to the file, or raise `Missing` if it cannot take them."""
        return self.tag.place(None if remove_tag else self.tag.render(self.raws))

    def _assemble(self, raws: Iterable[bytes], new: Sequence[bytes] = ()) -> None:
        self.items = self.tag.read([*new, *raws] if self.tag.adds_in_front else [*raws, *new])

    def _texts(self, field: str) -> list[str]:
        """Return a field's texts or, if this tag has none, the user's in the next tag that has."""
        if texts := _texts_in(self.items, field):
            return texts
        mark = self.marks.get(name_key(field)) or Mark([], [], {})
        ours, below = tokens([*mark.guessed, *mark.written]), (_texts_in(items, field) for items in self._others)
        return next(filter(None, (without(texts, ours, tokens(mark.split(texts))) for texts in below)), [])


def _texts_in(items: list[Item], field: str) -> list[str]:
    return [text for item in items if item.holds(field) for text in item.texts if text.strip()]


def _inserted(raws: list[bytes], stored: Stored) -> list[bytes]:
    for index, raw in stored:
        raws.insert(index, raw)
    return raws
