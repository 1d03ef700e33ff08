"""Songs and their labels, whatever they were read from."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from earmark.corpus.standings import Standings

UNKNOWN = -1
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


class Tag(NamedTuple):
    """A tag is known by its category and its name: `mood: Calm` and `genre: Calm` are two."""

    category: str
    name: str


@dataclass(frozen=True)
class Labels:
    """`truth` is (songs, tags) of 1, 0 or `UNKNOWN`. A song may be known for some tags of a category only.

    The tags of a category are adjacent. In each of the categories in `classes`, a song has at most one tag.
    The categories in `positive_only` were taught by examples, as a playlist teaches: learners take their unknown songs
    as weak negatives, and 0 means an explicit "not this tag".
    """

    tags: list[Tag]
    truth: NDArray[np.int8]
    classes: tuple[str, ...] = ()
    positive_only: tuple[str, ...] = ()

    @property
    def categories(self) -> dict[str, NDArray[np.intp]]:
        """The columns of each category."""
        names = np.array([tag.category for tag in self.tags])
        return {name: np.flatnonzero(names == name) for name in dict.fromkeys(names.tolist())}

    def rows(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Labels":
        """The labels of some of the songs."""
        return replace(self, truth=self.truth[rows])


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
