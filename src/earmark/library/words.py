"""How well songs fit some words.

A learned tag's name stands for what was learned. Other words are embedded by the sentence encoder, and written as a
weighted sum of the embedded tags of musicnn's checkpoints; the same weights then apply to a song's logits.
"""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

from earmark._util.digests import digest
from earmark._util.files import write_atomically
from earmark._util.text import spelling_key
from earmark._util.types import Floats
from earmark.errors import Missing, UserError
from earmark.features.lyrics.lyrics_embedding.assets import REVISION, fetch_encoder
from earmark.features.lyrics.lyrics_embedding.encoder import DIMENSIONS, embed
from earmark.library.glosses import GLOSSES
from earmark.library.index import Index
from earmark.library.stock import OUTPUTS

PENALTY = 0.5  # of the ridge regression
TRUST = np.array([1 if output.startswith("msd") else 0.7 for output in OUTPUTS], dtype=np.float32)
NEGATED_WEIGHT = 0.7
FILLERS = {"a", "an", "and", "but", "for", "music", "of", "or", "some", "song", "songs", "the", "tracks", "with"}
# A negation reaches to the end of its clause.
_NEGATED = re.compile(r"(?<!\S)(?:no|not|without)\s+(.+?)(?=[,;]|\s(?:but|with|no|not|without)\s|$)", re.IGNORECASE)


def word_scores(index: Index, words: str) -> Floats:
    """Return each song's fit in standard deviations, or NaN. What follows `no`, `not` or `without` counts against."""
    columns: dict[str, list[int]] = {}
    for column, (category, name) in enumerate(index.labels.tags):
        for spelling in (name, f"{category}:{name}"):
            columns.setdefault(spelling_key(spelling), []).append(column)
    clauses = [words] if spelling_key(words) in columns else _NEGATED.split(words)
    signed = [(1.0, " ".join(clauses[::2])), *((-NEGATED_WEIGHT, clause) for clause in clauses[1::2])]
    parts = []
    for weight, clause in signed:
        named, rest = _named_tags(clause, columns)
        parts += [weight * _learned_scores(index, tag) for tag in named]
        if set(re.findall(r"\w+", rest.casefold())) - FILLERS:
            parts.append(weight * _described_scores(index, rest))
    if not parts:
        raise UserError(f"{words!r} describes no music; try words such as `calm piano`")
    return standardised(np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0)))


def standardised(scores: Floats) -> Floats:
    """Return the scores, or each of their columns, in standard deviations from the mean. NaN stays."""
    counts = (~np.isnan(scores)).sum(axis=0).clip(1)
    centred = scores - np.nansum(scores, axis=0) / counts
    return (centred / np.maximum(np.sqrt(np.nansum(np.square(centred), axis=0) / counts), 1e-6)).astype(np.float32)


def _named_tags(text: str, columns: dict[str, list[int]]) -> tuple[list[list[int]], str]:
    """Return the columns of each learned tag that the text names, taking the longest names, and the other words."""
    words, named, rest = text.split(), [], []
    while words:
        keys = ((end, spelling_key(" ".join(words[:end]).rstrip(",;"))) for end in range(min(len(words), 12), 0, -1))
        if found := next(((end, key) for end, key in keys if key in columns), None):
            named.append(columns[found[1]])
            del words[: found[0]]
        else:
            rest.append(words.pop(0))
    return named, " ".join(rest)


def _learned_scores(index: Index, columns: list[int]) -> Floats:
    """Return the log odds, with the songs that the user gave the tag before all others."""
    probabilities = index.learned.scores[:, columns].max(axis=1).clip(1e-6, 1 - 1e-6)
    scores = standardised(np.log(probabilities / (1 - probabilities)))
    own = (index.labels.truth[:, columns] == 1).any(axis=1)
    scores[own] = np.nan_to_num(scores[own])
    scores[own] += max(0, np.nanmax(scores[~own], initial=-np.inf) - scores[own].min(initial=np.inf) + 1e-3)
    return standardised(scores)


def _described_scores(index: Index, words: str) -> Floats:
    heard = ~np.isnan(index.logits).all(axis=1)
    if not heard.any():
        raise UserError("musicnn has heard no song of the library, so only your own tags can be searched for")
    try:
        encoder = _encoder(index.settings.get("sentence_encoder"))
    except Missing as missing:
        raise UserError(f"a search by words needs the sentence encoder: {missing}") from None
    anchors = _anchors(encoder)
    centre = anchors.mean(axis=0)
    anchors, query = anchors - centre, embed([f"{words} music"], encoder)[0] - centre
    weights = np.linalg.solve(anchors @ anchors.T + PENALTY * np.eye(len(anchors)), anchors @ query) * TRUST
    scores = standardised(np.nan_to_num(standardised(index.logits)) @ weights.astype(np.float32))
    # Songs that sound like the best matches gain too, which brings in what the other features hear.
    vectors = np.nan_to_num(index.vectors)
    return standardised(np.where(heard, scores + standardised(vectors @ (scores @ vectors)), np.nan))


@cache
def _encoder(folder: str | None) -> Path:
    return fetch_encoder(Path(folder) if folder else None)


@cache
def _anchors(encoder: Path) -> Floats:
    """Return (`OUTPUTS`, dimensions): the mean embedding of each one's name and gloss. The user's cache keeps them."""
    names = [output.partition(" ")[2] for output in OUTPUTS]
    texts = [[f"{word} music" for word in (name, *GLOSSES.get(name, name).split(", "))] for name in names]
    file = platformdirs.user_cache_path("earmark", appauthor=False) / f"anchors-{digest(REVISION, texts)}.f4"
    with suppress(OSError, ValueError):
        return np.fromfile(file, "<f4").reshape(len(names), DIMENSIONS)
    distinct = sorted({text for own in texts for text in own})
    embedded = dict(zip(distinct, embed(distinct, encoder), strict=True))
    anchors = np.array([np.mean([embedded[text] for text in own], axis=0) for own in texts], dtype="<f4")
    with suppress(OSError):
        write_atomically(file, anchors.tobytes())
    return anchors
