"""What a model says of some songs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from earmark._util.arrays import rows_by
from earmark._util.types import Floats, Indices, Mask
from earmark.corpus.tags import Tag, category_columns


class Predictions(NamedTuple):
    """`scores` and `decisions` are (songs, tags). The latter say which tags apply.

    A score lies within [0, 1], or is NaN where the song was not judged. Of a class category, a learner gives each song
    exactly one tag, and that has the highest score.
    """

    tags: list[Tag]
    scores: Floats
    decisions: Mask

    @classmethod
    def none(cls, tags: list[Tag], songs: int) -> "Predictions":
        """Return predictions that judge no song, to be filled in."""
        return cls(tags, np.full((songs, len(tags)), np.nan, np.float32), np.zeros((songs, len(tags)), dtype=bool))

    @property
    def categories(self) -> dict[str, Indices]:
        """The columns of each category."""
        return category_columns(self.tags)

    def rows(self, rows: Indices | list[int]) -> "Predictions":
        """Return the predictions for some of the songs."""
        return Predictions(self.tags, self.scores[rows], self.decisions[rows])

    def within(self, cells: Mask) -> "Predictions":
        """Return the predictions for some (songs, tags) only."""
        return Predictions(self.tags, np.where(cells, self.scores, np.nan), self.decisions & cells)

    def beside(self, other: "Predictions") -> "Predictions":
        """Return these predictions, and those of other tags for the same songs."""
        return Predictions(self.tags + other.tags, *(np.hstack(pair) for pair in zip(self[1:], other[1:], strict=True)))

    def renamed(self, tags: Iterable[Tag | None]) -> "Predictions":
        """Give the columns new tags. One with None is dropped, and of those with one tag, the highest counts."""
        columns = {tag: own for tag, own in rows_by(tags).items() if tag}
        firsts = [first for first, *_ in columns.values()]
        scores, decisions = self.scores[:, firsts], self.decisions[:, firsts]
        for column, merged in enumerate(columns.values()):
            if merged[1:]:
                scores[:, column], decisions[:, column] = (
                    self.scores[:, merged].max(1),
                    self.decisions[:, merged].max(1),
                )
        return Predictions(list(columns), scores, decisions)
