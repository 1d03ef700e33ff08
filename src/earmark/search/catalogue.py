"""All of a library's tags as they stand: what `learn` found, under the user's later answers and edits."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from earmark.corpus.tags import Tag
from earmark.errors import UserError
from earmark.evaluation.label_errors import LabelError, label_errors
from earmark.labels.feedback import Feedback
from earmark.labels.predictions import Predictions
from earmark.labels.standings import Standing, Standings
from earmark.labels.tag_names import is_same, tag_key
from earmark.search.index import Index, read_index
from earmark.search.tag_state import TagState
from earmark.tagfiles.embedded import read_embedded
from earmark.workspace import Workspace
from earmark.workspace.answers import Answers, NewAnswer


class Catalogue:
    """Follows `answers`, whoever changes them. It knows the files as `learn` last saw them."""

    def __init__(self, index: Index, answers: Answers) -> None:
        self.index = index
        self.answers = answers
        self._feedback: Feedback | None = None
        self._standings = Standings(index.evidence)
        self._states: dict[Tag, TagState] = {}

    def standings(self) -> Standings:
        """Return where each song now stands with each tag."""
        if (feedback := self.answers.feedback()) is not self._feedback:
            self._standings = feedback.resolve(self.index.evidence, self.index.songs)
            self._states, self._feedback = self._gather(self._standings), feedback
        return self._standings

    def tags(self) -> dict[Tag, TagState]:
        """Return each tag's state, by its `tag_key`."""
        self.standings()
        return self._states

    def state(self, tag: Tag) -> TagState:
        """Return a tag's state. It may have been renamed meanwhile, as in another tab."""
        states = self.tags()
        current = tag if tag_key(tag) in states else self.standings().current_of_written(tag)
        if current is None or tag_key(current) not in states:
            raise UserError(f"there is no tag {tag.name!r} in {tag.category!r}; it may have been deleted")
        return states[tag_key(current)]

    def answer(self, answers: Iterable[tuple[Tag, int, bool, str]]) -> None:
        """Store answers, each of a tag, a song's row, yes or no, and how it came about."""
        new = [NewAnswer(self.state(tag).tag, row, self.index.songs[row], yes, how) for tag, row, yes, how in answers]
        self.answers.record(new, self.standings)

    def forget(self, tag: Tag, rows: Collection[int] | None = None) -> None:
        """Take back the answers about some songs or, without `rows`, all that was accepted unheard."""
        marks = (mark for row in rows or () for mark in read_embedded(self.index.songs[row].path).marks.values())
        is_written = any(mark.values(Standing.YOURS) for mark in marks)
        self.answers.forget(self.state(tag).tag, rows, self.standings, is_written=is_written)

    def start(self, tag: Tag, words: str) -> Tag:
        """Add a tag, which `words` may describe, and return it as it is spelled."""
        self._check_unused(tag, tag)
        return self.state(self.answers.edits.start(tag, words)).tag

    def rename(self, tag: Tag, name: str) -> Tag:
        """Rename a tag, which merges it with any other of that name in its category, and return it."""
        tag = self.state(tag).tag
        self._check_unused(new := Tag(tag.category, name), tag)
        merges = tag_key(new) in self.tags() and not is_same(new, tag)
        return self.state(self.answers.edits.rename(tag, name, merges=merges)).tag

    def delete(self, tag: Tag) -> None:
        """Stop learning and suggesting a tag."""
        self.answers.edits.delete(self.state(tag).tag)

    def restore(self, tag: Tag) -> None:
        """Take back a renaming, a merge or a deletion."""
        self.answers.edits.restore(tag, lambda edit: edit in self.standings().merges)

    def mix_ups(self) -> tuple[Predictions, list[LabelError]]:
        """Return the user's labels that look like another tag, with the predictions that their columns refer to.

        A song is judged as it was while its artist was held out. Where it was not, the model has seen its label, and
        doubts it less readily.
        """
        index, was_held = self.index, ~np.isnan(self.index.held_out.scores)
        parts = (np.where(was_held, *pair) for pair in zip(index.held_out[1:], index.learned[1:], strict=True))
        judged = Predictions(index.labels.tags, *parts).renamed(index.guessed_tags(self.standings())[0])
        truth, answered = np.empty(judged.scores.shape, dtype=np.int8), np.zeros(judged.scores.shape, dtype=bool)
        for column, state in enumerate(map(self.state, judged.tags)):
            truth[:, column], answered[list(state.record.said), column] = state.truth, True
        errors = label_errors(replace(index.labels, tags=judged.tags, truth=truth), judged, answered)
        return judged, [each for each in errors if None not in (each.unlikely, each.likely)]

    def _check_unused(self, name: Tag, tag: Tag) -> None:
        """After a renaming was taken back, the model and its table may still call another tag by that name."""
        other = self.standings().names.original(name)
        if other != name and not is_same(other, tag) and any(is_same(name, each) for each in self.index.labels.tags):
            raise UserError(f"the model still knows {other.name!r} as {name.name!r}; learn again to free that name")

    def _gather(self, standings: Standings) -> dict[Tag, TagState]:
        learned, from_stock = self.index.guessed_tags(standings)
        own = (
            record.tag
            for record in standings.records.values()
            if record.is_named or record.rows(Standing.KEPT, Standing.YOURS)
        )
        states: dict[Tag, TagState] = {}
        for tag in dict.fromkeys(filter(None, [*learned, *own, *from_stock])):
            ours, theirs = ([at for at, each in enumerate(tags) if each == tag] for tags in (learned, from_stock))
            state = states.setdefault(tag_key(tag), TagState(self.index, standings, tag, ours, theirs, states.values()))
            state.keep_ranking_of(self._states.get(tag_key(tag)))
        return states


def open_catalogue(workspace: Workspace) -> Catalogue:
    """Open what `learn` has left in a working folder, or raise `UserError` with what to run."""
    index = read_index(workspace.settings.results)
    places = workspace.settings.model_dump(mode="json", include={"cache", "musicnn_weights", "sentence_encoder"})
    return Catalogue(replace(index, settings=index.settings | places), workspace.answers)  # These may have moved since.
