"""Words rated for valence, arousal and dominance, found by their spelling or else by their Lancaster stem."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from statistics import fmean
from types import ModuleType

from earmark.features._words import fold
from earmark.features.lyrics.lyrics_emotions.norms import read_norms

Rating = tuple[float, ...]


class Lexicon:
    """Entries that share a spelling or a stem give their mean. The paper names no rule for them."""

    def __init__(self, entries: Iterable[tuple[str, Rating]]) -> None:
        self.words = _means((fold(word), rating) for word, rating in entries)

    def rate(self, word: str) -> Rating | None:
        """Return the three ratings of a folded word, from 1 to 9."""
        return self.words.get(word) or self._stems.get(self._stem(word))

    @cached_property
    def _stem(self) -> Callable[[str], str]:
        return lru_cache(maxsize=100_000)(_import_lancaster().LancasterStemmer().stem)

    @cached_property
    def _stems(self) -> dict[str, Rating]:
        return _means((self._stem(word), rating) for word, rating in self.words.items())


@lru_cache(maxsize=4)
def read_lexicon(path: Path) -> Lexicon:
    """Read a table of norms, once in each process. Raises `UserError` for a bad table."""
    return Lexicon(read_norms(path))


def _import_lancaster() -> ModuleType:
    """Import NLTK's stemmer alone. NLTK's `__init__` files load SciPy and scikit-learn, which takes seconds."""
    if "nltk" in sys.modules:
        return import_module("nltk.stem.lancaster")
    try:
        for package in ("nltk", "nltk.stem"):
            if spec := find_spec(package):
                sys.modules[package] = module_from_spec(spec)  # has its search path, but is not run
        return import_module("nltk.stem.lancaster")
    finally:
        # A user's own feature may import the whole of NLTK later.
        for name in [name for name in sys.modules if name.partition(".")[0] == "nltk"]:
            del sys.modules[name]


def _means(entries: Iterable[tuple[str, Rating]]) -> dict[str, Rating]:
    groups = defaultdict(list)
    for key, rating in entries:
        groups[key].append(rating)
    return {key: tuple(map(fmean, zip(*ratings, strict=True))) for key, ratings in groups.items()}
