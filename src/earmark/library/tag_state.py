"""One tag as it stands: the songs that have it, the answers about it, and what to suggest."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats, Indices, Mask
from earmark.corpus.answers import PICKED, UNHEARD, StoredAnswer
from earmark.corpus.labels import MIN_EXAMPLES
from earmark.corpus.songs import UNKNOWN, Tag
from earmark.learning.base import Prediction
from earmark.library import reranking
from earmark.library.index import Index


@dataclass
class TagSources:
    """What a tag is made from. It has several columns if tags were merged since the library was learned."""

    tag: Tag
    learned: list[int] = field(default_factory=list)  # columns of the index's labels
    stock: list[int] = field(default_factory=list)  # columns of `stock.TAGS`
    members: list[int] = field(default_factory=list)  # rows whose files have it, where it is too rare to learn
    words: str = ""
    answers: dict[int, StoredAnswer] = field(default_factory=dict)
    other_class: set[int] = field(default_factory=set)  # rows that an answer put in another class of its category


@dataclass(frozen=True)
class TagState:
    """Arrays have a row for each song. `has_value` marks the songs whose files have some value in the category."""

    index: Index
    sources: TagSources
    has_value: Mask

    @property
    def tag(self) -> Tag:
        """The tag as it is now called."""
        return self.sources.tag

    @property
    def kind(self) -> str:
        """Whether its suggestions come from the user's model, the stock tags, or only words and examples."""
        return "learned" if self.sources.learned else "stock" if self.sources.stock else "new"

    def answered(self, *hows: str, yes: bool | None = None) -> list[int]:
        """Return the rows that were answered in one of these ways, or in any; with `yes`, only those answered so."""
        answers = self.sources.answers.items()
        return [row for row, each in answers if (not hows or each.how in hows) and yes in (None, each.yes)]

    @cached_property
    def heard(self) -> dict[int, bool]:
        """The answers that are labels."""
        return {row: answer.yes for row, answer in self.sources.answers.items() if answer.how != UNHEARD}

    @cached_property
    def truth(self) -> NDArray[np.int8]:
        """1, 0 or `UNKNOWN`, by the user's own labels alone."""
        truth = self.index.own_truth[:, self.sources.learned].max(axis=1, initial=UNKNOWN)
        truth[self.sources.members] = 1
        return truth

    @cached_property
    def yours(self) -> Mask:
        """The songs that have the tag by the user's labels and heard answers."""
        yours = self.truth == 1
        yours[list(self.sources.other_class)] = False
        yours[list(self.heard)] = list(self.heard.values())
        return yours

    @cached_property
    def accepted(self) -> Mask:
        """The songs that were given it unheard."""
        accepted = np.zeros(len(self.truth), dtype=bool)
        accepted[self.answered(UNHEARD, yes=True)] = True
        return accepted & ~self.yours

    @cached_property
    def undecided(self) -> Mask:
        """The songs of which nothing says whether they have it."""
        undecided = self.truth == UNKNOWN
        if self.kind != "new":
            undecided &= ~self.has_value
        undecided[[*self.sources.answers, *self.sources.other_class]] = False
        return undecided

    @cached_property
    def unlearned(self) -> dict[int, bool]:
        """The heard answers that the model was not trained on."""
        if not self.sources.learned:
            return self.heard
        trained = self.index.labels.truth[:, self.sources.learned].max(axis=1)
        return {row: yes for row, yes in self.heard.items() if trained[row] != yes}

    @property
    def can_be_learned(self) -> bool:
        """Whether it has the songs that `learn` needs."""
        return bool(self.yours.sum() >= MIN_EXAMPLES)

    @cached_property
    def probabilities(self) -> Floats:
        """NaN for a song that cannot be judged."""
        if self.kind != "new":
            return reranking.from_model(self.index, self._predicted.scores, self.unlearned)
        answers = self.sources.answers
        judged = {row: yes for row, yes in self.heard.items() if answers[row].how != PICKED or not yes}
        examples = [row for row in np.flatnonzero(self.yours).tolist() if row not in judged]
        return reranking.from_examples(self.index, self.sources.words, examples, judged)

    @cached_property
    def guessed(self) -> Mask:
        """The undecided songs that earmark would give it. A tag gets guesses once a model knows it."""
        if self.kind == "new":
            return np.zeros(len(self.truth), dtype=bool)
        before, decisions = self._predicted
        stays = self.probabilities >= before[decisions].min(initial=0.5)
        return self.undecided & np.where(decisions, stays, (before < 0.5) & (self.probabilities >= 0.5))

    @cached_property
    def suggestions(self) -> Indices:
        """The undecided songs, the likeliest first."""
        rows = np.flatnonzero(self.undecided & ~np.isnan(self.probabilities))
        return rows[np.argsort(-self.probabilities[rows], kind="stable")]

    @cached_property
    def held_out(self) -> Floats:
        """The model's probabilities while each song's artist was hidden from it, or NaN."""
        return np.fmax.reduce(self.index.held_out.scores[:, self.sources.learned], axis=1, initial=np.nan)

    def precision(self, confidence: float) -> tuple[int, int] | None:
        """Return how many held-out guesses of at least this confidence were right, and of how many.

        Only the user's own labels count, and no answer. Return None if they cannot tell.
        """
        qualities = [self.index.qualities[column] for column in self.sources.learned]
        if not qualities or not all(quality.is_measured and not quality.positive_only for quality in qualities):
            return None
        tested = self.truth[(self.held_out >= confidence) & (self.truth != UNKNOWN)]
        return int(tested.sum()), len(tested)

    @cached_property
    def _predicted(self) -> Prediction:
        columns = self.sources.learned or self.sources.stock
        scores, decisions = self.index.learned if self.sources.learned else self.index.stock
        return Prediction(scores[:, columns].max(axis=1), decisions[:, columns].max(axis=1))
