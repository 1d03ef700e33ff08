"""Lyrics from ChartLyrics, the paper's source, which has been reported dead since January 2026."""

from xml.etree import ElementTree

from earmark.online.http import Service, body_of
from earmark.online.names import Query, is_song, spellings
from earmark.online.run import LookupRun
from earmark.online.store import LookupResult
from earmark.online.transport import Reply

CHARTLYRICS = Service("ChartLyrics", pace=2)
NAMESPACE = "{http://api.chartlyrics.com/}"


def lyrics(run: LookupRun, query: Query) -> LookupResult:
    """The lyrics of the first hit, if it is the song."""
    return run.result("chartlyrics-lyrics", query.question(query.title), lambda: _ask(run, query))


def _ask(run: LookupRun, query: Query) -> LookupResult:
    url = f"{run.services.chartlyrics_url}/SearchLyricDirect"
    for artist in spellings(query.artist):
        hit = run.client(CHARTLYRICS).get(url, {"artist": artist, "song": query.title}, read=_read)
        # The first hit is often another artist's song.
        if hit.get("Lyric") and is_song(query, hit.get("LyricArtist"), hit.get("LyricSong")):
            return run.keep_lyrics(hit["Lyric"])
    return LookupResult("not_found", "ChartLyrics has no lyrics for it")


def _read(reply: Reply) -> dict[str, str]:
    if reply.body.startswith(b"SearchLyricDirect: No valid words"):  # a name made of stop words
        return {}
    try:
        root = ElementTree.fromstring(body_of(reply))
    except (ElementTree.ParseError, LookupError):
        raise ValueError("not XML") from None
    if root.tag != f"{NAMESPACE}GetLyricResult":
        raise ValueError("not a search result")
    return {field.tag.removeprefix(NAMESPACE): (field.text or "").strip() for field in root}
