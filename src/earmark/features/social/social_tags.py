"""Social tags: the relevance of the 20 tags that the training songs have most often (Foucard et al. 2013)."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from earmark._util.types import Floats
from earmark.errors import Missing
from earmark.features._words import fold
from earmark.features.base import Arrays
from earmark.options import BaseOptions

SOURCE = "social_tags"
VERSION = 1


class FitOptions(BaseOptions):
    tags: int = Field(20, ge=1, le=10_000)


def extract(tags: Mapping[str, float], options: object = None) -> dict[str, float]:
    """Fold the names, so that `Hip-Hop` and `hip hop` are one tag, which takes the higher relevance."""
    folded: dict[str, float] = {}
    for tag, relevance in tags.items():
        name = " ".join(fold(tag).replace("-", " ").split())
        if name and math.isfinite(relevance):
            folded[name] = max(float(relevance), folded.get(name, -math.inf))
    if not folded:
        raise Missing("no social tags")
    return folded


class Fitted:
    """A song that has tags, but not a chosen one, gets 0 for it. A song with no tags at all is missing."""

    def __init__(self, options: FitOptions, seed: int) -> None:
        self.options = options
        self.tags: list[str] = []

    def fit(self, values: Sequence[Mapping[str, float]]) -> Self:
        """Choose the tags from those of the training songs."""
        songs = Counter(tag for tags in values for tag, relevance in tags.items() if relevance)
        if not songs:
            raise Missing("no training song has social tags")
        self.tags = sorted(songs, key=lambda tag: (-songs[tag], tag))[: self.options.tags]
        return self

    def transform(self, values: Sequence[Mapping[str, float]]) -> Floats:
        """Return (songs, chosen tags): each tag's relevance."""
        relevance = np.full((len(values), len(self.tags)), np.nan, np.float32)
        for row, tags in enumerate(values):
            if tags:
                relevance[row] = [tags.get(tag, 0.0) for tag in self.tags]
        return relevance

    def get_feature_names_out(self) -> list[str]:
        """Return a column name for each chosen tag."""
        # The prefix keeps a tag called "id" apart from the id column.
        return [f"tag_{tag}" for tag in self.tags]

    def arrays(self) -> Arrays:
        """Return the fitted state, for the model file."""
        return {"tags": np.array(self.tags)}

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Take the state that `arrays` gave."""
        self.tags = arrays["tags"].tolist()
        return self
