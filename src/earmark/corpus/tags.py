"""Tags, and which songs have them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark._util.text import folded, tidy
from earmark._util.types import Indices

UNKNOWN = -1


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

    @classmethod
    def none(cls, songs: int) -> "Labels":
        """Return the labels of songs that have none."""
        return cls([], np.zeros((songs, 0), dtype=np.int8))

    @property
    def categories(self) -> dict[str, Indices]:
        """The columns of each category."""
        return category_columns(self.tags)

    def with_weak_negatives(self) -> "Labels":
        """Return the labels with 0 in the unknown cells of the positive-only categories."""
        weak = np.array([tag.category in self.positive_only for tag in self.tags], dtype=bool)
        return replace(self, truth=np.where(weak & (self.truth == UNKNOWN), np.int8(0), self.truth), positive_only=())

    def rows(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Labels":
        """The labels of some of the songs."""
        return replace(self, truth=self.truth[rows])


@dataclass(frozen=True)
class Category:
    """`members[i]` are the songs that have `tags[i]`, and `known` marks those whose labels are given.

    Each tag keeps a list, not a column, as a free-text field can have as many values as there are songs.
    """

    name: str
    tags: list[str]
    members: list[NDArray[np.intp]]
    known: NDArray[np.bool_]
    is_class: bool = False
    positive_only: bool = False
    # Single cells that a user decided, by tag and then song. They override `members` and `known`.
    taught: dict[str, dict[int, bool]] = field(default_factory=dict)

    def tags_per_song(self) -> NDArray[np.intp]:
        """Return how many of the tags each song has."""
        return np.bincount(np.concatenate([np.empty(0, np.intp), *self.members]), minlength=len(self.known))


def from_values(name: str, values: Sequence[Sequence[str]]) -> Category:
    """Gather each song's values. Spellings that fold alike are one tag, shown in the commonest of them."""
    songs_of: dict[str, list[int]] = {}
    for song, texts in enumerate(values):
        for text in texts:
            songs_of.setdefault(text, []).append(song)
    spellings: dict[str, Counter[str]] = {}
    members: dict[str, list[int]] = {}
    for text, songs in sorted(songs_of.items()):
        spellings.setdefault(folded(text), Counter())[tidy(text)] += len(songs)
        members.setdefault(folded(text), []).extend(songs)
    keys = sorted(members)
    tags = [spellings[key].most_common(1)[0][0] for key in keys]
    known = np.array([bool(texts) for texts in values], dtype=bool)
    return Category(name, tags, [np.unique(members[key]) for key in keys], known)


def from_flags(name: str, tags: list[str], flags: NDArray[np.int8]) -> Category:
    """Gather a (songs, tags) matrix of 1, 0 and `UNKNOWN`. A song is unknown only if its whole row is."""
    return Category(name, tags, [np.flatnonzero(column == 1) for column in flags.T], (flags != UNKNOWN).any(axis=1))


class Answered(NamedTuple):
    """What answers did to the labels. A model chose most of those songs, so they are no fair test of one."""

    cells: dict[Tag, dict[int, bool]]  # by tag, whether learned or not, and then by row
    truth_before: NDArray[np.int8]  # `Labels.truth` as it would be without them


def category_columns(tags: Sequence[Tag]) -> dict[str, Indices]:
    """Return the places of each category's tags."""
    names = np.array([tag.category for tag in tags])
    return {name: np.flatnonzero(names == name) for name in dict.fromkeys(names.tolist())}
