"""Covers from Discogs, whose terms allow no image to be kept."""

import re

from pydantic import BaseModel

from earmark.online.http import Service, json_as
from earmark.online.names import Query, is_by, same_title, spellings
from earmark.online.run import LookupRun
from earmark.online.store import LookupResult

DISCOGS = Service("Discogs", pace=1.2, key_variable="DISCOGS_TOKEN", key_header="Discogs token={}")
IMAGES = Service("Discogs' image server", pace=2)


class Hit(BaseModel):
    title: str  # "Artist - Release"
    cover_image: str | None = None
    thumb: str | None = None


class ReleaseSearch(BaseModel):
    results: list[Hit]


def cover(run: LookupRun, query: Query) -> LookupResult:
    """The descriptors of the album's cover, or else of that of a release with the song."""
    if query.album:
        result = run.result(
            "discogs-album-cover", query.question(query.album), lambda: _ask(run, query, album=query.album)
        )
        if result.status == "found":
            return result
    return run.result("discogs-track-cover", query.question(query.title), lambda: _ask(run, query, title=query.title))


def _ask(run: LookupRun, query: Query, *, album: str = "", title: str = "") -> LookupResult:
    subject = {"release_title": album} if album else {"track": title}
    for spelling in spellings(query.artist):
        search = run.client(DISCOGS).get(
            f"{run.services.discogs_url}/database/search",
            {"type": "release", "artist": spelling, **subject},
            read=json_as(ReleaseSearch),
        )
        for hit in search.results:
            credit, _, release = hit.title.partition(" - ")
            # "(2)" tells namesakes apart, and a star marks a variant of the name.
            credit = re.sub(r" \(\d+\)|\*", "", credit)
            url = hit.cover_image or hit.thumb
            # A hit lists no tracks, so that a search by track can be checked by its artist alone.
            wanted = is_by(query, credit) and (not album or same_title(album, release))
            if wanted and url and not url.endswith("/spacer.gif"):
                return run.describe(IMAGES, url)
    return LookupResult("not_found", "Discogs has no cover for it")
