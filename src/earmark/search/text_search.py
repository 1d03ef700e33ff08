"""Finding songs by their titles, artists, albums, file names and tags."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from earmark._util.types import Indices
from earmark.corpus.songs import Song
from earmark.labels.standings import Standing
from earmark.search.tag_state import TagState

_ACCENTS = re.compile("[\u0300-\u036f]")


def _plain(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())


class TextSearch:
    """Case and accents are set aside."""

    def __init__(self, songs: Sequence[Song]) -> None:
        self._texts = [_plain(f"{song.title}\n{song.artist}\n{song.album}\n{song.id}") for song in songs]

    def rows(self, text: str, tags: Iterable[TagState]) -> Indices:
        """Return the songs that have each word somewhere in their names, or at the start of a word of their tags."""
        named = [(re.split(r"[\s/-]", _plain(state.tag.name)), state) for state in tags]
        found = np.ones(len(self._texts), dtype=bool)
        for word in dict.fromkeys(_plain(text).split()):
            has_word = np.array([word in each for each in self._texts], dtype=bool)
            for parts, state in named:
                if any(part.startswith(word) for part in (*parts, _plain(state.tag.name))):
                    has_word |= state.having(Standing.YOURS, Standing.KEPT, Standing.ACCEPTED, Standing.GUESS)
            found &= has_word
        return np.flatnonzero(found)
