"""The user's own labels that look wrong: a song lacks a tag that it sounds like, and has one that it does not."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from earmark.corpus.tags import Tag
from earmark.labels.standings import ANSWERED
from earmark.search.tag_state import TagState

MOST_LABELLED = 0.2  # the probability of the song's own tag
LEAST_SOUNDS = 0.5  # that of the other


class Doubt(NamedTuple):
    row: int
    labelled: Tag
    labelled_probability: float
    sounds: Tag
    sounds_probability: float


def find_doubts(states: Iterable[TagState]) -> list[Doubt]:
    """Return at most one doubt for each song and category, the strongest first. An answer about its own tag ends it.

    A song is judged as it was while its artist was held out. Where it was not, the model has seen its label, and
    doubts it less readily.
    """
    categories: dict[str, list[TagState]] = {}
    for state in states:
        if state.kind == "learned":
            categories.setdefault(state.tag.category, []).append(state)
    doubts = [doubt for siblings in categories.values() for doubt in _in_category(siblings)]
    return sorted(doubts, key=lambda doubt: doubt.labelled_probability - doubt.sounds_probability)


def _in_category(states: list[TagState]) -> list[Doubt]:
    own, other = np.empty((2, len(states), len(states[0].truth)), dtype=np.float32)
    is_settled = np.zeros(own.shape[1], dtype=bool)
    for number, state in enumerate(states):
        trained = state.index.learned.scores[:, state.learned].max(axis=1)
        scores = np.where(np.isnan(state.held_out), trained, state.held_out)
        own[number] = np.where((state.truth == 1) & (scores >= 0), scores, np.inf)
        other[number] = np.where((state.truth == 0) & (scores >= 0), scores, 0)
        other[number, list(state.record.said)] = 0
        is_settled[[row for row in state.record.rows(*ANSWERED) if state.truth[row] == 1]] = True
    labelled, sounds = own.argmin(axis=0), other.argmax(axis=0)
    lowest, highest = own.min(axis=0), other.max(axis=0)
    rows = np.flatnonzero((lowest <= MOST_LABELLED) & (highest >= LEAST_SOUNDS) & ~is_settled).tolist()
    return [
        Doubt(row, states[labelled[row]].tag, float(lowest[row]), states[sounds[row]].tag, float(highest[row]))
        for row in rows
    ]
