"""Covers from the Cover Art Archive, by way of MusicBrainz."""

from functools import partial

from earmark.online import musicbrainz
from earmark.online.http import Service
from earmark.online.names import Query, Question, same_title
from earmark.online.session import Session
from earmark.online.store import Answer

ARCHIVE = Service("The Cover Art Archive", pace=0.5)
MAX_ALBUMS = 3


def cover(session: Session, query: Query) -> Answer:
    """The front of the song's own album, or else of the likeliest original that has one."""
    albums = musicbrainz.match(session, query).albums
    albums = sorted(albums, key=lambda album: not same_title(query.album, album[1]))
    answer = Answer("not_found", "MusicBrainz knows no release of the song")
    for group in list(dict.fromkeys(group for group, _ in albums))[:MAX_ALBUMS]:
        answer = session.answer("coverartarchive-front", Question([group]), partial(_ask, session, group))
        if answer.status == "found":
            break
    return answer


def _ask(session: Session, group: str) -> Answer:
    # The thumbnail can be missing where the original is not.
    for size in ("front-500", "front"):
        if picture := session.picture(ARCHIVE, f"{session.services.coverartarchive_url}/release-group/{group}/{size}"):
            return Answer("found", file=session.store.keep(picture[0], ".image"))
    return Answer("not_found", "the Cover Art Archive has no cover for it")
