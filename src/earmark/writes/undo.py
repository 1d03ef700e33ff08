"""Taking the last write back, from its journal."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

from earmark._util.progress import Progress, counted, silent
from earmark._util.text import name_key
from earmark.audio.fingerprint import fingerprint
from earmark.corpus.cells import path_text
from earmark.corpus.songs import Song
from earmark.errors import Missing, UserError
from earmark.labels.corpus import Corpus
from earmark.labels.feedback import Feedback
from earmark.settings.sources import short_path
from earmark.tagfiles.embedded import read_embedded
from earmark.tagfiles.marks import token, tokens
from earmark.tagfiles.retag import Edit, check_reversal, reverse_edits
from earmark.workspace import Workspace
from earmark.writes.files import bare_settings, corpora, read_library
from earmark.writes.journal import Entry, Journal, journal_files, one_at_a_time
from earmark.writes.plan import Change, Fault, check_audio, hard_link_notes


@dataclass
class UndoPlan:
    """The faults are also those of other writes, which an undo has already passed over."""

    journal: Journal | None = None  # of the write to take back, if any is left; its `time` is that of the write
    changes: list[Change] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)  # files that cannot be restored now
    left_alone: list[Fault] = field(default_factory=list)  # fields that have changed since
    entries: list[Entry] = field(default_factory=list)  # for each change
    waiting: list[Entry] = field(default_factory=list)  # the parts of the journal that cannot be restored


def plan_undo(workspace: Workspace) -> UndoPlan | None:
    """Return what undoing the last write would change, or None if no write is left. No file is touched."""
    plan, later = UndoPlan(), set[tuple[Path, str]]()
    finder = _Finder(workspace)
    for journal in map(Journal.read, journal_files()):
        if plan.journal and not journal.attempted:
            break
        # What an undo could not restore waits, and is named each time, without barring other files' writes.
        part = _plan(journal, finder, later)
        if not plan.journal and (part.changes or not journal.attempted):
            plan = replace(part, faults=plan.faults, left_alone=plan.left_alone)
        plan.faults = list(dict.fromkeys(plan.faults + part.faults))
        plan.left_alone = plan.left_alone + part.left_alone
    return plan if plan.journal or plan.faults or plan.left_alone else None


def apply_undo(plan: UndoPlan, progress: Progress = silent) -> list[Fault]:
    """Restore the files, and return those that failed. All that is not restored stays in the journal."""
    if (journal := plan.journal) is None:
        return []
    faults, waiting = [], list(plan.waiting)
    with one_at_a_time():
        if not journal.file.exists() or Journal.read(journal.file) != journal:
            raise UserError("another write or undo has run meanwhile; undo again")
        for change, entry in counted(
            zip(plan.changes, plan.entries, strict=True), len(plan.changes), "Changing files", progress
        ):
            try:
                check_audio(change)
                reverse_edits(change.path, entry.receipt)
            except Missing as reason:
                faults.append(Fault(path_text(change.path), str(reason)))
                waiting.append(entry)
        journal.attempted = True
        journal.keep(waiting)
    return faults


def _plan(journal: Journal, finder: "_Finder", later: set[tuple[Path, str]]) -> UndoPlan:
    """Plan for one journal. `later` has the files and fields that still hold a later write, and gains this one's."""
    plan, located = UndoPlan(journal), []
    for entry, path in zip(journal.entries, finder.locate(journal.entries, {path for path, _ in later}), strict=True):
        if entry.audio and finder.audio(path) not in ("", entry.audio):
            plan.faults.append(Fault(path_text(path), "the song that was written is gone, and another has its name"))
            plan.waiting.append(entry)
        else:
            located.append((entry, path))
    copied = finder.copied({path: entry.receipt.edits for entry, path in located})
    for entry, path in located:
        fields = [edit.field for edit in entry.receipt.edits]
        try:
            written, changed = check_reversal(path, entry.receipt)
        except Missing as reason:
            plan.faults.append(Fault(path_text(path), str(reason)))
            written, reasons = [], dict.fromkeys(fields, "")
        else:
            reasons = dict.fromkeys(changed, "has changed since")
            reasons |= {name: "may since have been typed for its album" for name in written if (path, name) in copied}
            reasons |= {name: "still holds a later write" for name in fields if (path, name_key(name)) in later}
            plan.left_alone += [
                Fault(path_text(path), f"{name} {why}, and is left alone") for name, why in reasons.items()
            ]
        if reasons:
            plan.waiting.append(entry._replace(receipt=entry.receipt.only(reasons)))
        later.update((path, name_key(name)) for name in [*reasons, *written])
        if (receipt := entry.receipt.only(set(written) - reasons.keys())).edits:
            edits = [edit.reversed() for edit in receipt.edits]
            plan.changes.append(Change(path, finder.audio(path), edits, hard_link_notes(path)))
            plan.entries.append(entry._replace(receipt=receipt))
    return plan


class _Finder:
    """Finds the files of a journal, wherever in the library they now lie."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._no_feedback = Feedback(library=workspace.library)  # An undo works whatever state the answers are in.
        self.audio = cache(fingerprint)

    def locate(self, entries: list[Entry], rewritten: set[Path]) -> Iterator[Path]:
        """Yield the file of each entry, or where it was if it is not found.

        The `rewritten` files hold a later write, which may have made them look as if they had never been written.
        """
        in_place = {entry.path for entry in entries if entry.audio and self.audio(entry.path) == entry.audio}
        taken = set(in_place)
        for entry in entries:
            if entry.path in in_place or self._library is None:
                yield entry.path
            elif entry.audio:
                copies = (
                    self._library.songs[row] for row in self._library.finder.copies(Song("", fingerprint=entry.audio))
                )
                free = (path for song in copies if (path := Path(os.path.realpath(song.path))) not in taken)
                fits = {path: fit for path in free if (fit := _fit(path, entry) or path in rewritten)}
                if fits:
                    taken.add(path := max(fits, key=fits.__getitem__))
                yield path if fits else entry.path
            else:
                yield self._by_name(entry.path, self._library)

    def copied(self, edits: dict[Path, list[Edit]]) -> set[tuple[Path, str]]:
        """Return the files and fields whose undoing would remove what the user may have typed for the whole album.

        It would also take away the mark by which copies of a guess are told from labels.
        """
        found = set()
        for corpus, rows in corpora(self._library, map(str, edits), self._workspace.settings, self._no_feedback):
            for path, row in rows.items():
                for edit in edits[Path(path)]:
                    stays = tokens(edit.old_mark.guessed if edit.old_mark else ()) - (
                        tokens(edit.new) - tokens(edit.old)
                    )
                    if any(token(value) not in stays for value in corpus.albums.saved_since(row, name_key(edit.field))):
                        found.add((Path(path), edit.field))
        return found

    @cached_property
    def _library(self) -> Corpus | None:
        with suppress(UserError):  # Files outside it can be restored while the library's drive is away.
            if settings := bare_settings(self._workspace):
                return read_library(settings, self._no_feedback)
        return None

    def _by_name(self, path: Path, library: Corpus) -> Path:
        """A journal of version 1 has only absolute paths, which may lead into the folder that this one is a copy of."""
        if library.finder.file(path) is not None:
            return path
        if not Path(inside := short_path(self._workspace.library or os.sep)).is_absolute():
            _, found, below = str(path).rpartition(f"{os.sep}{inside}{os.sep}")
            if found and not path.is_relative_to(Path.cwd()):
                return Path.cwd() / inside / below
        row = library.finder.entry(str(path), os.sep)
        return path if row is None or path.exists() else Path(os.path.realpath(library.songs[row].path))


def _fit(path: Path, entry: Entry) -> int:
    """Return 2 for a file that is as written, 1 for one that may have been written, and 0 for an unwritten copy."""
    try:
        written, changed = check_reversal(path, entry.receipt)
    except Missing:
        return 1
    marks = read_embedded(path).marks
    is_marked = any(edit.new_mark and marks.get(name_key(edit.field)) == edit.new_mark for edit in entry.receipt.edits)
    return 2 if written else bool(changed) or is_marked
