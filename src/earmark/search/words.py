"""How well songs fit some words.

A learned tag's name stands for what was learned. Other words are embedded by the sentence encoder, and written as a
weighted sum of the embedded tags of musicnn's checkpoints and their synonyms; the same weights then apply to a song's
logits.
"""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import platformdirs

from earmark._util.digests import digest
from earmark._util.files import write_atomically
from earmark._util.text import spelling_key
from earmark._util.types import Floats
from earmark.errors import Missing, UserError
from earmark.features.lyrics.lyrics_embedding.assets import REVISION, fetch_encoder
from earmark.features.lyrics.lyrics_embedding.encoder import DIMENSIONS, embed
from earmark.labels.standings import Standing
from earmark.search.index import Index
from earmark.search.stock import OUTPUTS
from earmark.search.synonyms import SYNONYMS

if TYPE_CHECKING:
    from earmark.search.tag_state import TagState

Names = dict[str, list["TagState"]]  # by the `spelling_key` of a name, with or without its category

PHRASE = "{} music"
PENALTY = 0.5  # of the ridge regression
TRUST = np.array([1 if output.startswith("msd") else 0.7 for output in OUTPUTS], dtype=np.float32)
NEGATED_WEIGHT = 0.7
FILLERS = {"a", "an", "and", "but", "for", "music", "of", "or", "some", "song", "songs", "the", "tracks", "with"}
# A negation reaches to the end of its clause.
_NEGATED = re.compile(r"(?<!\S)(?:no|not|without)\s+(.+?)(?=[,;]|\s(?:but|with|no|not|without)\s|$)", re.IGNORECASE)


def word_scores(index: Index, words: str, tags: Collection["TagState"]) -> Floats:
    """Return each song's fit in standard deviations, or NaN. What follows `no`, `not` or `without` counts against."""
    learned = _by_name(tag for tag in tags if tag.learned)
    parts = []
    for weight, clause in _clauses(words, learned):
        named, rest = _named_tags(clause, learned)
        parts += [weight * _learned_scores(states) for states in named]
        if set(re.findall(r"\w+", rest.casefold())) - FILLERS:
            described = _described_scores(index, rest)
            parts.append(weight * _yours_first(described, _by_name(tags).get(spelling_key(rest), [])))
    if not parts:
        raise UserError(f"{words!r} describes no music; try words such as `calm piano`")
    return standardised(np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0)))


def wanted_tags(words: str, tags: Collection["TagState"]) -> list["TagState"]:
    """Return the tags that some words ask for by name."""
    names = _by_name(tags)
    return [state for states in _named_tags(_clauses(words, names)[0][1], names)[0] for state in states]


def standardised(scores: Floats) -> Floats:
    """Return the scores, or each of their columns, in standard deviations from the mean. NaN stays."""
    counts = (~np.isnan(scores)).sum(axis=0).clip(1)
    centred = scores - np.nansum(scores, axis=0) / counts
    return (centred / np.maximum(np.sqrt(np.nansum(np.square(centred), axis=0) / counts), 1e-6)).astype(np.float32)


def _by_name(tags: Iterable["TagState"]) -> Names:
    names: Names = {}
    for state in tags:
        for spelling in (state.tag.name, ":".join(state.tag)):
            names.setdefault(spelling_key(spelling), []).append(state)
    return names


def _clauses(words: str, names: Names) -> list[tuple[float, str]]:
    """Return the words that count for a song, then each clause that counts against it, with their weights."""
    clauses = [words] if spelling_key(words) in names else _NEGATED.split(words)
    return [(1.0, " ".join(clauses[::2])), *((-NEGATED_WEIGHT, clause) for clause in clauses[1::2])]


def _named_tags(text: str, names: Names) -> tuple[list[list["TagState"]], str]:
    """Return the tags of each name in the text, taking the longest names, and the other words."""
    words, named, rest = text.split(), [], []
    while words:
        keys = ((end, spelling_key(" ".join(words[:end]).rstrip(",;"))) for end in range(min(len(words), 12), 0, -1))
        if found := next(((end, key) for end, key in keys if key in names), None):
            named.append(names[found[1]])
            del words[: found[0]]
        else:
            rest.append(words.pop(0))
    return named, " ".join(rest)


def _learned_scores(states: list["TagState"]) -> Floats:
    probabilities = np.max([state.scores for state in states], axis=0).clip(1e-6, 1 - 1e-6)
    return _yours_first(standardised(np.log(probabilities / (1 - probabilities))), states)


def _yours_first(scores: Floats, states: list["TagState"]) -> Floats:
    """Put the songs that the user gave one of these tags before all others."""
    if not states:
        return scores
    own = np.any([state.having(Standing.YOURS) for state in states], axis=0)
    scores[own] = np.nan_to_num(scores[own])
    scores[own] += max(0, np.nanmax(scores[~own], initial=-np.inf) - scores[own].min(initial=np.inf) + 1e-3)
    return standardised(scores)


def _described_scores(index: Index, words: str) -> Floats:
    has_audio = ~np.isnan(index.logits).all(axis=1)
    if not has_audio.any():
        raise UserError("musicnn has heard no song of the library, so only your own tags can be searched for")
    try:
        encoder = _encoder(index.settings.get("sentence_encoder"))
    except Missing as missing:
        raise UserError(f"a search by words needs the sentence encoder: {missing}") from None
    anchors, meanings = _anchors(encoder)
    centre = anchors.mean(axis=0)
    anchors, query = anchors - centre, embed([PHRASE.format(words)], encoder)[0] - centre
    weights = np.linalg.solve(anchors @ anchors.T + PENALTY * np.eye(len(anchors)), anchors @ query)
    logits = np.nan_to_num(standardised(index.logits))
    # Each word's sum of logits counts in its own standard deviations.
    spreads = np.sqrt(((meanings @ (logits.T @ logits / len(logits))) * meanings).sum(axis=1).clip(1e-6))
    scores = standardised(logits @ ((weights / spreads) @ meanings).astype(np.float32))
    # Songs that sound like the best matches gain too, which brings in what the other features hear.
    vectors = np.nan_to_num(index.vectors)
    return standardised(np.where(has_audio, scores + standardised(vectors @ (scores @ vectors)), np.nan))


@cache
def _encoder(folder: str | None) -> Path:
    return fetch_encoder(Path(folder) if folder else None)


@cache
def _anchors(encoder: Path) -> tuple[Floats, Floats]:
    """Return the (words, dimensions) embeddings of the tags and synonyms, and the (words, `OUTPUTS`) that each means.

    The user's cache keeps the embeddings.
    """
    names = [output.partition(" ")[2] for output in OUTPUTS]
    words_of = [{name, *SYNONYMS.get(name, name).split(", ")} for name in names]
    words = sorted(set().union(*words_of))
    meanings = np.array([[word in own for own in words_of] for word in words], dtype=np.float32) * TRUST
    texts = list(map(PHRASE.format, words))
    file = platformdirs.user_cache_path("earmark", appauthor=False) / f"anchors-{digest(REVISION, texts)}.f4"
    with suppress(OSError, ValueError):
        return np.fromfile(file, "<f4").reshape(len(words), DIMENSIONS), meanings
    anchors = embed(texts, encoder)
    with suppress(OSError):
        write_atomically(file, anchors.astype("<f4").tobytes())
    return anchors, meanings
