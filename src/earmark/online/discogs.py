"""Covers from Discogs, whose terms allow no image to be kept."""

import re

from pydantic import BaseModel

from earmark.online.http import Service, json_as
from earmark.online.names import Query, is_by, same_title, spellings
from earmark.online.session import Session
from earmark.online.store import Answer

DISCOGS = Service("Discogs", pace=1.2, key_variable="DISCOGS_TOKEN", key_header="Discogs token={}")
IMAGES = Service("Discogs' image server", pace=2)


class Result(BaseModel):
    title: str  # "Artist - Release"
    cover_image: str | None = None
    thumb: str | None = None


class Search(BaseModel):
    results: list[Result]


def cover(session: Session, query: Query) -> Answer:
    """The descriptors of the album's cover, or else of that of a release with the song."""
    if query.album:
        answer = session.answer(
            "discogs-album-cover", query.question(query.album), lambda: _ask(session, query, album=query.album)
        )
        if answer.status == "found":
            return answer
    return session.answer(
        "discogs-track-cover", query.question(query.title), lambda: _ask(session, query, title=query.title)
    )


def _ask(session: Session, query: Query, *, album: str = "", title: str = "") -> Answer:
    subject = {"release_title": album} if album else {"track": title}
    for spelling in spellings(query.artist):
        search = session.client(DISCOGS).get(
            f"{session.services.discogs_url}/database/search",
            {"type": "release", "artist": spelling, **subject},
            read=json_as(Search),
        )
        for result in search.results:
            credit, _, release = result.title.partition(" - ")
            # "(2)" tells namesakes apart, and a star marks a variant of the name.
            credit = re.sub(r" \(\d+\)|\*", "", credit)
            url = result.cover_image or result.thumb
            # A result lists no tracks, so that a search by track can be checked by its artist alone.
            wanted = is_by(query, credit) and (not album or same_title(album, release))
            if wanted and url and not url.endswith("/spacer.gif"):
                return session.describe(IMAGES, url)
    return Answer("not_found", "Discogs has no cover for it")
