"""Stage 2: from a corpus to its features. `extract` is all of it; the workflow runs its three steps as jobs."""

import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from earmark._util.digests import digest
from earmark._util.progress import LOOKING_UP
from earmark.corpus.songs import Song
from earmark.errors import Missing
from earmark.features import registry
from earmark.features.assets import prepare_features
from earmark.features.registry import SOURCES, Feature
from earmark.labels.corpus import Corpus
from earmark.pipeline.feature_set import FeatureSet
from earmark.pipeline.song_steps import SongItem, run_steps
from earmark.pipeline.values import SongValues, encode, values_name
from earmark.settings import Settings
from earmark.work import Work

if TYPE_CHECKING:
    from earmark.online.lookup import LookupResults
    from earmark.online.store import LookupResult

CONTEXT_SOURCES = ("lyrics", "cover", "social_tags")


def extract(corpus: Corpus, sources: Mapping[str, str], work: Work, titled: Collection[str] = ()) -> FeatureSet:
    """Fetch, look up and describe whatever the cache lacks of some features, given the source of each.

    Those in `titled` describe titles even if no song has lyrics.
    """
    features, unavailable = prepare_features(with_source(sources, corpus, work.settings, titled), work.settings)
    found = None
    if (wanted := {feature.source for feature in features.values()} - {"audio"}) and may_look_up(work.settings):
        found = look_up_songs(corpus, wanted, work)
        corpus.notes.extend(note for note in found.notes if note not in corpus.notes)
    values = {
        source: describe(source, corpus.songs, features.values(), work, corpus.social, found) for source in SOURCES
    }
    return FeatureSet(corpus, features, values, unavailable, work.cache, work.settings.seed)


def with_source(sources: Mapping[str, str], corpus: Corpus, settings: Settings, titled: Collection[str]) -> list[str]:
    """Return the features whose source some song has, or may get by a look-up."""
    at_hand = {source for source in SOURCES if any(song.file(source) for song in corpus.songs)}
    at_hand |= set(CONTEXT_SOURCES) if may_look_up(settings) else {"social_tags"} if corpus.social else set()
    return [name for name, source in sources.items() if source in at_hand or (source == "lyrics" and name in titled)]


def may_look_up(settings: Settings) -> bool:
    """Return whether services may be asked, or have left answers that can be used offline."""
    return settings.online or (settings.cache / "lookups").is_dir()


def look_up_songs(corpus: Corpus, sources: Collection[str], work: Work) -> "LookupResults":
    """Ask the store, and the services if `online`, for those of `sources` that songs lack."""
    from earmark.online.lookup import look_up

    settings, named = work.settings, [song for song in corpus.songs if song.title and song.artist]
    wanted = {
        source: {
            song.id
            for song in named
            if not (song.id in corpus.social if source == "social_tags" else song.file(source))
        }
        for source in set(sources) & set(CONTEXT_SOURCES)
    }
    cover, total, done = registry.configure("cover", settings), sum(map(len, wanted.values())), itertools.count(1)

    def describe_cover(image: bytes) -> list[float]:
        [value] = cover.extract([image])
        if isinstance(value, Missing):
            raise value
        return np.asarray(value).tolist()

    return look_up(
        named,
        wanted,
        settings.services,
        settings.cache / "lookups",
        describe_cover=describe_cover,
        descriptor_version=str(cover.module.VERSION),
        online=settings.online,
        progress=lambda: work.progress(LOOKING_UP, next(done), total),
    )


def describe(
    source: str,
    songs: Iterable[Song],
    features: Iterable[Feature],
    work: Work,
    social: Mapping[str, dict[str, float]] = {},
    found: "LookupResults | None" = None,
    shard: str = "songs",
) -> dict[str, SongValues]:
    """Return the songs' values of those features that have this source, by `values_name`."""
    if not (own := [feature for feature in features if feature.source == source]):
        return {}
    looked_up = found[source] if found and source != "audio" else {}
    items = {
        name: _item(song, source, social.get(song.id) if source == "social_tags" else None, looked_up.get(song.id))
        for song in songs
        if (name := values_name(song, source))
    }
    run_steps(source, list(items.values()), own, work, shard)
    return {name: SongValues(item.key, item.problem, item.is_title, item.blobs.get) for name, item in items.items()}


def _item(song: Song, source: str, given: dict[str, float] | None, answer: "LookupResult | None") -> SongItem:
    """A song's own content comes before what was looked up. A title stands in for lyrics, unless a look-up failed."""
    item = SongItem(Song(song.id, song.path, lyrics=song.lyrics, cover=song.cover), given)
    if song.file(source) or given is not None:
        pass
    elif answer and answer.status == "failed":
        item.problem = f"the look-up failed: {answer.reason}"
    elif answer and answer.file:
        item.song = Song(song.id, lyrics=answer.file, cover=answer.file)  # of which only this source is read
    elif answer and answer.descriptors:
        item.blobs["cover"] = encode(np.array(answer.descriptors, dtype=np.float32))
    elif answer and answer.tags:
        item.given = answer.tags
    elif source == "lyrics" and song.title:
        item.given, item.is_title = song.title, True
    if item.given is not None:
        item.key = digest(item.given)
    return item
