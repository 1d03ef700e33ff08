"""Starting, renaming, merging and deleting tags. Each is a row in a table, and no label or answer is rewritten."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from earmark._util.text import tidy
from earmark.corpus.tags import Tag
from earmark.errors import UserError
from earmark.labels.answers import DELETED, MERGED, RENAMED, RENAMINGS, RESTORED, STARTED, StoredTable, TagEdit, now
from earmark.labels.tag_names import TagNames, is_same, tag_key

LONGEST_NAME = 100


class TagEdits:
    """The table in `folder`.

    A name that was renamed or deleted stays taken until it is restored: files, answers and the model may still use it.
    """

    def __init__(self, folder: Path) -> None:
        self.table = StoredTable(folder, TagEdit)

    def start(self, tag: Tag, words: str) -> Tag:
        """Add a tag, which `words` may describe, and return it as it is spelled."""
        tag = Tag(checked_name(tag.category), checked_name(tag.name))

        def changed(edits: list[TagEdit]) -> list[TagEdit]:
            _check_free(tag, TagNames(edits))
            return [*edits, TagEdit(*tag, STARTED, tidy(words), now())]

        self.table.change(changed)
        return tag

    def rename(self, tag: Tag, name: str, *, merges: bool = False) -> Tag:
        """Give a tag another name in its category, and return it. If a tag of that name exists, the two become one."""
        renamed = Tag(tag.category, checked_name(name))

        def changed(edits: list[TagEdit]) -> list[TagEdit]:
            if not is_same((names := TagNames(edits)).current(renamed), tag):  # It may take an earlier name back.
                _check_free(renamed, names)
            return [*edits, TagEdit(*tag, MERGED if merges else RENAMED, renamed.name, now())]

        self.table.change(changed)
        return renamed

    def delete(self, tag: Tag) -> None:
        """Stop learning and suggesting a tag."""
        self.table.change(lambda edits: [*edits, TagEdit(*tag, DELETED, "", now())])

    def restore(self, tag: Tag, is_merge: Callable[[TagEdit], bool]) -> None:
        """Take back a tag's renaming, merging or deletion.

        Whatever was said or done to a renamed tag since was meant for this one, so it follows it to its old name.
        """

        def changed(edits: list[TagEdit]) -> list[TagEdit]:
            if (edit := TagNames(edits).edits.get(tag_key(tag))) is None:
                return edits
            earlier, later = edits[: edits.index(edit)], edits[edits.index(edit) + 1 :]
            name = Tag(edit.category, edit.value)
            if edit.action == DELETED or is_merge(edit) or is_same(TagNames(earlier).current(name), tag):
                return [*earlier, *later]
            followed = (_with_name(each, name, edit.tag) for each in later)
            return [*earlier, *followed, TagEdit(*name, RESTORED, edit.tag, now(), notes=edit.notes)]

        self.table.change(changed)

    def date_all(self) -> None:
        """Give the rows that were typed in a time, so that the next answer is known to come after them."""
        if not all(edit.time for edit in self.table.rows()):
            self.table.change(lambda edits: [replace(edit, time=edit.time or now()) for edit in edits])


def checked_name(text: str) -> str:
    """Return the name of a tag or a category, tidied, or raise `UserError` if a file's field could not hold it."""
    name = tidy(text)
    if not 0 < len(name) <= LONGEST_NAME:
        raise UserError(f"a name needs 1 to {LONGEST_NAME} characters")
    if ";" in name or any(letter < " " for letter in name):
        raise UserError("a name cannot hold a semicolon, which separates tags, or a control character")
    return name


def _with_name(edit: TagEdit, old: Tag, name: str) -> TagEdit:
    if edit.action in (*RENAMINGS, DELETED) and is_same(Tag(edit.category, edit.tag), old):
        edit = replace(edit, tag=name)
    if edit.action in RENAMINGS and is_same(Tag(edit.category, edit.value), old):
        edit = replace(edit, value=name)
    return edit


def _check_free(tag: Tag, names: TagNames) -> None:
    if not is_same(current := names.current(tag), tag):
        fate = f"is now {current.name!r}" if current else "was deleted"
        raise UserError(f"the tag {tag.name!r} {fate}. Restore it on the page of all tags, or choose another name")
