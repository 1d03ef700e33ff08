"""Covers from the Cover Art Archive, by way of MusicBrainz."""

from functools import partial

from earmark.online import musicbrainz
from earmark.online.http import Service
from earmark.online.names import Query, Question, same_title
from earmark.online.run import LookupRun
from earmark.online.store import LookupResult

ARCHIVE = Service("The Cover Art Archive", pace=0.5)
MAX_ALBUMS = 3


def cover(run: LookupRun, query: Query) -> LookupResult:
    """The front of the song's own album, or else of the likeliest original that has one."""
    albums = musicbrainz.match(run, query).albums
    albums = sorted(albums, key=lambda album: not same_title(query.album, album[1]))
    result = LookupResult("not_found", "MusicBrainz knows no release of the song")
    for group in list(dict.fromkeys(group for group, _ in albums))[:MAX_ALBUMS]:
        result = run.result("coverartarchive-front", Question([group]), partial(_ask, run, group))
        if result.status == "found":
            break
    return result


def _ask(run: LookupRun, group: str) -> LookupResult:
    # The thumbnail can be missing where the original is not.
    for size in ("front-500", "front"):
        if picture := run.picture(ARCHIVE, f"{run.services.coverartarchive_url}/release-group/{group}/{size}"):
            return LookupResult("found", file=run.store.keep(picture[0], ".image"))
    return LookupResult("not_found", "the Cover Art Archive has no cover for it")
