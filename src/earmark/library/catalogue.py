"""All of a library's tags as they stand: what `learn` found, under the user's later answers and edits."""

from pathlib import Path

import numpy as np

from earmark._util.text import name_key
from earmark._util.types import Mask
from earmark.corpus.answers import STARTED, UNHEARD, TagNames, tag_key
from earmark.corpus.songs import UNKNOWN, Tag
from earmark.errors import UserError
from earmark.library import stock
from earmark.library.answers import Answers, Match
from earmark.library.index import Index
from earmark.library.tag_edits import TagEdits
from earmark.library.tag_state import TagSources, TagState


class Catalogue:
    """Follows the tables in `folder`, whoever changes them. Only a tag whose answers have changed is ranked again."""

    def __init__(self, index: Index, folder: Path, match: Match) -> None:
        self.index = index
        self.answers = Answers(folder, index.songs, match)
        self.edits = TagEdits(folder)
        self.lost = 0  # answers about songs that are not in the library, as of the last call of `tags`
        self._fields = index.field_categories
        self._states: dict[Tag, TagState] = {}
        self._read: tuple[object, object] = None, None

    def tags(self) -> dict[Tag, TagState]:
        """Return each tag's state, by its `tag_key`."""
        tables = self.answers.table.rows(), self.edits.table.rows()
        if tables[0] is not self._read[0] or tables[1] is not self._read[1]:
            self._states = {key: self._state(key, sources) for key, sources in self._sources().items()}
            self._read = tables
        return self._states

    def state(self, tag: Tag) -> TagState:
        """Return a tag's state. It may have been renamed meanwhile, as in another tab."""
        current = self.edits.names().current(tag)
        if current is None or tag_key(current) not in self.tags():
            raise UserError(f"there is no tag {tag.name!r} in {tag.category!r}; it may have been deleted")
        return self.tags()[tag_key(current)]

    def _state(self, key: Tag, sources: TagSources) -> TagState:
        if key in self._states and self._states[key].sources == sources:
            return self._states[key]
        own = self._fields.get(key.category)
        return TagState(self.index, sources, own.known if own else np.zeros(len(self.index.songs), dtype=bool))

    def _sources(self) -> dict[Tag, TagSources]:
        names, labels, found = self.edits.names(), self.index.labels, _Gathered()
        for column, tag in enumerate(labels.tags):
            found.of(names.current(tag)).learned.append(column)
        learned = set(map(tag_key, labels.tags))
        for category in self._fields.values():
            for name, rows in zip(category.tags, category.members, strict=True):
                if tag_key(tag := Tag(category.name, name)) not in learned:
                    found.of(names.current(tag)).members += rows.tolist()
        for edit in self.edits.table.rows():
            if edit.action == STARTED:
                sources = found.of(names.current(Tag(edit.category, edit.tag)))
                sources.words = f"{sources.words} {edit.value}".strip()
        self._add_answers(found, names)
        # Stock tags fill the categories in which the user has too few labels of their own for any to be learned.
        labelled: Mask = (self.index.own_truth != UNKNOWN).any(axis=0)
        taken = {name_key(name) for name, columns in labels.categories.items() if labelled[columns].any()}
        for column, tag in enumerate(stock.TAGS):
            current = names.current(tag)
            if current and (tag.category not in taken or tag_key(current) in found):
                found.of(current).stock.append(column)
        return found

    def _add_answers(self, found: "_Gathered", names: TagNames) -> None:
        classes, self.lost = set(map(name_key, self.index.labels.classes)), 0
        chosen: dict[str, dict[int, Tag]] = {name: {} for name in classes}
        for tag, row, answer in self.answers.located(names):
            if row is None:
                self.lost += 1
            elif tag:
                answers, key = found.of(tag).answers, tag_key(tag)
                if answer.how != UNHEARD or row not in answers:
                    answers[row] = answer
                if answer.yes and answer.how != UNHEARD and key.category in classes:
                    chosen[key.category][row] = key
        for key, sources in found.items():
            sources.other_class = {row for row, other in chosen.get(key.category, {}).items() if other != key}
            for row in sources.other_class & sources.answers.keys():
                if sources.answers[row].yes:
                    del sources.answers[row]


class _Gathered(dict[Tag, TagSources]):
    """Sources by `tag_key`, under the first spelling of each tag and category."""

    def __init__(self) -> None:
        self._categories: dict[str, str] = {}

    def of(self, tag: Tag | None) -> TagSources:
        """Return a tag's sources, or for a deleted one, sources that nothing keeps."""
        if tag is None:
            return TagSources(Tag("", ""))
        if (key := tag_key(tag)) not in self:
            self[key] = TagSources(Tag(self._categories.setdefault(key.category, tag.category), tag.name))
        return self[key]
