"""Finding a song again, wherever its file now lies and whatever it is now called."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from typing import NamedTuple

from earmark.corpus.songs import Song

# Returns the `audio.fingerprint` of each of some files, or an empty text for one that has no audio.
Identify = Callable[[Sequence[str]], list[str]]


class Identity(NamedTuple):
    """What was once noted of a song."""

    id: str
    audio: str  # its fingerprint, if that was noted
    title: str = ""


def find_songs(identities: Iterable[Identity], songs: Sequence[Song], identify: Identify) -> dict[Identity, list[int]]:
    """Return the rows of each song, the likeliest first, which are none if it is not among `songs`.

    That is the song of the same id and audio. Else it is all with that audio, as nothing tells which of them was moved;
    else one of the same id and title, as a song that was ripped again is. Files are opened only as far as needed.
    """

    def fingerprints(rows: Iterable[int]) -> dict[int, str]:
        rows = list(rows)
        return dict(zip(rows, identify([songs[row].path for row in rows]), strict=True))

    found: dict[Identity, list[int]] = {each: [] for each in identities}
    by_id = {song.id: row for row, song in enumerate(songs)} if found else {}
    in_place = fingerprints({by_id[each.id] for each in found if each.audio and each.id in by_id})
    for each, rows in found.items():
        if each.id in by_id and (not each.audio or in_place[by_id[each.id]] == each.audio):
            rows.append(by_id[each.id])

    lost, claimed = [each for each in found if each.audio and not found[each]], set[int]().union(*found.values())
    names = {name for each in lost for name in (each.title, PurePath(each.id).name) if name}
    alike = (row for row, song in enumerate(songs) if song.title in names or song.id.rpartition("/")[2] in names)
    for candidates in (alike, range(len(songs))):
        by_audio: dict[str, list[int]] = {}
        for row, audio in fingerprints(candidates if lost else ()).items():
            by_audio.setdefault(audio, []).append(row)
        for each in lost:
            copies = by_audio.get(each.audio, [])
            unclaimed = [row for row in copies if row not in claimed] or copies
            found[each] = sorted(unclaimed, key=lambda row: -_common_ending(songs[row].id, each.id))
        lost = [each for each in lost if not found[each]]
    for each in lost:
        same = by_id.get(each.id)
        if same is not None and (not in_place[same] or (each.title and each.title == songs[same].title)):
            found[each].append(same)
    return found


def _common_ending(first: str, second: str) -> int:
    pairs = enumerate(zip(reversed(first), reversed(second), strict=False))
    return next((length for length, (one, other) in pairs if one != other), min(len(first), len(second)))
