"""Songs and their labels, whatever they were read from."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.corpus.tags import UNKNOWN, Labels, Tag

if TYPE_CHECKING:
    from earmark.labels.standings import Standings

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
    fold: str = ""  # as the table gives it
    group: str = ""  # the folded value of `group_by`; a song without one is a group of its own
    split: str = ""  # one of `SPLITS` in a corpus with a fixed split, where `fold` is empty
    absent_path: str = ""  # in place of `path`, in a table whose audio is not at hand; embeddings may be named after it


class Skipped(NamedTuple):
    """A row of `skipped.csv`. For a tag or a system, `id` is its name and `stage` is `tag` or `system`."""

    id: str
    path: str
    stage: str
    reason: str


class PlaylistEntry(NamedTuple):
    """An entry that names a song. `saved` changes whenever its playlist is saved."""

    tag: Tag
    text: str
    row: int
    saved: str


class Answered(NamedTuple):
    """What answers did to the labels. A model chose most of those songs, so they are no fair test of one."""

    cells: dict[Tag, dict[int, bool]]  # by tag, whether learned or not, and then by row
    truth_before: NDArray[np.int8]  # `Labels.truth` as it would be without them


@dataclass(frozen=True)
class Corpus:
    """Songs, and their labels in the same order."""

    songs: list[Song]
    labels: Labels
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # choices made on the user's behalf, one sentence each
    no_labels: str = ""  # why there are no tags to learn, if there are none
    answered: Answered | None = None
    standings: "Standings | None" = None  # from which `labels` were made
    playlist_entries: list[PlaylistEntry] = field(default_factory=list)

    def unlabelled(self, tags: list[Tag] | None = None) -> NDArray[np.bool_]:
        """Return the (songs, tags) mask of what to predict, by default for the tags that are learned."""
        return self.standings.open(tags or self.labels.tags) if self.standings else self.labels.truth == UNKNOWN

    def test_labels(self) -> Labels:
        """Return the labels on which a model may be tested."""
        return replace(self.labels, truth=self.answered.truth_before) if self.answered else self.labels
