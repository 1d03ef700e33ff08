"""A song, whatever it was read from."""

from dataclasses import dataclass, field
from typing import NamedTuple

from earmark.tagfiles.embedded import Embedded

NO_TAGS = Embedded()
SPLITS = ("train", "validation", "test")
# Stages of `Skipped`: a song that takes no part at all, and a cover or lyrics file that its songs do without.
DROPPED, SIDE_FILE = "song", "side file"


@dataclass(frozen=True, slots=True)
class Song:
    """One song. Paths are absolute, and an empty string means that the song has no such thing.

    `id` is valid Unicode, and stays the same when the library moves.
    """

    id: str
    path: str = ""
    title: str = ""
    artist: str = ""
    album: str = ""
    lyrics: str = ""  # a text file, or the audio file itself where they are embedded
    cover: str = ""  # an image file, or the audio file itself where it is embedded
    fingerprint: str = ""  # of its audio, by which it is known after a move; see `files.with_fingerprints`
    fold: str = ""  # as the table gives it
    group: str = ""  # the folded value of `group_by`; a song without one is a group of its own
    split: str = ""  # one of `SPLITS` in a corpus with a fixed split, where `fold` is empty
    absent_path: str = ""  # in place of `path`, in a table whose audio is not at hand; embeddings may be named after it
    embedded: Embedded = field(default_factory=lambda: NO_TAGS, compare=False, repr=False)  # its file's own tags
    stat: tuple[int, int, int] = field(default=(0, 0, 0), compare=False, repr=False)  # from just before those were read

    def file(self, source: str) -> str:
        """Return the file that holds a source of features, if the song has one."""
        return {"audio": self.path, "lyrics": self.lyrics, "cover": self.cover}.get(source, "")


class Skipped(NamedTuple):
    """A row of `skipped.csv`. For a tag or a system, `id` is its name and `stage` is `tag` or `system`."""

    id: str
    path: str
    stage: str
    reason: str
