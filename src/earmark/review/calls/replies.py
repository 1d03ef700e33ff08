"""Songs and tags as the page shows them."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from earmark.labels.standings import Standing
from earmark.review.state import Library
from earmark.search.tag_state import TagState

Json = dict[str, Any]
# The standings that the page shows, in its order and by its names for them.
STATUSES = {
    Standing.YOURS: "yours",
    Standing.KEPT: "kept",
    Standing.ACCEPTED: "accepted",
    Standing.GUESS: "guessed",
    Standing.REJECTED: "rejected",
    Standing.DISMISSED: "dismissed",
}


def shown_songs(library: Library, rows: Sequence[int]) -> list[Json]:
    """Return songs with their tags, in the order of `STATUSES`."""
    songs, order = [_song(library, row) for row in rows], list(STATUSES.values())
    indices = np.array(rows, dtype=np.intp)
    for state in library.catalogue.tags().values():
        for position in np.flatnonzero(state.standing[indices]).tolist():
            songs[position]["tags"].append(_chip(state, rows[position]))
    for song in songs:
        song["tags"].sort(key=lambda chip: (order.index(chip["status"]), chip["stock"], -chip.get("probability", 0)))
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
        "has_audio": not np.isnan(library.index.vectors[row, 0]),
        "tags": [],
    }


def _chip(state: TagState, row: int) -> Json:
    standing, said = Standing(state.standing[row]), state.record.said.get(row)
    chip = {
        "tag": state.tag,
        "status": STATUSES[standing],
        "stock": state.kind == "stock",
        "answered": bool(said and said.answer),
    }
    return chip | {"probability": float(state.probabilities[row])} if standing == Standing.GUESS else chip


def shown_tag(state: TagState) -> Json:
    """Return a tag with its counts of songs."""
    yes, songs = sum(state.answered.values()), np.bincount(state.standing, minlength=len(Standing)).tolist()
    counts = {status: songs[standing] for standing, status in STATUSES.items()}
    return {"tag": state.tag, "kind": state.kind, "yes": yes, "no": len(state.answered) - yes} | counts
