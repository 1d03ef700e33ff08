"""Songs and tags as the page shows them."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from earmark.library.tag_state import TagState
from earmark.review.state import Library

Json = dict[str, Any]
STATUSES = ("yours", "accepted", "guessed", "rejected")  # of a tag for a song; all but the last are masks of `TagState`


def shown_songs(library: Library, rows: Sequence[int]) -> list[Json]:
    """Return songs with their tags: the user's own first, then what they accepted, guesses, and what they rejected."""
    songs = [_song(library, row) for row in rows]
    indices = np.array(rows, dtype=np.intp)
    states = library.catalogue.tags().values()
    for status in STATUSES[:-1]:
        for state in states:
            for position in np.flatnonzero(getattr(state, status)[indices]).tolist():
                songs[position]["tags"].append(_chip(state, rows[position], status))
    for state in states:
        for song, row in zip(songs, rows, strict=True) if state.heard else ():
            if state.heard.get(row) is False:
                song["tags"].append(_chip(state, row, "rejected"))
    for song in songs:
        song["tags"].sort(key=lambda chip: (STATUSES.index(chip["status"]), chip["stock"], -chip.get("probability", 0)))
    return songs


def _song(library: Library, row: int) -> Json:
    song = library.index.songs[row]
    return {
        "id": library.ids[row],
        "title": song.title or (PurePath(song.id).stem if song.path else song.id),
        "artist": song.artist,
        "album": song.album,
        "file": song.id,
        "cover": bool(song.cover),
        "missing": not library.has_file(row),
        "heard": not np.isnan(library.index.vectors[row, 0]),
        "tags": [],
    }


def _chip(state: TagState, row: int, status: str) -> Json:
    chip = {
        "tag": state.tag,
        "status": status,
        "stock": state.kind == "stock",
        "answered": row in state.sources.answers,
    }
    return chip | {"probability": float(state.probabilities[row])} if status == "guessed" else chip


def shown_tag(state: TagState) -> Json:
    """Return a tag with its counts of songs."""
    yes = sum(state.heard.values())
    counts = {status: int(getattr(state, status).sum()) for status in STATUSES[:-1]}
    return {"tag": state.tag, "kind": state.kind, "yes": yes, "no": len(state.heard) - yes} | counts
