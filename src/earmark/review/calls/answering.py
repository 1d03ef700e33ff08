"""Suggestions and doubts, and the user's answers to them."""

import random
from dataclasses import asdict
from itertools import islice
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from earmark.corpus.answers import UNHEARD
from earmark.corpus.songs import Tag
from earmark.library.answers import Said
from earmark.library.doubts import find_doubts
from earmark.library.tag_state import TagState
from earmark.review.calls.shown import Json, shown_songs, shown_tag
from earmark.review.jobs import Job
from earmark.review.state import Library, Session

QUEUE_SONGS = 8
SAMPLE_SONGS = 10
DOUBTS_SHOWN = 50


class NewAnswer(BaseModel):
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


def answer(session: Session, answers: list[NewAnswer]) -> None:
    """Store answers. They are on disk when this returns."""
    library = session.library
    catalogue = library.catalogue
    said = [said_of(library, catalogue.state(new.tag).tag, library.row(new.song), new.yes, new.how) for new in answers]
    catalogue.answers.record(said, catalogue.edits.names())


def forget(session: Session, tag: Tag, songs: list[str] | None = None) -> None:
    """Take back the answers about some songs or, without `songs`, all that was accepted unheard."""
    catalogue = session.library.catalogue
    state = catalogue.state(tag)
    rows = state.answered(UNHEARD) if songs is None else session.library.known_rows(songs)
    catalogue.answers.forget(state.tag, rows, catalogue.edits.names())


def confident(session: Session, tag: Tag, confidence: Annotated[float, Field(ge=0, le=1)]) -> Json:
    """Return the suggestions of at least this confidence, how such guesses did when held out, and a random few."""
    library = session.library
    state = library.catalogue.state(tag)
    rows = state.suggestions[state.probabilities[state.suggestions] >= confidence].tolist()
    drawn = islice((row for row in random.sample(rows, len(rows)) if library.has_file(row)), SAMPLE_SONGS)
    return {
        "songs": [library.ids[row] for row in rows],
        "precision": state.precision(confidence),
        "sample": _suggested(library, state, list(drawn)),
    }


def accept(session: Session, tag: Tag, songs: list[str]) -> Json:
    """Start accepting songs unheard, but for those that have an answer by now."""
    library = session.library
    catalogue = library.catalogue
    state = catalogue.state(tag)
    rows = [row for row in library.known_rows(songs) if state.undecided[row]]

    def work(job: Job) -> int:
        with library.matcher(job.report) as matcher:
            said = [Said(state.tag, row, audio, True, UNHEARD) for row, audio in matcher.fingerprints(rows).items()]
        with session.lock:
            catalogue.answers.record(said, catalogue.edits.names())
        return len(said)

    return asdict(session.jobs.start("accept", "Accepting", work))


def doubts(session: Session) -> Json:
    """Return the labels that look most wrong, and how many look wrong in all."""
    library = session.library
    found = find_doubts(library.catalogue.tags().values())
    first = found[:DOUBTS_SHOWN]
    songs = shown_songs(library, [doubt.row for doubt in first])
    shown = [doubt._asdict() | {"song": song} for doubt, song in zip(first, songs, strict=True)]
    return {"total": len(found), "doubts": shown, "classes": library.index.labels.classes}


def said_of(library: Library, tag: Tag, row: int, yes: bool, how: str) -> Said:
    """Return an answer with the fingerprint of its song."""
    from earmark.audio.fingerprint import fingerprint

    path = library.index.songs[row].path
    return Said(tag, row, fingerprint(path) if path else "", yes, how)


def _suggested(library: Library, state: TagState, rows: list[int]) -> list[Json]:
    songs = shown_songs(library, rows)
    return [song | {"probability": float(state.probabilities[row])} for song, row in zip(songs, rows, strict=True)]


CALLS = (queue, answer, forget, confident, accept, doubts)
