"""Changing text fields of an audio file, and nothing else in it, and changing them back."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from earmark._util.text import name_key
from earmark.errors import Missing
from earmark.tagfiles.editor import Editor, Stored
from earmark.tagfiles.formats.containers import read_tags
from earmark.tagfiles.formats.id3 import ID3
from earmark.tagfiles.formats.items import Item
from earmark.tagfiles.formats.source import Source, Splice
from earmark.tagfiles.marks import UNCONFIRMED, Mark, Standing, Written, token, tokens
from earmark.tagfiles.replacing import check_writable, replacing

_TIME = ("TDAT", "TIME")  # ID3v2.3's frames for the rest of a date, which is read with its year


class FieldRequest(NamedTuple):
    """What is to become of a field."""

    known: list[str]  # its present values
    removed: list[str]
    added: list[str]  # these go to its end, also if they are among the `removed`
    mark: Mark | None


class Edit(NamedTuple):
    """A field's values and its mark, before and after."""

    field: str
    old: list[str]
    new: list[str]
    old_mark: Mark | None
    new_mark: Mark | None

    def reversed(self) -> "Edit":
        return Edit(self.field, self.new, self.old, self.new_mark, self.old_mark)

    @property
    def old_guesses(self) -> list[str]:
        """Those of the old values that are marked as no labels."""
        return self.reversed().new_guesses

    @property
    def new_guesses(self) -> list[str]:
        """Those of the new values that are marked as no labels."""
        return self._marked(*UNCONFIRMED)

    @property
    def kept(self) -> list[str]:
        """Those of the new guesses that the user may have typed."""
        return self._marked(Standing.KEPT)

    def _marked(self, *standings: Standing) -> list[str]:
        marked = tokens(self.new_mark.values(*standings) if self.new_mark else ())
        return [value for value in self.new if token(value) in marked]


class Receipt(NamedTuple):
    """All that it takes to reverse a write to one file."""

    format: str
    tag: Literal["absent", "empty", "present"]  # before the write
    edits: list[Edit]
    stored: list[Stored]  # for each edit, the field's old items
    stored_marks: Stored

    def only(self, fields: Collection[str]) -> "Receipt":
        """Return the receipt for some of its fields."""
        steps = [step for step in zip(self.edits, self.stored, strict=True) if step[0].field in fields]
        return self._replace(edits=[edit for edit, _ in steps], stored=[stored for _, stored in steps])


def plan_edits(path: Path, wanted: Mapping[str, FieldRequest]) -> tuple[list[Edit], list[str]]:
    """Return the edits that a file needs, and what else they would do to it. Raise `Missing` if it cannot take them.

    The whole write is made in memory, so only the disk can still make it fail.
    """
    with _opened(path) as (_, editor):
        notes = list(editor.tag.side_effects)
        if editor.items and not editor.tag.items:
            names = dict.fromkeys(item.name or "picture" for item in editor.items if item.key not in _TIME)
            notes.append(f"copies {', '.join(names)} into its new tag ({editor.tag.format}), which would hide them")
        edits = []
        for field, (known, removed, added, mark) in wanted.items():
            old = editor.values(field, known)
            staying = [value for value in old if token(value) not in tokens(removed)]
            new = staying + [value for value in added if token(value) not in tokens(staying)]
            edits.append(Edit(field, old, new, editor.marks.get(name_key(field)), mark))
            _make(editor, edits[-1])
        editor.finish()
        editor.splices()
        check_writable(path)
        return edits, notes


def make_edits(path: Path, edits: list[Edit], record: Callable[[Receipt], object]) -> None:
    """Write a copy, check it, `record` it, and put it in the file's place. On `Missing`, the file is as it was."""
    with _reasons(), replacing(path) as copy, _opened(path) as (source, editor):
        if not all(_has(editor, edit.field, edit.old, edit.old_mark) for edit in edits):
            raise Missing("another program has changed its tags; write again")
        stored = []
        for edit in edits:
            stored.append(editor.stored(edit.field))
            _make(editor, edit)
        editor.finish()
        _write(source, editor, editor.splices(), copy)
        before: Any = "present" if editor.tag.items else "empty" if editor.tag.exists else "absent"
        record(Receipt(editor.tag.format, before, edits, stored, editor.stored_marks()))


def check_reversal(path: Path, receipt: Receipt) -> tuple[list[str], list[str]]:
    """Return the fields that are as a write left them, and those that are neither so nor as they were before."""
    with _opened(path) as (_, editor):
        written = [edit.field for edit in receipt.edits if _has(editor, edit.field, edit.new, edit.new_mark)]
        if written:
            check_writable(path)
        others = (edit for edit in receipt.edits if edit.field not in written)
        return written, [edit.field for edit in others if not _has(editor, edit.field, edit.old, edit.old_mark)]


def reverse_edits(path: Path, receipt: Receipt) -> None:
    """Give the fields of a write their old bytes back, as safely as `make_edits` writes."""
    with _reasons(), replacing(path) as copy, _opened(path) as (source, editor):
        if not all(_has(editor, edit.field, edit.new, edit.new_mark) for edit in receipt.edits):
            raise Missing("another program has changed its tags; undo again")
        is_same_format = editor.tag.format == receipt.format  # Another program may have converted the tag.
        for edit, stored in reversed(list(zip(receipt.edits, receipt.stored, strict=True))):
            if is_same_format:
                editor.restore(edit.field, stored)
                editor.mark(edit.field, edit.old_mark)
            else:
                _make(editor, edit.reversed())
        editor.finish(receipt.stored_marks if is_same_format else None)
        is_bare = receipt.tag != "present" and _content(editor.items) == _content(editor.carried())
        if is_bare:
            editor.items = []
        _write(source, editor, editor.splices(remove_tag=is_bare and receipt.tag == "absent"), copy)


def _content(items: list[Item]) -> list[object]:
    return [(item.name, item.texts, item.picture) if item.name else item.raw for item in items if item.key not in _TIME]


def _has(editor: Editor, field: str, values: list[str], mark: Mark | None) -> bool:
    def said(mark: Mark | None) -> dict[str, Written]:
        written = mark.written.items() if mark else ()
        return {token(value): each for value, each in written if token(value) in tokens(values)}

    is_marked_so = said(editor.marks.get(name_key(field))) == said(mark)
    return is_marked_so and tokens(editor.values(field, values)) == tokens(values)


def _make(editor: Editor, edit: Edit) -> None:
    """The old values that begin the new ones, in order, stay as they are stored."""
    staying = 0
    for value in edit.old:
        staying += edit.new[staying : staying + 1] == [value]
    removed = [value for value in edit.old if token(value) not in tokens(edit.new[:staying])]
    editor.change(edit.field, edit.old, removed, edit.new[staying:])
    editor.mark(edit.field, edit.new_mark)
    if tokens(values := editor.values(edit.field, edit.new)) != tokens(edit.new):
        raise Missing(f"{edit.field} would read back as {'; '.join(values)!r}")


def _write(source: Source, editor: Editor, splices: list[Splice], copy: Path) -> None:
    """Write the copy, and check its bytes: those outside the tag, and those of each item as they are found again."""
    with copy.open("r+b") as file:
        file.writelines(source.spliced(splices))
    with copy.open("rb") as file:
        if any(file.read(len(block)) != block for block in source.spliced(splices)) or file.read(1):
            raise Missing("its copy does not read back as it was written")
        written = read_tags(Source(file)).main
    # Without a tag of its own, an mp3 file may have a second one in that place.
    if written is None or (editor.items and [item.raw for item in written.items] != editor.raws):
        raise Missing("writing would change its other tags")
    # Around other tags lie page numbers and offsets, which had to change too. FFmpeg is the judge of those.
    if not isinstance(written, ID3) and _audio_digest(copy) != _audio_digest(Path(source.file.name)):
        raise Missing("writing would change its audio; the file may be damaged")


def _audio_digest(path: Path) -> bytes:
    """Return a digest of the audio packets, up to any damage."""
    from earmark._util.media import audio_packets  # A preview does without FFmpeg.

    digest = hashlib.sha256()
    for packet in audio_packets(path):
        digest.update(packet)
    return digest.digest()


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Source, Editor]]:
    with _reasons():
        if not path.is_file():
            raise Missing("no such file")
        with path.open("rb") as file:
            source = Source(file)
            yield source, Editor(source)


@contextmanager
def _reasons() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Missing(error.strerror or str(error)) from None
