"""Where each song stands with each tag. `resolve` alone decides that; docs/standings.md gives its rules."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import accumulate, count, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark._util.text import folded, name_key, tidy
from earmark._util.types import Indices, Mask
from earmark.corpus.tags import Category, Tag
from earmark.labels.answers import MERGED, RESTORED, STARTED, StoredAnswer, TagEdit
from earmark.labels.tag_names import TagNames, is_same, tag_key
from earmark.tagfiles.marks import Standing as Standing

ANSWERED = (Standing.YOURS, Standing.REJECTED)  # the standings that a model learns from
BARRED = (Standing.REJECTED, Standing.DISMISSED)  # those of a tag that is never suggested


@dataclass(frozen=True)
class Evidence:
    """What the files, the table and the playlists say, under the names that they use."""

    songs: int
    learned: list[Category] = field(default_factory=list)  # the labels that the settings ask to learn
    unlearned: list[Category] = field(default_factory=list)  # other fields, whose values are the user's all the same
    playlists: list[tuple[Tag, list[int]]] = field(default_factory=list)
    marked: list[tuple[Tag, int, Standing]] = field(default_factory=list)  # confirmed, kept and dismissed, by row
    aliases: dict[str, str] = field(default_factory=dict)
    empty_is_negative: bool = False  # whether a song without a value is known to lack every tag
    dropped: list[int] = field(default_factory=list)  # the songs that `drop_untagged` excepts from that


class Statement(NamedTuple):
    """A song's standing by an answer or, without one, by a mark in its file."""

    standing: Standing
    answer: StoredAnswer | None = None
    first_name: str = ""  # of the tag that it was said of


@dataclass
class TagRecord:
    """All that is known of one tag, and of those that were merged into it. What was `said` overrides the rest."""

    tag: Tag
    first_name: str  # before any renaming
    labelled: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # by the files or the table
    listed: set[int] = field(default_factory=set)  # by a playlist
    said: dict[int, Statement] = field(default_factory=dict)
    answers: dict[int, list[StoredAnswer]] = field(default_factory=dict)  # given to this very tag, under any name
    words: str = ""
    is_value: bool = False  # of a field or a column, though it may have no song
    is_named: bool = False  # by the user, and not only by a mark
    number: int = field(default_factory=count().__next__)  # Tags are listed as they came, however they are renamed.

    def has_label(self, row: int) -> bool:
        place = self.labelled.searchsorted(row)
        return row in self.listed or bool(place < len(self.labelled) and self.labelled[place] == row)

    def standing(self, row: int) -> Standing:
        return self.said[row].standing if row in self.said else Standing.YOURS if self.has_label(row) else Standing.NONE

    def rows(self, *standings: Standing) -> list[int]:
        """Return the songs of which one of these standings was `said`."""
        return [row for row, said in self.said.items() if said.standing in standings]

    def say(self, row: int, said: Statement) -> None:
        """A yes or a no overrides all before it. Anything else counts only where nothing stronger does."""
        if said.standing in ANSWERED or said.standing > self.standing(row):
            self.said[row] = said
        elif said.standing == Standing.NONE and (was := self.said.get(row)) and not was.answer:
            # An answer was taken back after it had been written. Its value is in the file still, but is no label.
            self.said[row] = was._replace(standing=min(was.standing, Standing.KEPT))

    def merge(self, other: "TagRecord") -> None:
        """Take in another tag's songs. Each keeps the stronger of its two standings, and a yes beside a label."""
        rows = {*self.said, *other.said}
        stronger = {row: max(self, other, key=lambda each: (each.standing(row), row in each.said)) for row in rows}
        self.said = {row: record.said[row] for row, record in stronger.items() if row in record.said}
        self.labelled, self.listed = np.union1d(self.labelled, other.labelled), self.listed | other.listed
        self.words = f"{self.words} {other.words}".strip()
        self.is_value |= other.is_value
        self.is_named |= other.is_named
        self.number = min(self.number, other.number)


class Standings:
    """Made by `resolve`. Each tag that is passed in must have its `current` name."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.lost = 0  # answers about songs that are not there
        self.merges: set[TagEdit] = set()  # the renamings that joined two tags
        self.records: dict[Tag, TagRecord] = {}
        self.learned = [name_key(each.name) for each in evidence.learned]
        self._categories = {name_key(each.name): each for each in (*evidence.learned, *evidence.unlearned)}
        self._category_names = {key: each.name for key, each in self._categories.items()}
        typed = [Tag(each.name, name) for each in self._categories.values() for name in each.tags]
        # In a table, `Hip Hop` and `Hip-Hop` are two tags.
        spellings: dict[Tag, Tag] = {}
        self._twice = {tag_key(tag) for tag in typed if spellings.setdefault(tag_key(tag), tag) != tag}
        self._typed = {*spellings, *(tag_key(tag) for tag, _ in evidence.playlists)}
        self.names = TagNames((), evidence.aliases, self._typed)
        self._settled: dict[str, Mask] = {}

    def current(self, tag: Tag) -> Tag | None:
        """Return a tag as it is now called and spelled, or None if it was deleted."""
        if (now := self.names.current(tag)) is None:
            return None
        if record := self.records.get(self._key(now)):
            return record.tag
        return Tag(self.category_name(now.category), tidy(now.name))

    def category_name(self, category: str) -> str:
        """Return a category as it was first spelled."""
        return self._category_names.get(name_key(category), tidy(category))

    def current_of_written(self, tag: Tag) -> Tag | None:
        """Like `current`, for a name that earmark once put into a model, a table or a file."""
        return self.current(self.names.original(tag))

    def record(self, tag: Tag) -> TagRecord:
        """Return what is known of a tag, which may be nothing."""
        return self.records.get(self._key(tag)) or TagRecord(tag, tag.name)

    def of(self, tag: Tag, guessed: Mask) -> NDArray[np.int8]:
        """Return each song's `Standing`, given the songs that a model gives the tag."""
        record, standings = self.record(tag), np.zeros(self.evidence.songs, dtype=np.int8)
        standings[guessed & ~self.settled(tag.category)] = Standing.GUESS
        standings[record.labelled] = standings[list(record.listed)] = Standing.YOURS
        standings[list(record.said)] = [said.standing for said in record.said.values()]
        return standings

    def strongest(self, tag: Tag, rows: Iterable[int]) -> Standing:
        """Return the standing of one file, which is all these songs, by anything but a model."""
        return max(map(self.record(tag).standing, rows))

    def open(self, tags: Sequence[Tag]) -> Mask:
        """Return the (songs, tags) for which a guess may be suggested: never against a no, nor beside a label."""
        everyone, mask = np.ones(self.evidence.songs, dtype=bool), np.empty((self.evidence.songs, len(tags)), bool)
        for column, tag in enumerate(tags):
            mask[:, column] = (self.of(tag, everyone) <= Standing.ACCEPTED) & ~self.settled(tag.category)
        return mask

    def allowed(self, tags: Sequence[Tag]) -> Mask:
        """Return the (songs, tags) that the user has neither rejected nor dismissed, whatever else the songs have."""
        mask = np.ones((self.evidence.songs, len(tags)), dtype=bool)
        for column, tag in enumerate(tags):
            mask[self.record(tag).rows(*BARRED), column] = False
        return mask

    def settled(self, category: str) -> Mask:
        """Return the songs that get no guess in a category, as they have a value of their own there."""
        if (key := name_key(category)) not in self._settled:
            settled = self.has_value(key).copy()
            if self.evidence.empty_is_negative and key in self.learned and settled.any() and not self.is_class(key):
                settled[np.setdiff1d(np.arange(len(settled)), self.evidence.dropped)] = True
            # To be on one playlist says nothing of the others, and a yes says nothing of other tags.
            records = [] if any(record.listed for record in self.within(key)) else self.within(key)
            for record in records:
                marked = (row for row in record.rows(Standing.KEPT, Standing.YOURS) if not record.said[row].answer)
                settled[[*marked, *(record.rows(Standing.ACCEPTED) if self.is_class(key) else ())]] = True
            self._settled[key] = settled
        return self._settled[key]

    def has_value(self, category: str, *, answers: bool = True) -> Mask:
        """Return the songs whose labels are given, so that they lack each tag which they are not said to have."""
        if (own := self._categories.get(name_key(category))) is None:
            return np.zeros(self.evidence.songs, dtype=bool)
        has_tag, chosen, denied = np.zeros((3, self.evidence.songs), dtype=bool)
        for record in self.within(category):
            has_tag[record.labelled] = True
            if answers and own.is_class:
                chosen[record.rows(Standing.YOURS)] = True
                denied[np.intersect1d(record.labelled, record.rows(Standing.REJECTED)).astype(np.intp)] = True
        # A song that had only deleted tags is unlabelled again.
        return (own.known & (has_tag | (own.tags_per_song() == 0)) & ~denied) | chosen

    def is_class(self, category: str) -> bool:
        """Say whether a song has just one of a category's tags."""
        return (own := self._categories.get(name_key(category))) is not None and own.is_class

    def within(self, category: str) -> Iterator[TagRecord]:
        """Yield the records of a category's tags."""
        wanted = name_key(category)
        return (record for key, record in self.records.items() if key.category == wanted)

    def _key(self, tag: Tag) -> Tag:
        key = tag_key(tag)
        return Tag(key.category, folded(tag.name)) if key in self._twice else key

    def _add(self, tag: Tag) -> TagRecord:
        """Return the record of a tag as it is now called, which is made if there is none."""
        if (key := self._key(tag)) not in self.records:
            category = self._category_names.setdefault(key.category, tidy(tag.category))
            self.records[key] = TagRecord(Tag(category, tidy(tag.name)), tidy(tag.name))
        return self.records[key]

    def _take_evidence(self, edits: Sequence[TagEdit]) -> None:
        for category in self._categories.values():
            for name, rows in zip(category.tags, category.members, strict=True):
                tag = Tag(category.name, name)
                self.records[self._key(tag)] = TagRecord(tag, name, rows, is_value=True, is_named=True)
        for tag, listed in self.evidence.playlists:
            record = self._add(tag)
            record.listed, record.is_named = record.listed.union(listed), True
        final = TagNames(edits, typed=self._typed)
        for tag, row, standing in self.evidence.marked:
            record = self._add(self.names.current(final.original(tag)) or tag)
            record.say(row, Statement(standing, None, record.first_name))

    def _take_answer(self, tag: Tag, row: int | None, answer: StoredAnswer) -> None:
        self.lost += row is None and answer.standing in (*ANSWERED, Standing.ACCEPTED)
        if current := self.names.current(tag):
            record = self._add(current)
            record.is_named |= answer.standing in (*ANSWERED, Standing.ACCEPTED)
            if row is not None:
                record.answers.setdefault(row, []).append(answer)
                record.say(row, Statement(answer.standing, answer, record.first_name))

    def _take_edit(self, edit: TagEdit) -> None:
        tag = Tag(edit.category, edit.tag)
        old = self.names.current(tag)
        self.names.apply(edit)
        if old and edit.action == STARTED:
            record = self._add(old)
            record.words, record.is_named = f"{record.words} {edit.value}".strip(), True
        elif old and edit.action != RESTORED:
            self._add(old)  # A stock tag has no record yet to keep its first name.
            keys = [key for key, record in self.records.items() if is_same(record.tag, old)]
            moved, new = [self.records.pop(key) for key in keys], self.names.current(tag)
            if new is None:
                return
            if edit.action == MERGED or self.record(new).is_named:
                self.merges.add(edit)
            for record in moved:
                if (target := self._add(new)).is_named or target.answers or edit in self.merges:
                    target.merge(record)
                else:
                    record.merge(target)
                    self.records[self._key(new)] = replace(record, tag=target.tag)

    def _choose_classes(self, order: dict[StoredAnswer, int]) -> None:
        """A song's latest yes in a class category rules its other classes out."""
        for category in filter(self.is_class, self._categories):
            records = list(self.within(category))
            yeses = [(row, each) for each in records for row in each.rows(Standing.YOURS)]
            yeses.sort(key=lambda yes: order[answer] if (answer := yes[1].said[yes[0]].answer) else -1)
            for row, chosen in dict(yeses).items():
                for record in records:
                    if record is not chosen and record.standing(row) in (Standing.YOURS, Standing.ACCEPTED):
                        record.said[row] = Statement(Standing.REJECTED)


def resolve(
    evidence: Evidence, answers: Sequence[tuple[StoredAnswer, int | None]] = (), edits: Sequence[TagEdit] = ()
) -> Standings:
    """Lay the user's answers and tag edits over the evidence, as they followed each other in time.

    Each answer comes with its song's row, if the song is there. Nothing is rewritten when a tag is edited, so without
    an edit's row, everything stands as if it had never been made.
    """
    standings = Standings(evidence)
    standings._take_evidence(edits)
    # An edit that has no time comes after every answer, and an answer that has none goes with the one above it.
    times = list(accumulate((_time(edit.time) or datetime.max.replace(tzinfo=UTC) for edit in edits), max))
    restorations = [(number, edit) for number, edit in enumerate(edits) if edit.action == RESTORED]
    before: list[list[tuple[Tag, int | None, StoredAnswer]]] = [[] for _ in range(len(edits) + 1)]
    place = 0
    for answer, row in answers:
        if edits and (time := _time(answer.time)):
            place = bisect_left(times, time)
        tag = Tag(answer.category, answer.tag)
        for number, edit in restorations:
            if number >= place and is_same(tag, Tag(edit.category, edit.tag)):
                tag = Tag(tag.category, edit.value)
        before[place].append((tag, row, answer))
    for earlier, next_edit in zip_longest(before, edits):
        for each in earlier:
            standings._take_answer(*each)
        if next_edit:
            standings._take_edit(next_edit)
    standings._choose_classes({answer: number for number, (answer, _) in enumerate(answers)})
    standings.records = dict(sorted(standings.records.items(), key=lambda item: item[1].number))
    return standings


def _time(text: str) -> datetime | None:
    with suppress(ValueError):
        time = datetime.fromisoformat(text)
        return time if time.tzinfo else time.replace(tzinfo=UTC)
    return None
