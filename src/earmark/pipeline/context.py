"""Lyrics, covers and social tags: looking up those that songs lack, and describing them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from earmark._util.workers import Workers
from earmark.cache import Cache
from earmark.corpus.songs import Corpus, Song
from earmark.errors import Missing
from earmark.features import registry
from earmark.features.reading import Reader
from earmark.features.registry import Feature
from earmark.pipeline.song_steps import context_items, extract_rows
from earmark.pipeline.values import Row
from earmark.settings import Settings

if TYPE_CHECKING:
    from earmark.online.lookup import Answers

CONTEXT = ("lyrics", "cover", "social_tags")
Social = Mapping[str, dict[str, float]]


def may_look_up(settings: Settings) -> bool:
    """Return whether services may be asked, or have left answers that can be used offline."""
    return settings.online or (settings.cache / "lookups").is_dir()


def look_up_songs(
    corpus: Corpus,
    social: Social,
    sources: Collection[str],
    settings: Settings,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> "Answers":
    """Ask the store, and the services if `online`, for those of `sources` that songs lack."""
    from earmark.online.lookup import look_up

    named = [song for song in corpus.songs if song.title and song.artist]
    wanted = {
        source: {
            song.id for song in named if not (song.id in social if source == "social_tags" else getattr(song, source))
        }
        for source in set(sources) & set(CONTEXT)
    }
    cover, total, done = registry.configure("cover", settings), sum(map(len, wanted.values())), 0

    def describe_cover(image: bytes) -> list[float]:
        [value] = cover.extract([image])
        if isinstance(value, Missing):
            raise value
        return np.asarray(value).tolist()

    def count() -> None:
        nonlocal done
        progress(done := done + 1, total)

    return look_up(
        named,
        wanted,
        settings.services,
        settings.cache / "lookups",
        describe_cover=describe_cover,
        descriptor_version=str(cover.module.VERSION),
        online=settings.online,
        progress=count,
    )


def with_source(
    sources: Mapping[str, str], corpus: Corpus, social: Social, settings: Settings, titled: Collection[str]
) -> list[str]:
    """Return the context features among `sources` whose source some song has, or may get by a look-up.

    Those in `titled` describe titles even if no song has lyrics.
    """
    at_hand = {source for source in ("lyrics", "cover") if any(getattr(song, source) for song in corpus.songs)}
    at_hand |= set(CONTEXT) if may_look_up(settings) else {"social_tags"} if social else set()
    return [name for name, source in sources.items() if source in at_hand or (source == "lyrics" and name in titled)]


def extract_context(
    songs: Sequence[Song],
    features: Collection[Feature],
    social: Social,
    answers: "Answers | None",
    settings: Settings,
    cache: Cache,
    workers: Workers,
    *,
    prefix: str = "songs",
) -> dict[str, dict[str, Row]]:
    """Return the values of the songs' lyrics, covers and social tags: by source, then by id."""
    rows = {}
    for source in CONTEXT:
        if any(feature.source == source for feature in features):
            items = context_items(songs, source, social, answers[source] if answers else {})
            reader = Reader(source, settings.excerpt, settings.decode_seconds)
            rows[source] = extract_rows(items, features, reader, cache, workers, prefix=prefix)
    return rows
