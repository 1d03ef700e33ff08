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


def find_songs(identities: Iterable[Identity], songs: Sequence[Song], identify: Identify) -> dict[Identity, int | None]:
    """Return the row of each song, or None if it is not among `songs`.

    That is the song of the same id and audio, else any with that audio, else one of the same id and title, as a song
    that was ripped again is. Other files are opened only for what is still not found.
    """

    def fingerprints(rows: Iterable[int]) -> dict[int, str]:
        rows = list(rows)
        return dict(zip(rows, identify([songs[row].path for row in rows]), strict=True))

    found: dict[Identity, int | None] = dict.fromkeys(identities)
    by_id = {song.id: row for row, song in enumerate(songs)} if found else {}
    in_place = fingerprints({by_id[each.id] for each in found if each.audio and each.id in by_id})
    for each in found:
        if each.id in by_id and (not each.audio or in_place[by_id[each.id]] == each.audio):
            found[each] = by_id[each.id]

    lost = [each for each, row in found.items() if row is None and each.audio]
    names = {name for each in lost for name in (each.title, PurePath(each.id).name) if name}
    alike = (row for row, song in enumerate(songs) if song.title in names or song.id.rpartition("/")[2] in names)
    for candidates in (alike, range(len(songs))):
        if lost:
            by_audio = {audio: row for row, audio in reversed(fingerprints(candidates).items())}
            found |= {each: by_audio[each.audio] for each in lost if each.audio in by_audio}
            lost = [each for each in lost if each.audio not in by_audio]
    for each in lost:
        row = by_id.get(each.id)
        if row is not None and (not in_place[row] or (each.title and each.title == songs[row].title)):
            found[each] = row
    return found
