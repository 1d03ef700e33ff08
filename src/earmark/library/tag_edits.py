"""Starting, renaming, merging and deleting tags. Each is a row in a table, and no label or answer is rewritten."""

from pathlib import Path

from earmark._util.text import tidy
from earmark.corpus.answers import DELETED, RENAMED, STARTED, StoredTable, TagEdit, TagNames, tag_key
from earmark.corpus.songs import Tag
from earmark.errors import UserError
from earmark.library.answers import now

LONGEST_NAME = 100


class TagEdits:
    """The table in `folder`.

    A name that was renamed or deleted stays taken until it is restored: files, answers and the model may still use it.
    """

    def __init__(self, folder: Path) -> None:
        self.table = StoredTable(folder, TagEdit)

    def names(self) -> TagNames:
        """Return what each tag is now called."""
        return TagNames(self.table.rows())

    def start(self, tag: Tag, words: str) -> Tag:
        """Add a tag, which `words` may describe, and return it as it is spelled."""
        tag = Tag(checked_name(tag.category), checked_name(tag.name))

        def changed(edits: list[TagEdit]) -> list[TagEdit]:
            _check_free(tag, edits)
            return [*edits, TagEdit(*tag, STARTED, tidy(words), now())]

        self.table.change(changed)
        return tag

    def rename(self, tag: Tag, name: str) -> Tag:
        """Give a tag another name in its category, and return it. If a tag of that name exists, the two become one."""
        renamed = Tag(tag.category, checked_name(name))

        def changed(edits: list[TagEdit]) -> list[TagEdit]:
            if (former := TagNames(edits).current(renamed)) and tag_key(former) == tag_key(tag):
                edits = _without(renamed, edits)  # It takes an earlier name back.
            _check_free(renamed, edits)
            return [*_without(tag, edits), TagEdit(*tag, RENAMED, renamed.name, now())]

        self.table.change(changed)
        return renamed

    def delete(self, tag: Tag) -> None:
        """Stop learning and suggesting a tag."""
        self.table.change(lambda edits: [*_without(tag, edits), TagEdit(*tag, DELETED, "", now())])

    def restore(self, tag: Tag) -> None:
        """Take back a tag's renaming, merging or deletion."""
        self.table.change(lambda edits: _without(tag, edits))


def checked_name(text: str) -> str:
    """Return the name of a tag or a category, tidied, or raise `UserError` if a file's field could not hold it."""
    name = tidy(text)
    if not 0 < len(name) <= LONGEST_NAME:
        raise UserError(f"a name needs 1 to {LONGEST_NAME} characters")
    if ";" in name or any(letter < " " for letter in name):
        raise UserError("a name cannot hold a semicolon, which separates tags, or a control character")
    return name


def _without(tag: Tag, edits: list[TagEdit]) -> list[TagEdit]:
    return [edit for edit in edits if edit.action == STARTED or tag_key(Tag(edit.category, edit.tag)) != tag_key(tag)]


def _check_free(tag: Tag, edits: list[TagEdit]) -> None:
    current = TagNames(edits).current(tag)
    if current is None or tag_key(current) != tag_key(tag):
        fate = f"is now {current.name!r}" if current else "was deleted"
        raise UserError(f"the tag {tag.name!r} {fate}. Restore it on the page of all tags, or choose another name")
