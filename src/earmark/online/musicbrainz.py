"""From names to MusicBrainz ids, which ListenBrainz and the Cover Art Archive go by."""

import re
from typing import Any, NamedTuple
from uuid import UUID

from pydantic import BaseModel, ConfigDict

from earmark.online.http import Service, json_as
from earmark.online.names import Query, is_by, same_title, spellings
from earmark.online.run import LookupRun

MUSICBRAINZ = Service("MusicBrainz", pace=1.1, wants_contact=True)
MAX_RECORDINGS = 10


class _Hyphenated(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"))


class Artist(_Hyphenated):
    name: str = ""


class Credit(_Hyphenated):
    name: str = ""
    joinphrase: str = ""
    artist: Artist = Artist()


class ReleaseGroup(_Hyphenated):
    id: UUID
    primary_type: str | None = None
    secondary_types: list[str] = []


class Release(_Hyphenated):
    title: str = ""
    status: str | None = None
    date: str | None = None
    release_group: ReleaseGroup | None = None


class Recording(_Hyphenated):
    id: UUID
    title: str = ""
    artist_credit: list[Credit] = []
    releases: list[Release] = []


class RecordingSearch(_Hyphenated):
    recordings: list[Recording]


class Match(NamedTuple):
    recordings: list[str]  # ids, the most often released first
    albums: list[list[str]]  # release group id and title, the likeliest original first


def match(run: LookupRun, query: Query) -> Match:
    """Return the song's recordings and albums, which are empty if MusicBrainz does not know it."""
    entry = run.recall("musicbrainz-search", query.question(query.title), lambda: _ask(run, query))
    return Match(entry["recordings"], entry["albums"])


def _ask(run: LookupRun, query: Query) -> dict[str, Any]:
    artists = " OR ".join(map(_phrase, dict.fromkeys(map(_without_article, spellings(query.artist)))))
    search = run.client(MUSICBRAINZ).get(
        f"{run.services.musicbrainz_url}/recording",
        {"query": f"recording:{_phrase(query.title)} AND artist:({artists})", "fmt": "json", "limit": "100"},
        read=json_as(RecordingSearch),
    )
    # The search's own score is no confidence: other artists' songs score 100 too.
    recordings = [hit for hit in search.recordings if same_title(query.title, hit.title) and _is_by(query, hit)]
    recordings.sort(key=lambda recording: -len(recording.releases))
    releases = sorted((release for recording in recordings for release in recording.releases), key=_originals_first)
    albums = [(str(release.release_group.id), release.title) for release in releases if release.release_group]
    return {
        "recordings": [str(recording.id) for recording in recordings[:MAX_RECORDINGS]],
        "albums": [list(album) for album in dict.fromkeys(albums)],
    }


def _without_article(artist: str) -> str:
    return re.sub(r"^the |, the$", "", artist, flags=re.IGNORECASE)


def _phrase(text: str) -> str:
    return '"' + re.sub(r'[-+&|!(){}\[\]^"~*?:\\/]', r"\\\g<0>", text) + '"'


def _is_by(query: Query, recording: Recording) -> bool:
    credits = recording.artist_credit
    names = ["".join((credit.name or credit.artist.name) + credit.joinphrase for credit in credits)]
    names += [name for credit in credits[:1] for name in (credit.name, credit.artist.name)]
    return any(is_by(query, name) for name in names)


def _originals_first(release: Release) -> tuple[bool, bool, bool, str]:
    """Official before bootleg, studio before live or compilation, album before single, then by date."""
    group = release.release_group
    derived = group is None or bool(group.secondary_types)
    return release.status != "Official", derived, group is None or group.primary_type != "Album", release.date or "9999"
