"""Ranking a library by words, by example songs, or by both."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from earmark._util.types import Floats, Indices
from earmark.errors import UserError
from earmark.labels.standings import BARRED
from earmark.search.index import Index
from earmark.search.tag_state import TagState
from earmark.search.words import standardised, wanted_tags, word_scores

REJECTED_WEIGHT = 0.3  # they are mostly near misses, so that to flee them fully would lose the examples too


@dataclass
class Examples:
    """Songs to go by: `rows` of the index, and the `vectors` of songs outside it."""

    rows: list[int] = field(default_factory=list)
    vectors: list[Floats] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def score_songs(
    index: Index,
    words: str = "",
    like: Examples | None = None,
    unlike: Examples | None = None,
    *,
    tags: Collection[TagState] = (),
) -> Floats:
    """Return how well each song fits, in standard deviations over the library; NaN for one without audio.

    The `words` may name any of the `tags`.
    """
    wanted, rejected = (_vectors(index, examples or Examples()) for examples in (like, unlike))
    parts, weights = [], []
    if words.strip():
        parts, weights = [word_scores(index, words, tags)], [1.0]
    if len(wanted):
        parts.append(standardised(index.vectors @ wanted.mean(axis=0)))
        weights.append(1 + np.sqrt(len(wanted)))
    if not parts:
        raise UserError("none of the examples could be listened to" if like else "give words, or songs to go by")
    if len(rejected):
        parts.append(standardised(index.vectors @ rejected.mean(axis=0)))
        weights.append(-REJECTED_WEIGHT * sum(weights))
    total = np.array(weights, dtype=np.float32) @ np.nan_to_num(parts)
    return standardised(np.where(np.isnan(parts).all(axis=0), np.nan, total))


def rank(
    index: Index,
    words: str = "",
    like: Examples | None = None,
    unlike: Examples | None = None,
    *,
    tags: Collection[TagState] = (),
) -> tuple[Indices, Floats]:
    """Return the songs' rows, best first, and their scores.

    The examples and their exact copies are left out, as is a song that has rejected or dismissed a tag which is named.
    """
    scores = score_songs(index, words, like, unlike, tags=tags)
    examples = [row for each in (like, unlike) if each for row in each.rows]
    listed = ~np.isnan(scores)
    listed[examples + [copy for row in examples for copy in index.finder.copies(index.songs[row])]] = False
    for state in wanted_tags(words, tags):
        listed &= ~state.having(*BARRED)
    rows = np.flatnonzero(listed)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    return rows, scores[rows]


def _vectors(index: Index, examples: Examples) -> Floats:
    vectors = np.vstack([index.vectors[list(dict.fromkeys(examples.rows))], *examples.vectors])
    return vectors[~np.isnan(vectors).any(axis=1)]
