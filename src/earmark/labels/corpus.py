"""Songs, together with all that is known of their tags."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from earmark._util.arrays import Block
from earmark._util.types import Doubles
from earmark.corpus.matching import SongFinder
from earmark.corpus.songs import Skipped, Song
from earmark.corpus.tags import UNKNOWN, Answered, Labels, Tag
from earmark.errors import UserError
from earmark.labels.albums import Albums
from earmark.labels.evidence import Playlists
from earmark.labels.standings import Evidence, Standings


@dataclass(frozen=True)
class Corpus:
    """Made by `labels.read`. Every list and matrix has a row for each of `songs`."""

    songs: list[Song]
    albums: Albums
    standings: Standings
    labels: Labels  # what a model learns from, made from the standings
    no_labels: str = ""  # why there are no tags to learn, if there are none
    answered: Answered | None = None
    rare_tags: dict[Tag, str] = field(default_factory=dict)  # those that are not learned, and why
    playlists: Playlists | None = None
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # choices made on the user's behalf, one sentence each
    # The user's tables of numbers, which the `read` stage adds.
    tables: dict[str, Block] = field(default_factory=dict)
    social: dict[str, dict[str, float]] = field(default_factory=dict)  # each tag's relevance, by a song's id
    scores: dict[str, Doubles] = field(default_factory=dict)  # other systems', as (songs, tags)

    @classmethod
    def of(cls, songs: list[Song]) -> "Corpus":
        """Return a corpus of songs about whose tags nothing is known."""
        standings = Standings(Evidence(len(songs)))
        return cls(songs, Albums(songs), standings, Labels.none(len(songs)), "these songs have no labels")

    @cached_property
    def finder(self) -> SongFinder:
        return SongFinder(self.songs)

    @property
    def own_truth(self) -> NDArray[np.int8]:
        """`labels.truth` by the files, the table and the playlists, without any answer."""
        return self.answered.truth_before if self.answered else self.labels.truth

    def require_labels(self) -> None:
        """Raise `UserError` if there is nothing to learn."""
        if self.no_labels:
            raise UserError(self.no_labels)

    def scored_labels(self) -> Labels:
        """Return the labels to score: as without any answer. Songs that are not on a playlist are its negatives.

        A tag that only answers have given is unknown throughout.
        """
        labels = replace(self.labels, truth=self.own_truth).with_weak_negatives()
        if self.answered:
            labels.truth[:, ~(labels.truth == 1).any(axis=0)] = UNKNOWN
        return labels
