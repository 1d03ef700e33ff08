"""Planning a write: from a table, or from the library as it stands, to the change that each file needs."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from earmark._util.digests import file_stat
from earmark._util.progress import Progress, silent
from earmark._util.text import name_key
from earmark.corpus.cells import path_text
from earmark.corpus.tags import Tag
from earmark.errors import Missing
from earmark.labels.corpus import Corpus
from earmark.labels.standings import BARRED, Standing
from earmark.tagfiles.embedded import Embedded
from earmark.tagfiles.marks import is_own_field
from earmark.tagfiles.retag import plan_edits
from earmark.workspace import Workspace
from earmark.workspace.prediction_table import FileState, PredictionRow
from earmark.writes.field_plan import Values, Verdicts, is_up_to_date, wanted_field
from earmark.writes.plan import Change, Fault, WritePlan, hard_link_notes
from earmark.writes.request import WriteRequest
from earmark.writes.rows import RowsBySong, guesses_to_write


def plan_write(workspace: Workspace, request: WriteRequest, progress: Progress = silent) -> WritePlan:
    """Return what a write would change. No file is touched.

    The files, the answers and the tag edits are read as they are now, whatever the age of the predictions.
    """
    parts, tags = guesses_to_write(workspace, request, progress)
    is_whole = request.rows is None or request.is_published
    categories = [*dict.fromkeys(tag.category for tag in tags)]
    categories += [name for corpus, _ in parts if is_whole for name in _categories_in(corpus)]
    fields = dict.fromkeys(map(name_key, categories), "") if request.clears else request.fields(categories)
    plan = WritePlan(unused_categories=sorted({tag.category for tag in tags if name_key(tag.category) not in fields}))
    for number, (corpus, rows) in enumerate(parts):
        is_library = number == 0 and bool(request.rows is None or workspace.library)
        _Planner(corpus, request, fields, rows).add_to(plan, is_whole=is_whole and is_library)
    return plan


def _categories_in(corpus: Corpus) -> Iterable[str]:
    """Yield the categories that the user has, or of which earmark has written something."""
    yield from {record.tag.category for record in corpus.standings.records.values()}
    yield from {edit.category for edit in corpus.standings.names.edits.values()}
    for key, rows in corpus.albums.marked.items():
        yield from {
            each.category or key for row in rows for each in corpus.songs[row].embedded.marks[key].written.values()
        }


@dataclass
class _Planner:
    corpus: Corpus
    request: WriteRequest
    fields: Mapping[str, str]  # by the `name_key` of each category that is written
    rows: RowsBySong

    def __post_init__(self) -> None:
        standings = self.corpus.standings
        self._keys = {category: name_key(field) for category, field in self.fields.items()}
        self._current = cache(standings.current_of_written)
        self._said: dict[int, dict[Tag, Standing]] = {}  # the yeses and what was accepted, by song
        for record in (record for category in self.fields for record in standings.within(category)):
            for row in record.rows(Standing.YOURS, Standing.ACCEPTED):
                self._said.setdefault(row, {})[record.tag] = record.standing(row)
        named = {Tag(row.category, row.tag) for rows in self.rows.values() for row in rows if row.tag}
        self._vocabulary = {
            *filter(None, map(self._current, named)),
            *(each.tag for each in standings.records.values()),
        }

    def add_to(self, plan: WritePlan, *, is_whole: bool) -> None:
        """Plan for the songs that have rows or, in a whole library, for any that may need it."""
        corpus, albums = self.corpus, self.corpus.albums
        cleared = name_key(self.request.field) if self.request.clears else ""
        touched = {key: set(albums.touched(key)) for key in albums.marked if cleared in ("", key)}
        songs = set(self.rows).union(self._said, *touched.values()) if is_whole else set(self.rows)
        changes: dict[int, dict[str, Values]] = {}
        probabilities: dict[int, dict[str, float]] = {}
        for names in dict.fromkeys(
            tuple(corpus.finder.same_file(row)) for row in sorted(songs) if corpus.songs[row].path
        ):
            song, keys = names[0], [key for key, marked in touched.items() if names[0] in marked]
            rows = [row for name in names for row in self.rows.get(name, ()) if name_key(row.category) in self.fields]
            stale = self._stale(song, rows)
            verdicts = self._verdicts(names, rows, stale)
            changes[song] = self._changed(song, verdicts, keys)
            if stale and changes[song] != self._changed(song, self._verdicts(names, rows, {}), keys):
                plan.stale.append(Fault(path_text(corpus.songs[song].path), next(iter(stale.values()))))
            elif not changes[song]:
                plan.unchanged += bool(rows or verdicts.wanted) and not self.request.clears
            if self.request.clears:
                plan.kept += sum(
                    each.standing == Standing.KEPT for key in keys for each in albums.state(song, key).written.values()
                )
            tags = [(self._allowed(row, names), row.probability) for row in rows if row.tag]
            plan.barred += sum(tag is None for tag, _ in tags)
            probabilities[song] = {tag.name: share for tag, share in tags if tag and share is not None}
            plan.unchecked += bool(changes[song] and rows) and not any(FileState.parse(row.file_state) for row in rows)
        _add_changes(plan, corpus, {song: values for song, values in changes.items() if values}, probabilities)

    def _stale(self, song: int, rows: list[PredictionRow]) -> dict[str, str]:
        """Return what has changed in a file since its prediction, by the `name_key` of each category that it voids."""
        states = {
            (name_key(row.category), state)
            for row in rows
            if (state := FileState.parse(row.file_state)) and state.audio
        }
        if not states or not any(self.corpus.songs[song].stat):  # An absent file will be named as such.
            return {}
        audio = FileState.of(self.corpus.songs[song]).audio
        if any(state.audio != audio for _, state in states):
            return {name_key(row.category): "its audio has changed since the prediction" for row in rows}
        # What the user has confirmed holds whatever else they have tagged.
        edited = {key for key, state in states if state.signature != self.corpus.songs[song].embedded.signature(key)}
        return {
            key: f"its {key} has been edited since the prediction"
            for key in sorted(edited)
            if not self.request.confirmed
        }

    def _verdicts(self, names: Sequence[int], rows: list[PredictionRow], stale: Collection[str]) -> Verdicts:
        """`names` are the songs that are one file. In the `stale` categories, only the yeses and the noes count."""
        standings, least = self.corpus.standings, self.request.min_probability
        wanted = {
            tag: said
            for name in names
            for tag, said in self._said.get(name, {}).items()
            if said == standings.strongest(tag, names)
            and (said == Standing.YOURS or name_key(tag.category) not in stale)
        }
        # A song has one class, so the one that the user chose is a verdict on all the others.
        chosen = {name_key(tag.category) for tag in wanted if standings.is_class(tag.category)}
        rows = [row for row in rows if self.request.guesses and name_key(row.category) not in (*stale, *chosen)]
        for row in rows:
            if (tag := self._allowed(row, names)) and (row.probability is None or row.probability >= least):
                wanted[tag] = Standing.YOURS if self.request.confirmed else wanted.get(tag, Standing.GUESS)
        judged = chosen.union(name_key(row.category) for row in rows)
        return Verdicts(self._keys, wanted, judged, self._vocabulary, standings, names, self.request.clears)

    def _allowed(self, row: PredictionRow, names: Sequence[int]) -> Tag | None:
        """Return a row's tag as it is now called, unless the user has rejected, dismissed or deleted it."""
        tag = self._current(Tag(row.category, row.tag)) if row.tag else None
        return None if tag is None or self.corpus.standings.strongest(tag, names) in BARRED else tag

    def _changed(self, song: int, verdicts: Verdicts, marked: Iterable[str]) -> dict[str, Values]:
        """Return what earmark's values are to be in each field where they are not so yet."""
        albums, tags, changed = self.corpus.albums, self.corpus.songs[song].embedded, {}
        targets = (self.fields[name_key(tag.category)] for tag in verdicts.wanted if not verdicts.clears)
        names = {key: _field_name(tags, key) for key in marked} | {name_key(name): name for name in targets}
        for key, name in names.items():
            values = verdicts.values(key, state := albums.state(song, key))
            if not is_up_to_date(values, state, tags.marks.get(key)) or albums.lacks_record(song, key):
                changed[name] = values
        return changed


def _field_name(tags: Embedded, key: str) -> str:
    """Return the name of a field that a file has."""
    name = next((name for name in (*tags.guesses, *tags.fields) if name_key(name) == key), key)
    return name.upper() if is_own_field(name) else name


def _add_changes(
    plan: WritePlan,
    corpus: Corpus,
    changes: Mapping[int, Mapping[str, Values]],
    probabilities: Mapping[int, Mapping[str, float]],
) -> None:
    """Try each file's change in memory, and add it to the plan or to its faults."""
    for row, fields in sorted(changes.items()):
        # Links are followed, so that the link stays a link.
        song = corpus.songs[row]
        path, tags = Path(os.path.realpath(song.path)), song.embedded
        try:
            if tags.problem:
                raise Missing(tags.problem)
            wanted = {
                name: wanted_field(corpus.albums, row, tags, name_key(name), values) for name, values in fields.items()
            }
            edits, notes = plan_edits(path, wanted)
            if file_stat(path) != song.stat:
                raise Missing("another program has changed it; write again")
            if all(edit.old == edit.new and {*edit.old_guesses, *edit.kept} == {*edit.new_guesses} for edit in edits):
                notes.append("changes only earmark's mark, which tells its guesses from your labels")
            plan.changes.append(
                Change(path, song.fingerprint, edits, notes + hard_link_notes(path), probabilities.get(row, {}))
            )
        except Missing as error:
            plan.faults.append(Fault(path_text(path), str(error)))
