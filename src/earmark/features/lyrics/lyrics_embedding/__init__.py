"""What the lyrics mean: a sentence embedding of their first 256 tokens, by all-MiniLM-L6-v2, which knows English."""

from pathlib import Path

from earmark._util.types import Floats
from earmark.errors import Missing
from earmark.features._words import count_words, sung_lines
from earmark.features.base import Asset
from earmark.features.lyrics.lyrics_embedding.assets import fetch_encoder
from earmark.features.lyrics.lyrics_embedding.encoder import DIMENSIONS, embed
from earmark.options import BaseOptions

SOURCE = "lyrics"
VERSION = 1
ASSETS = {"encoder": Asset(lambda given, settings: fetch_encoder(given or settings.sentence_encoder), saved=False)}
COLUMNS = [f"embedding{index}" for index in range(DIMENSIONS)]
MAX_CHARACTERS = 10_000  # far more than the tokens that count


class Options(BaseOptions):
    encoder: Path | None = None


def extract(lyrics: str, options: Options) -> Floats:
    """Time stamps and section marks are left out."""
    if options.encoder is None:
        raise Missing("the sentence encoder is not available")
    if not count_words(lyrics):
        raise Missing("no words in the lyrics")
    return embed([sung_lines(lyrics)[:MAX_CHARACTERS]], options.encoder)[0]
