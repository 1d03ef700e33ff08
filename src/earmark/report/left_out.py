"""The rows of `skipped.csv`, grouped by what each cost the run."""

from collections.abc import Sequence
from typing import NamedTuple

from earmark.corpus.songs import DROPPED, SIDE_FILE, Skipped

MOST_ROWS = 50  # in each group
PARTLY_USED = "partly used"
TITLES = {
    DROPPED: "Songs left out",
    SIDE_FILE: "Cover and lyrics files ignored",
    PARTLY_USED: "Songs used without some of their data",
    "prediction": "Songs that the model could not judge",
    "tag": "Tags not learned",
    "system": "Systems not run",
    "playlist": "Playlist entries not found",
    "table": "Table rows ignored",
    "folder": "Folders not read",
}


class Group(NamedTuple):
    """Things that were left out in one way."""

    title: str
    total: int
    rows: list[tuple[str, str]]  # the first few: a name or path, and the reasons


def grouped(skipped: Sequence[Skipped]) -> list[Group]:
    """Return the groups that have anything. A song is named once, with all its reasons."""
    dropped = {row.id for row in skipped if row.stage == DROPPED}
    reasons: dict[str, dict[str, list[str]]] = {kind: {} for kind in TITLES}
    for row in skipped:
        if row.stage in TITLES:
            kind, reason = row.stage, row.reason
        else:  # a source or a feature of one song
            kind, reason = DROPPED if row.id in dropped else PARTLY_USED, f"{row.stage}: {row.reason}"
        reasons[kind].setdefault(row.id or row.path, []).append(reason)
    for own in reasons[DROPPED].values():
        own[:] = own[1:] or own  # the first only says that the song is left out
    return [
        Group(TITLES[kind], len(names), [(name, "; ".join(own)) for name, own in list(names.items())[:MOST_ROWS]])
        for kind, names in reasons.items()
        if names
    ]
