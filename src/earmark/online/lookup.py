"""Lyrics, social tags and covers for the songs that lack them."""

import random
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from earmark.corpus.songs import Song
from earmark.online import chartlyrics, coverartarchive, discogs, lastfm, listenbrainz, lrclib
from earmark.online.names import Query, query_for
from earmark.online.run import LookupRun, NotStored
from earmark.online.store import LookupResult, NewerEntry
from earmark.online.transport import Failure
from earmark.settings.services import Services

Finder = Callable[[LookupRun, Query], LookupResult]

SOURCES: dict[str, dict[str, Finder]] = {
    "lyrics": {"lrclib": lrclib.lyrics, "chartlyrics": chartlyrics.lyrics},
    "social_tags": {"listenbrainz": listenbrainz.social_tags, "lastfm": lastfm.social_tags},
    "cover": {"coverartarchive": coverartarchive.cover, "discogs": discogs.cover, "lastfm": lastfm.cover},
}
NAMELESS = LookupResult("not_found", "no title or no artist to look it up by")
NEWER = LookupResult("failed", "a newer release of earmark stored the answer")


@dataclass
class LookupResults:
    """`results["lyrics"][song.id]`, and likewise for "social_tags" and "cover". Each note is one line for the user."""

    by_kind: dict[str, dict[str, LookupResult]]
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, kind: str) -> dict[str, LookupResult]:
        return self.by_kind[kind]


def look_up(
    songs: Sequence[Song],
    wanted: Mapping[str, Set[str]],
    services: Services,
    store: Path,
    *,
    describe_cover: Callable[[bytes], list[float]],
    descriptor_version: str,
    online: bool = True,
    progress: Callable[[], object] = lambda: None,
) -> LookupResults:
    """Answer for the ids in `wanted`, by kind, from `store` where it can and from the services where it must.

    A kind whose service is `none` gets no answers. When not `online`, neither does a song that the store lacks.
    `describe_cover` raises `Missing` for bytes that are no picture, and stored descriptors of another
    `descriptor_version` count as absent. `progress` is called once for each wanted song and kind.
    """
    chosen = {"lyrics": services.lyrics, "social_tags": services.social_tags, "cover": services.covers}
    results: dict[str, dict[str, LookupResult]] = {kind: {} for kind in SOURCES}
    run = LookupRun(
        services, store, describe_cover=describe_cover, descriptor_version=descriptor_version, online=online
    )
    with closing(run):
        # Song by song, so that one host's pause is spent on another. In a new order each time, so that a few songs
        # on which a service always fails cannot have it given up at the same place in every run.
        for song in random.Random().sample(songs, len(songs)):
            for kind in SOURCES:
                if song.id in wanted.get(kind, ()):
                    find = SOURCES[kind].get(chosen[kind])
                    if find and (result := _result(run, find, song)):
                        results[kind][song.id] = result
                    progress()

    notes = sorted(note for client in run.clients.values() for note in (client.trouble, client.advice) if note)
    if any(NEWER in by_id.values() for by_id in results.values()):
        notes.append(f"A newer release of earmark wrote some of {store}. Upgrade to use those answers.")
    return LookupResults({kind: dict(sorted(by_id.items())) for kind, by_id in results.items()}, notes)


def _result(run: LookupRun, find: Finder, song: Song) -> LookupResult | None:
    query = query_for(song)
    if query is None:
        return NAMELESS if run.online else None
    try:
        return find(run, query)
    except NotStored:
        return None
    except NewerEntry:
        return NEWER
    except Failure as failure:
        return LookupResult("failed", str(failure))
