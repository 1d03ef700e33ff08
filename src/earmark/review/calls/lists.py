"""The library, and lists of its songs."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from earmark.corpus.playlists import m3u_text
from earmark.corpus.tags import Tag
from earmark.errors import UserError
from earmark.labels.standings import Standing
from earmark.review.calls.replies import Json, shown_songs, shown_tag
from earmark.review.state import Library, Session
from earmark.search.ranking import Examples, rank

Count = Annotated[int, Field(ge=0)]
Words = Annotated[str, Field(max_length=500)]


class Query(BaseModel):
    """A list of songs: all, or by the first of these that is given."""

    tag: Tag | None = None  # the songs that have it, or with `suggested`, those that may
    suggested: bool = False
    like: list[str] = []
    words: Words = ""  # a description, which may go with `like`
    text: Words = ""  # part of a name


def overview(session: Session) -> Json:
    """Return the tags and any job at work, or why there is no library."""
    job = session.jobs.running()
    status = {"job": job and asdict(job)}
    try:
        library = session.library
    except UserError as error:
        return status | {"problem": str(error), "can_learn": session.workspace.settings.songs is not None}
    catalogue = library.catalogue
    states = catalogue.tags().values()
    edits = catalogue.standings().names.edits.values()
    return status | {
        "songs": len(library.ids),
        "tags": list(map(shown_tag, states)),
        "edits": [{"tag": (edit.category, edit.tag), "now": edit.value} for edit in edits],
        "unlearned": sum(len(state.unlearned) for state in states if state.can_be_learned),
        "lost": catalogue.standings().lost,
    }


def songs(session: Session, query: Query, offset: Count = 0, count: Annotated[int, Field(ge=0, le=500)] = 100) -> Json:
    """Return a part of a list, the length of the whole, and the songs that it is like."""
    library = session.library
    rows = _rows(library, query)
    return {
        "total": len(rows),
        "songs": shown_songs(library, rows[offset : offset + count]),
        "like": shown_songs(library, library.known_rows(query.like)),
    }


def song(session: Session, song: str) -> Json:
    """Return one song."""
    library = session.library
    return shown_songs(library, [library.row(song)])[0]


def playlist(session: Session, query: Query, count: Count) -> Json:
    """Return the first songs of a list as the text of an m3u file."""
    library = session.library
    return {"text": m3u_text(library.index.songs[row] for row in _rows(library, query)[:count])}


def _rows(library: Library, query: Query) -> Sequence[int]:
    if query.tag:
        state = library.catalogue.state(query.tag)
        rows = (
            state.suggestions
            if query.suggested
            else np.flatnonzero(state.having(Standing.YOURS, Standing.KEPT, Standing.ACCEPTED))
        )
    elif query.like or query.words.strip():
        like = Examples(list(map(library.row, query.like))) if query.like else None
        rows, _ = rank(library.index, query.words, like, tags=library.catalogue.tags().values())
    elif query.text.strip():
        rows = library.search.rows(query.text, library.catalogue.tags().values())
    else:
        return range(len(library.ids))
    return rows.tolist()


CALLS = (overview, songs, song, playlist)
