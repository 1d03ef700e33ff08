"""Lyrics emotions: the mean and variance of the words' valence, arousal and dominance (Foucard et al. 2013)."""

from pathlib import Path

import numpy as np

from earmark._util.types import Floats
from earmark.errors import Missing
from earmark.features._words import count_words
from earmark.features.base import Asset, mean_and_variance, mean_and_variance_columns
from earmark.features.lyrics.lyrics_emotions.assets import find_lexicon
from earmark.features.lyrics.lyrics_emotions.lexicon import read_lexicon
from earmark.features.lyrics.lyrics_emotions.norms import DIMENSIONS
from earmark.options import BaseOptions

SOURCE = "lyrics"
VERSION = 1
TITLES = True
ASSETS = {"lexicon": Asset(find_lexicon)}
COLUMNS = mean_and_variance_columns(DIMENSIONS)


class Options(BaseOptions):
    lexicon: Path | None = None


def extract(lyrics: str, options: Options) -> Floats:
    """Every occurrence of a word counts. Ratings run from 1 to 9, whichever lexicon gave them."""
    if options.lexicon is None:
        raise Missing("no lexicon: set `lexicon`, or `online: true` to download the Glasgow Norms")
    lexicon = read_lexicon(options.lexicon)
    rated = [(rating, count) for word, count in count_words(lyrics).items() if (rating := lexicon.rate(word))]
    if not rated:
        raise Missing("no word of the lyrics is in the lexicon")
    ratings, counts = zip(*rated, strict=True)
    return mean_and_variance(np.repeat(ratings, counts, axis=0))
