"""From reviewed tags to a plan for writing them."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from earmark._util.digests import file_stat
from earmark._util.text import name_key
from earmark.corpus.cells import path_text
from earmark.errors import Missing, UserError
from earmark.library.index import Index
from earmark.library.indexing import SHOWN_FIELDS
from earmark.library.predictions import Prediction
from earmark.library.provenance import Origin, change_since
from earmark.library.tag_state import TagState
from earmark.library.writing import Fault, Plan, plan_changes


def reviewed_rows(states: Sequence[TagState], *, guesses: bool = False) -> list[Prediction]:
    """Return a table for some tags: each yes as confirmed, and what was accepted unheard as a guess.

    It covers the songs that have an answer, whose earlier guesses it replaces. With `guesses`, it covers all songs,
    and has earmark's other guesses too.
    """
    rows: list[Prediction] = []
    covered: dict[str, set[int]] = {}
    for state in states:
        songs = state.index.songs
        confirmed = [row for row, yes in state.heard.items() if yes]
        guessed = np.flatnonzero(state.accepted | (state.guessed & guesses)).tolist()
        rows += [Prediction(path_text(songs[row].path), *state.tag, confirmed=True) for row in confirmed]
        rows += [Prediction(path_text(songs[row].path), *state.tag, _probability(state, row)) for row in guessed]
        covered.setdefault(state.tag.category, set()).update(range(len(songs)) if guesses else state.sources.answers)
    for category, answered in covered.items():
        rows += [Prediction(path_text(states[0].index.songs[row].path), category, "") for row in sorted(answered)]
    return [row for row in rows if row.path]


def _probability(state: TagState, row: int) -> float | None:
    return None if np.isnan(probability := state.probabilities[row]) else round(float(probability), 4)


def plan_reviewed(index: Index, learned_at_ns: int, rows: list[Prediction], field: str = "") -> Plan:
    """Plan as `plan_changes` does, and hold back each guess for a file that has changed since the library was learned.

    Answers move the probabilities by which `plan_changes` would trace a row to its record. A `field` takes the rows
    of all categories.
    """
    if "=" in field:
        raise UserError(f"{field!r} is not the name of a field")
    try:
        plan = plan_changes([row._replace(category=field) for row in rows] if field else rows, field=field or None)
    except UserError as error:
        raise UserError(str(error).removeprefix("--field: ")) from None
    guessed = {row.path for row in rows if row.tag and not row.confirmed}
    suspects = {
        Path(os.path.realpath(song.path)): row
        for row, song in enumerate(index.songs)
        if path_text(song.path) in guessed and file_stat(song.path)[2] > learned_at_ns
    }
    watched = sorted({*SHOWN_FIELDS, *map(name_key, index.labels.categories)})
    kept = []
    for change in plan.changes:
        reason = ""
        if (row := suspects.get(change.path)) is not None:
            labels = {name_key(name): texts for name, texts in index.fields[row].items()}
            origin = Origin([], index.keys[row], labels, [], index.settings.get("excerpt", (30, 60)), watched)
            try:
                reason = change_since(origin, change.path)
            except Missing as error:
                reason = str(error)
        if reason:
            plan.stale.append(Fault(path_text(change.path), reason))
        else:
            kept.append(change)
    return plan._replace(changes=kept)
