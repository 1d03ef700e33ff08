"""Social tags from ListenBrainz, by way of MusicBrainz."""

from collections import defaultdict

from pydantic import BaseModel

from earmark.online import musicbrainz
from earmark.online.http import Service, json_as
from earmark.online.names import Query
from earmark.online.run import LookupRun
from earmark.online.store import LookupResult

LISTENBRAINZ = Service("ListenBrainz", pace=1)


class Votes(BaseModel):
    tag: str
    count: int


class Levels(BaseModel):
    recording: list[Votes] = []
    release_group: list[Votes] = []
    artist: list[Votes] = []


class Metadata(BaseModel):
    tag: Levels = Levels()


def social_tags(run: LookupRun, query: Query) -> LookupResult:
    """The tags voted for the recording, its album and its artist, with relevance from 0 to 1."""
    return run.result("listenbrainz-tags", query.question(query.title), lambda: _ask(run, query))


def _ask(run: LookupRun, query: Query) -> LookupResult:
    ids = musicbrainz.match(run, query).recordings
    if not ids:
        return LookupResult("not_found", "MusicBrainz does not know the song")
    known = run.client(LISTENBRAINZ).get(
        f"{run.services.listenbrainz_url}/metadata/recording/",
        {"recording_mbids": ",".join(ids), "inc": "artist tag release"},
        read=json_as(dict[str, Metadata]),
    )
    # One song is many recordings, and the votes gather on one of them.
    candidates = [known[recording].tag for recording in ids if recording in known]
    best = max(
        candidates, key=lambda levels: (_total(levels.recording), _total(levels.release_group)), default=Levels()
    )
    tags = _relevance(best)
    return LookupResult("found", tags=tags) if tags else LookupResult("not_found", "ListenBrainz has no tags for it")


def _total(level: list[Votes]) -> int:
    return sum(max(votes.count, 0) for votes in level)


def _relevance(levels: Levels) -> dict[str, float]:
    """Recording, album and artist have an equal say, however many voted on each. The top tag gets 1."""
    scores: defaultdict[str, float] = defaultdict(float)
    for level in (levels.recording, levels.release_group, levels.artist):
        most = max((votes.count for votes in level), default=0)
        for votes in level:
            if votes.count > 0:  # a tag can be voted down
                scores[votes.tag] += votes.count / most
    top = max(scores.values(), default=1)
    return {tag: round(score / top, 4) for tag, score in scores.items()}
