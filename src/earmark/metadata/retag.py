"""Changing text fields of an audio file, and nothing else in it, and changing them back."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from earmark._util.text import spelling_key
from earmark.errors import Missing
from earmark.metadata.containers import read_tags
from earmark.metadata.editor import Editor
from earmark.metadata.guesses import is_own_field
from earmark.metadata.id3 import ID3
from earmark.metadata.replacing import check_writable, replacing
from earmark.metadata.source import Source, Splice


class Wanted(NamedTuple):
    """What a field is to hold besides the user's values. earmark's earlier guesses go."""

    guesses: list[str]
    confirmed: list[str]  # these become the user's own


class Edit(NamedTuple):
    """A field's values before and after, and which of them are earmark's guesses."""

    field: str
    old: list[str]
    new: list[str]
    old_guesses: list[str]
    new_guesses: list[str]

    def reversed(self) -> "Edit":
        return Edit(self.field, self.new, self.old, self.new_guesses, self.old_guesses)


class Receipt(NamedTuple):
    """All that it takes to reverse a write to one file."""

    format: str
    tag: Literal["absent", "empty", "present"]  # before the write
    edits: list[Edit]
    stored: list[list[tuple[int, bytes]]]  # for each edit, the field's old items with their positions


def plan_edits(path: Path, wanted: Mapping[str, Wanted]) -> tuple[list[Edit], list[str]]:
    """Return the edits that a file needs, and what else they would do to it. Raise `Missing` if it cannot take them.

    The whole write is made in memory, so only the disk can still make it fail.
    """
    with _opened(path) as (_, editor):
        notes = list(editor.tag.side_effects)
        if editor.items and not editor.tag.items:
            names = dict.fromkeys(item.name or "picture" for item in editor.items)
            notes.append(f"copies {', '.join(names)} into its new tag ({editor.tag.format}), which would hide them")
        edits = []
        for field, values in wanted.items():
            if edit := _edit(editor, field, values):
                _make(editor, edit)
                edits.append(edit._replace(new=editor.values(field)))
        if edits:
            editor.finish()
            editor.splices()
            check_writable(path)
        return edits, notes


def make_edits(path: Path, edits: list[Edit], record: Callable[[Receipt], object]) -> None:
    """Write a copy, check it, `record` it, and put it in the file's place. On `Missing`, the file is as it was."""
    with _reasons(), replacing(path) as copy, _opened(path) as (source, editor):
        if not all(_has(editor, edit.field, edit.old, edit.old_guesses) for edit in edits):
            raise Missing("another program has changed its tags; write again")
        stored = []
        for edit in edits:
            stored.append(editor.stored(edit.field))
            _make(editor, edit)
        editor.finish()
        _write(source, editor, editor.splices(), copy)
        tag = editor.tag
        record(Receipt(tag.format, "present" if tag.items else "empty" if tag.exists else "absent", edits, stored))


def plan_reversal(path: Path, receipt: Receipt) -> tuple[list[Edit], list[str]]:
    """Return the edits that take a write back, and the fields that have changed since, which are left alone."""
    with _opened(path) as (_, editor):
        edits = [edit.reversed() for edit in receipt.edits if _has(editor, edit.field, edit.new, edit.new_guesses)]
        if edits:
            check_writable(path)
        return edits, [
            edit.field
            for edit in receipt.edits
            if edit.reversed() not in edits and not _has(editor, edit.field, edit.old, edit.old_guesses)
        ]


def reverse_edits(path: Path, receipt: Receipt) -> None:
    """Give the fields that are still as a write left them their old bytes back, as safely as `make_edits` writes."""
    with _reasons(), replacing(path) as copy, _opened(path) as (source, editor):
        steps = zip(receipt.edits, receipt.stored, strict=True)
        due = [(edit, stored) for edit, stored in steps if _has(editor, edit.field, edit.new, edit.new_guesses)]
        for edit, stored in reversed(due):
            if editor.tag.format == receipt.format:
                editor.restore(edit.field, stored)
                editor.mark(edit.field, edit.old_guesses)
            else:  # Another program has since converted the tag.
                editor.set(edit.field, edit.old, edit.old_guesses)
        editor.finish()
        is_bare = receipt.tag != "present" and editor.items == editor.carried()
        if is_bare:
            editor.items = []
        _write(source, editor, editor.splices(remove_tag=is_bare and receipt.tag == "absent"), copy)


def _edit(editor: Editor, field: str, wanted: Wanted) -> Edit | None:
    old, old_guesses = editor.values(field), editor.guesses(field)
    own = [value for value in old if value not in old_guesses]
    own += _lacking(wanted.confirmed, own)
    guesses = _lacking(wanted.guesses, own)
    new, new_guesses = own + guesses, own + guesses if is_own_field(field) else guesses
    return None if _has(editor, field, new, new_guesses) else Edit(field, old, new, old_guesses, new_guesses)


def _lacking(values: list[str], present: list[str]) -> list[str]:
    keys = set(map(spelling_key, present))
    return [value for value in values if spelling_key(value) not in keys]


def _has(editor: Editor, field: str, values: list[str], guesses: list[str]) -> bool:
    return sorted(editor.values(field)) == sorted(values) and sorted(editor.guesses(field)) == sorted(guesses)


def _make(editor: Editor, edit: Edit) -> None:
    editor.set(edit.field, edit.new, edit.new_guesses)
    if not _has(editor, edit.field, edit.new, edit.new_guesses):
        raise Missing(f"{edit.field} would read back as {'; '.join(editor.values(edit.field))!r}")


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
