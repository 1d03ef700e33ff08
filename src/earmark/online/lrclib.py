"""Lyrics from LRCLIB."""

from typing import Literal

from pydantic import BaseModel

from earmark.online.http import Service, json_as
from earmark.online.names import Query, is_song
from earmark.online.run import LookupRun
from earmark.online.store import LookupResult
from earmark.online.transport import Reply

LRCLIB = Service("LRCLIB", pace=1.5)


class Record(BaseModel):
    instrumental: bool
    trackName: str | None = None
    artistName: str | None = None
    plainLyrics: str | None = None
    syncedLyrics: str | None = None


class Miss(BaseModel):
    """Tells the service's own 404 from that of a wrong address."""

    name: Literal["TrackNotFound"]


def lyrics(run: LookupRun, query: Query) -> LookupResult:
    """The plain lyrics, or else the synced ones."""
    return run.result("lrclib-lyrics", query.question(query.title), lambda: _ask(run, query))


def _ask(run: LookupRun, query: Query) -> LookupResult:
    # Neither album nor duration is sent: a wrong one is a miss, and a clip's length is always wrong.
    # The search takes words in any order, and so finds "Ruth Brown" for "Brown, Ruth", and "Beatles" with its "The".
    words = f"{query.title} {query.artist.casefold().removeprefix('the ').removesuffix(', the')}"
    for path, parameters, read in (
        ("get", {"track_name": query.title, "artist_name": query.artist}, _read_one),
        ("search", {"q": words}, json_as(list[Record])),
    ):
        records = run.client(LRCLIB).get(f"{run.services.lrclib_url}/{path}", parameters, read=read)
        records = [record for record in records if is_song(query, record.artistName, record.trackName)]
        for record in records:
            text = (record.plainLyrics or "").strip() or (record.syncedLyrics or "").strip()
            if text and not record.instrumental:
                return run.keep_lyrics(text)
        if any(record.instrumental for record in records):
            return LookupResult("not_found", "LRCLIB lists it as an instrumental")
    return LookupResult("not_found", "LRCLIB has no lyrics for it")


def _read_one(reply: Reply) -> list[Record]:
    if reply.status == 404:
        Miss.model_validate_json(reply.body)
        return []
    return [json_as(Record)(reply)]
