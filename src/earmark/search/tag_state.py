"""One tag as it stands: the songs that have it, the answers about it, and what to suggest."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats, Indices, Mask
from earmark.corpus.tags import UNKNOWN, Tag
from earmark.labels.answers import PICKED
from earmark.labels.standings import ANSWERED, Standing, Standings, TagRecord
from earmark.labels.vocabulary import MIN_EXAMPLES
from earmark.search import reranking
from earmark.search.index import Index
from earmark.search.words import word_scores


@dataclass(eq=False)
class TagState:
    """Arrays have a row for each song. A tag has several columns if tags were merged since the library was learned."""

    index: Index
    standings: Standings
    tag: Tag  # as it is now called
    learned: list[int]  # columns of the index's labels
    stock: list[int]  # columns of `stock.TAGS`
    others: Collection["TagState"] = field(repr=False)  # which its words may name
    _probabilities: Floats | None = None

    @property
    def kind(self) -> str:
        """Whether its suggestions come from the user's model, the stock tags, or only words and examples."""
        return "learned" if self.learned else "stock" if self.stock else "new"

    @cached_property
    def record(self) -> TagRecord:
        return self.standings.record(self.tag)

    @cached_property
    def standing(self) -> NDArray[np.int8]:
        """Each song's `Standing`. A tag gets guesses once a model knows it."""
        source = self.index.learned if self.learned else self.index.stock
        return self.standings.of(self.tag, source.decisions[:, self.learned or self.stock].sum(axis=1) > 0)

    def having(self, *standings: Standing) -> Mask:
        """Return the songs that have one of these standings."""
        return np.logical_or.reduce([self.standing == each for each in standings])

    @cached_property
    def answered(self) -> dict[int, bool]:
        """The yeses and the noes."""
        said = ((row, self.record.said[row]) for row in self.record.rows(*ANSWERED))
        return {row: each.standing == Standing.YOURS for row, each in said if each.answer}

    @cached_property
    def truth(self) -> NDArray[np.int8]:
        """1, 0 or `UNKNOWN`, by the labels on which a learned tag is tested."""
        return self.index.own_truth[:, self.learned].max(axis=1, initial=UNKNOWN)

    @cached_property
    def undecided(self) -> Mask:
        """The songs to ask about. Any song may have a tag that no model knows yet."""
        settled = self.kind != "new" and self.standings.settled(self.tag.category)
        return (self.having(Standing.NONE, Standing.GUESS) & ~np.asarray(settled)) | self.having(Standing.KEPT)

    @cached_property
    def unlearned(self) -> dict[int, bool]:
        """The yeses and the noes that the model was not trained on."""
        if not self.learned:
            return self.answered
        trained = self.index.labels.truth[:, self.learned].max(axis=1)
        return {row: yes for row, yes in self.answered.items() if trained[row] != yes}

    @property
    def can_be_learned(self) -> bool:
        """Whether it has the songs that `learn` needs."""
        return bool(self.having(Standing.YOURS).sum() >= MIN_EXAMPLES)

    @property
    def probabilities(self) -> Floats:
        """The model's, moved by later answers. NaN for a song that cannot be judged."""
        if self._probabilities is None:
            if self.kind != "new":
                self._probabilities = reranking.from_model(self.index, self.scores, self.unlearned)
            else:
                words = word_scores(self.index, self.record.words, self.others) if self.record.words else None
                self._probabilities = reranking.from_examples(self.index, words, *self._examples)
        return self._probabilities

    def keep_ranking_of(self, earlier: "TagState | None") -> None:
        """Spare the work of ranking again, if nothing that the ranking depends on has changed."""
        if earlier and earlier._probabilities is not None and earlier._ranking_inputs == self._ranking_inputs:
            self._probabilities = earlier._probabilities

    @cached_property
    def suggestions(self) -> Indices:
        """The undecided songs, the likeliest first."""
        rows = np.flatnonzero(self.undecided & ~np.isnan(self.probabilities))
        return rows[np.argsort(-self.probabilities[rows], kind="stable")]

    @cached_property
    def held_out(self) -> Floats:
        """The model's probabilities while each song's artist was hidden from it, or NaN."""
        return np.fmax.reduce(self.index.held_out.scores[:, self.learned], axis=1, initial=np.nan)

    def precision(self, confidence: float) -> tuple[int, int] | None:
        """Return how many held-out guesses of at least this confidence were right, and of how many.

        Only the user's own labels count, and no answer. Return None if they cannot tell.
        """
        qualities = [self.index.qualities[column] for column in self.learned]
        if not qualities or not all(quality.is_measured and not quality.positive_only for quality in qualities):
            return None
        tested = self.truth[(self.held_out >= confidence) & (self.truth != UNKNOWN)]
        return int(tested.sum()), len(tested)

    @cached_property
    def scores(self) -> Floats:
        """What the model or the stock tags said when the library was learned."""
        source = self.index.learned if self.learned else self.index.stock
        return source.scores[:, self.learned or self.stock].max(axis=1)

    @cached_property
    def _examples(self) -> tuple[list[int], dict[int, bool]]:
        """The songs that the user gave the tag unasked, and the answers about the others."""
        picked = {row for row, (_, answer, _) in self.record.said.items() if answer and answer.how == PICKED}
        judged = {row: yes for row, yes in self.answered.items() if not (yes and row in picked)}
        return [row for row in np.flatnonzero(self.having(Standing.YOURS)).tolist() if row not in judged], judged

    @property
    def _ranking_inputs(self) -> object:
        return (self.record.words, self._examples) if self.kind == "new" else (self.learned, self.stock, self.unlearned)
