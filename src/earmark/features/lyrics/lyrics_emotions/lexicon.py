"""Words rated for valence, arousal and dominance, found by their spelling or else by their Lancaster stem."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from statistics import fmean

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
        from nltk.stem.lancaster import LancasterStemmer  # takes most of a second

        return lru_cache(maxsize=100_000)(LancasterStemmer().stem)

    @cached_property
    def _stems(self) -> dict[str, Rating]:
        return _means((self._stem(word), rating) for word, rating in self.words.items())


@lru_cache(maxsize=4)
def read_lexicon(path: Path) -> Lexicon:
    """Read a table of norms, once in each process. Raises `UserError` for a bad table."""
    return Lexicon(read_norms(path))


def _means(entries: Iterable[tuple[str, Rating]]) -> dict[str, Rating]:
    groups = defaultdict(list)
    for key, rating in entries:
        groups[key].append(rating)
    return {key: tuple(map(fmean, zip(*ratings, strict=True))) for key, ratings in groups.items()}
