"""What each tag is called after the user's edits."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from earmark._util.text import name_key, spelling_key, split_values, tidy
from earmark.corpus.tags import Tag
from earmark.labels.answers import DELETED, RENAMINGS, RESTORED, STARTED, TagEdit


@lru_cache(2**14)
def tag_key(tag: Tag) -> Tag:
    """Fold a tag, so that its spellings are one."""
    return Tag(name_key(tag.category), spelling_key(tag.name))


def is_same(tag: Tag | None, other: Tag | None) -> bool:
    """Say whether two names are spellings of one tag."""
    return tag is not None and other is not None and tag_key(tag) == tag_key(other)


class TagNames:
    """Follows the edits in their order.

    `typed` are the keys of the tags in the user's own labels. Those have been through the `aliases` already, and are
    never names that only a renaming gave.
    """

    def __init__(
        self, edits: Iterable[TagEdit] = (), aliases: Mapping[str, str] = {}, typed: Collection[Tag] = ()
    ) -> None:
        self.edits: dict[Tag, TagEdit] = {}  # those that `restore` can take back, by the key of their tag
        self._typed = typed
        self._aliases = {spelling_key(name): split_values(tidy(tags)) for name, tags in aliases.items()}
        self._current: dict[Tag, Tag | None] = {}
        self._restored: dict[Tag, str] = {}
        for edit in edits:
            self.apply(edit)

    def apply(self, edit: TagEdit) -> None:
        """Take in the next edit."""
        tag, value = Tag(edit.category, edit.tag), Tag(edit.category, edit.value)
        if edit.action == STARTED:
            self._restored.pop(tag_key(tag), None)
        elif edit.action == RESTORED and tag_key(tag) not in self._typed:
            earlier = (key for key, name in self._restored.items() if is_same(Tag(key.category, name), tag))
            self._restored |= dict.fromkeys([*earlier, tag_key(tag)], edit.value)
        elif edit.action in (*RENAMINGS, DELETED) and (old := self.current(tag)):
            new = None
            if edit.action in RENAMINGS:
                self._restored.pop(tag_key(value), None)
                # A tag may take back one of its earlier names.
                if is_same(new := self.current(value), old):
                    new = self._current[tag_key(value)] = value
                    self.edits.pop(tag_key(value), None)
            self._current |= {key: new for key, now in self._current.items() if is_same(now, old)}
            self._current[tag_key(old)] = new
            self.edits[tag_key(tag)] = edit

    def current(self, tag: Tag) -> Tag | None:
        """Return the tag that this one has become, or None if it was deleted."""
        key = tag_key(tag)
        if key not in self._typed and len(alias := self._aliases.get(key.name, [])) == 1:
            key = tag_key(tag := Tag(tag.category, alias[0]))
        return self._current.get(key, tag)

    def original(self, tag: Tag) -> Tag:
        """Return the tag that a model, a table or a mark means by a name that may since have been taken back."""
        return Tag(tag.category, self._restored.get(tag_key(tag), tag.name))
