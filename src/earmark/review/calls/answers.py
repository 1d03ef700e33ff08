"""Suggestions and label errors, and the user's answers to them."""

import random
from itertools import islice
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from earmark._util.types import Mask
from earmark.corpus.tags import Tag
from earmark.labels.answers import UNHEARD
from earmark.labels.standings import Standing
from earmark.review.calls.replies import Json, shown_songs, shown_tag
from earmark.review.state import Library, Session
from earmark.search.tag_state import TagState

QUEUE_SONGS = 8
SAMPLE_SONGS = 10
ERRORS_SHOWN = 50


class GivenAnswer(BaseModel):
    tag: Tag
    song: str
    yes: bool
    how: Literal["asked", "picked", "random"]


def queue(session: Session, tag: Tag, skipped: list[str] = [], first: str = "") -> Json:  # noqa: B006
    """Return a tag's next suggestions, from the song `first` if that is one. Files that are gone are passed over."""
    library = session.library
    state, passed = library.catalogue.state(tag), set(library.known_rows(skipped))
    waiting = [row for row in state.suggestions.tolist() if row not in passed]
    waiting = list(dict.fromkeys([*(row for row in library.known_rows([first]) if row in waiting), *waiting]))
    rows = list(islice((row for row in waiting if library.has_file(row)), QUEUE_SONGS))
    missing = (waiting.index(rows[-1]) + 1 if len(rows) == QUEUE_SONGS else len(waiting)) - len(rows)
    return shown_tag(state) | {"songs": _suggested(library, state, rows), "missing": missing}


def answer(session: Session, answers: list[GivenAnswer]) -> None:
    """Store answers. They are on disk when this returns."""
    library = session.library
    rows = [library.row(new.song) for new in answers]
    for row in rows:
        library.check_audio(row)
    library.catalogue.answer((new.tag, row, new.yes, new.how) for new, row in zip(answers, rows, strict=True))


def forget(session: Session, tag: Tag, songs: list[str] | None = None) -> None:
    """Take back the answers about some songs or, without `songs`, all that was accepted unheard."""
    library = session.library
    library.catalogue.forget(tag, None if songs is None else library.known_rows(songs))


def confident(session: Session, tag: Tag, confidence: Annotated[float, Field(ge=0, le=1)]) -> Json:
    """Return the suggestions of at least this confidence, how such guesses did when held out, and a random few."""
    library = session.library
    state = library.catalogue.state(tag)
    rows = state.suggestions[(_unanswered(state) & (state.probabilities >= confidence))[state.suggestions]].tolist()
    drawn = islice((row for row in random.sample(rows, len(rows)) if library.has_file(row)), SAMPLE_SONGS)
    return {
        "songs": [library.ids[row] for row in rows],
        "precision": state.precision(confidence),
        "sample": _suggested(library, state, list(drawn)),
    }


def accept(session: Session, tag: Tag, songs: list[str]) -> int:
    """Accept songs unheard, but for those that have an answer by now. Return how many that were."""
    library = session.library
    is_open = _unanswered(library.catalogue.state(tag))
    rows = [row for row in library.known_rows(songs) if is_open[row]]
    library.catalogue.answer((tag, row, True, UNHEARD) for row in rows)
    return len(rows)


def label_errors(session: Session) -> Json:
    """Return the labels that look most wrong, and how many look wrong in all."""
    library = session.library
    (tags, scores, _), found = library.catalogue.mix_ups()
    first, shown = found[:ERRORS_SHOWN], []
    for (_, row, own, other), song in zip(first, shown_songs(library, [each.row for each in first]), strict=True):
        assert own is not None and other is not None
        shown.append(
            {"song": song}
            | {"labelled": tags[own], "labelled_probability": float(scores[row, own])}
            | {"sounds": tags[other], "sounds_probability": float(scores[row, other])}
        )
    return {"total": len(found), "errors": shown, "classes": library.index.labels.classes}


def _unanswered(state: TagState) -> Mask:
    """A kept value is in its file already, so there is nothing to accept."""
    return state.undecided & ~state.having(Standing.KEPT)


def _suggested(library: Library, state: TagState, rows: list[int]) -> list[Json]:
    songs = shown_songs(library, rows)
    return [song | {"probability": float(state.probabilities[row])} for song, row in zip(songs, rows, strict=True)]


CALLS = (queue, answer, forget, confident, accept, label_errors)
