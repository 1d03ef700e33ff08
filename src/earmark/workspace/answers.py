"""All that a user has said in a working folder: answers, tag edits, and edits of the table of predictions."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from earmark._util.digests import file_stat
from earmark.corpus.songs import Song
from earmark.corpus.tags import Tag
from earmark.labels.answers import CHECKED, DISMISSED, UNHEARD, StoredAnswer, StoredTable, now
from earmark.labels.feedback import Feedback, answers_folder
from earmark.labels.standings import Standing, Standings
from earmark.labels.tag_edits import TagEdits
from earmark.labels.tag_names import TagNames, is_same, tag_key
from earmark.settings import Settings
from earmark.settings.sources import USER_DATA
from earmark.workspace.published import PublishedTable
from earmark.workspace.results import ResultsFolder

Resolve = Callable[[], Standings]  # as they are on disk at that moment


class NewAnswer(NamedTuple):
    """An answer that is yet to be stored."""

    tag: Tag
    row: int
    song: Song
    yes: bool
    how: str


class Answers:
    """Follows the tables in `folder`, whoever changes them."""

    def __init__(self, settings: Settings, results: ResultsFolder) -> None:
        self.folder = answers_folder(settings) or USER_DATA.absolute()
        self.table = StoredTable(self.folder, StoredAnswer)
        self.edits = TagEdits(self.folder)
        self.published = PublishedTable(results)
        self._feedback = Feedback(library=str(settings.songs or ""), aliases=settings.aliases)
        self._stats: object = None

    def feedback(self) -> Feedback:
        """Return it all. That is the same object for as long as no table changes."""
        stats = list(map(file_stat, (self.table.file, self.edits.table.file, self.published.file)))
        if stats != self._stats:
            answers = [*self.table.rows(), *self._unstored(self.published.edits() or [])]
            self._feedback, self._stats = replace(self._feedback, answers=answers, edits=self.edits.table.rows()), stats
        return self._feedback

    def keep_edited_predictions(self) -> list[StoredAnswer] | None:
        """Store what the user's edits of the predictions say, before these are replaced, and return all of that.

        Return None if it cannot be told.
        """
        if not (edited := self.published.edits()):
            return edited
        if self._unstored(edited):
            self.table.change(lambda rows: [*rows, *self._unstored(edited)])
        return self._said_by(edited)

    def record(self, new: Iterable[NewAnswer], resolve: Resolve) -> None:
        """Store answers in place of earlier ones about the same song and tag. An unheard one replaces none."""
        self.edits.date_all()

        def changed(rows: list[StoredAnswer]) -> list[StoredAnswer]:
            standings, time, replaced, added = resolve(), now(), set(), {}
            for tag, row, song, yes, how in new:
                record = standings.record(tag)
                if how == UNHEARD and record.standing(row) != Standing.NONE:
                    continue
                replaced.update(earlier := [each for each in record.answers.get(row, ()) if each.how != DISMISSED])
                # A label that was there before any yes is still a fair test.
                had_yes = any(each.answer == "yes" and each.how != CHECKED for each in earlier)
                how = CHECKED if yes and record.has_label(row) and not had_yes else how
                notes = {column: note for each in earlier for column, note in each.notes.items()}
                cells = "yes" if yes else "no", how, song.artist, song.title, song.id, song.fingerprint, time
                added[tag, row] = StoredAnswer(*tag, *cells, notes=notes)
            return [*(each for each in rows if each not in replaced), *added.values()]

        self.table.change(changed)

    def forget(self, tag: Tag, rows: Collection[int] | None, resolve: Resolve, *, is_written: bool = False) -> None:
        """Take back the answers about some songs and one tag or, given None, all that was accepted unheard.

        A yes that `is_written` into its file leaves an empty row, by which its value there is known to be withdrawn.
        """

        def changed(stored: list[StoredAnswer]) -> list[StoredAnswer]:
            standings = resolve()
            record = standings.record(tag)
            gone = {each for row in rows or () for each in record.answers.get(row, ()) if each.how != DISMISSED}
            gone |= {said.answer for row in rows or () if (said := record.said.get(row)) and said.answer}
            for each in stored if rows is None else ():
                if each.how == UNHEARD and is_same(standings.current_of_written(Tag(each.category, each.tag)), tag):
                    gone.add(each)
            return [
                replace(each, answer="") if each in gone else each
                for each in stored
                if each not in gone or each.notes or (is_written and each.standing == Standing.YOURS)
            ]

        self.table.change(changed)

    def _said_by(self, edited: list[StoredAnswer]) -> list[StoredAnswer]:
        """Return the edits of the predictions that count. A typed row does not overrule a no."""
        names = TagNames(self.edits.table.rows(), self._feedback.aliases)

        def current(answer: StoredAnswer) -> object:
            tag = names.current(names.original(Tag(answer.category, answer.tag)))
            return tag and tag_key(tag), answer.audio or answer.song

        noes = {current(each) for each in self.table.rows() if each.standing == Standing.REJECTED}
        said = (each for each in edited if each.how == DISMISSED or current(each) not in noes)
        return [replace(each, tag=names.original(Tag(each.category, each.tag)).name) for each in said]

    def _unstored(self, edited: list[StoredAnswer]) -> list[StoredAnswer]:
        """Return the edits of the predictions that count, and are not stored yet."""
        if not edited:
            return []
        stored = {(each.cell, each.standing) for each in self.table.rows()}
        return [each for each in self._said_by(edited) if (each.cell, each.standing) not in stored]
