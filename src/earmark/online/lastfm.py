"""Social tags and covers from Last.fm, whose terms allow no image to be kept."""

from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from earmark.online.http import Refused, Service
from earmark.online.names import Query, Question, is_by, is_song, same_title, spellings
from earmark.online.run import LookupRun
from earmark.online.store import LookupResult
from earmark.online.transport import Failure, Reply, Transient

LASTFM = Service("Last.fm", pace=1, key_variable="LASTFM_API_KEY", key_parameter="api_key")
IMAGES = Service("Last.fm's image server", pace=1)
PLACEHOLDER = "2a96cbd8b46e442fc41c2b86b821562f"
NOT_FOUND, BAD_KEY, TRY_AGAIN = 6, (10, 26), (8, 11, 16, 29)

T = TypeVar("T")


def _as_list(value: Any) -> Any:
    """The JSON is converted from XML: one element is a bare object, and none may be an empty string."""
    return [value] if isinstance(value, dict) else value or []


Many = Annotated[list[T], BeforeValidator(_as_list)]


class _Lenient(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class TagCount(_Lenient):
    name: str
    count: int


class Subject(_Lenient):
    artist: str | None = None
    track: str | None = None


class TopTags(_Lenient):
    tag: Many[TagCount] = []
    subject: Subject = Field(Subject(), alias="@attr")


class Image(_Lenient):
    url: str = Field("", alias="#text")


class Album(_Lenient):
    name: str = ""
    artist: str = ""
    image: Many[Image] = []  # smallest first


class TrackArtist(_Lenient):
    name: str


class Track(_Lenient):
    name: str
    artist: TrackArtist
    album: Album = Album()


class Body(_Lenient):
    error: int | None = None
    toptags: TopTags | None = None
    album: Album | None = None
    track: Track | None = None


def social_tags(run: LookupRun, query: Query) -> LookupResult:
    """The track's top tags, with relevance from 0 to 1."""
    return run.result("lastfm-tags", _track_question(query), lambda: _ask_tags(run, query))


def cover(run: LookupRun, query: Query) -> LookupResult:
    """The descriptors of the album's cover, or else of that of the album which Last.fm gives the track."""
    if query.album:
        result = run.result("lastfm-album-cover", query.question(query.album), lambda: _ask_album(run, query))
        if result.status == "found":
            return result
    return run.result("lastfm-track-cover", _track_question(query), lambda: _ask_track(run, query))


def _ask_tags(run: LookupRun, query: Query) -> LookupResult:
    for body in _call(run, "track.getTopTags", query.artist, query.title):
        top = body.toptags
        # Names that the reply leaves out cannot contradict the question.
        if top and top.tag and is_song(query, top.subject.artist or query.artist, top.subject.track or query.title):
            return LookupResult("found", tags={tag.name: tag.count / 100 for tag in top.tag})
    return LookupResult("not_found", "Last.fm has no tags for it")


def _ask_album(run: LookupRun, query: Query) -> LookupResult:
    albums = (body.album for body in _call(run, "album.getInfo", query.artist, query.album) if body.album)
    return _describe(
        run,
        (album for album in albums if is_by(query, album.artist) and same_title(query.album, album.name)),
    )


def _ask_track(run: LookupRun, query: Query) -> LookupResult:
    tracks = (body.track for body in _call(run, "track.getInfo", query.artist, query.title) if body.track)
    return _describe(run, (track.album for track in tracks if is_song(query, track.artist.name, track.name)))


def _describe(run: LookupRun, albums: Iterator[Album]) -> LookupResult:
    for album in albums:
        if urls := [image.url for image in album.image if image.url and PLACEHOLDER not in image.url]:
            return run.describe(IMAGES, urls[-1])
    return LookupResult("not_found", "Last.fm has no cover for it")


def _call(run: LookupRun, method: str, artist: str, name: str) -> Iterator[Body]:
    """Ask under each spelling of the artist, for as long as the caller wants more."""
    # Last.fm decodes the names of some track methods twice, which makes a space of "+", and those of albums once.
    # It documents neither, so a track is also asked for plainly.
    escapes = (_escape_plus, str) if method.startswith("track.") else (str,)
    forms = [(escape(spelling), escape(name)) for spelling in spellings(artist) for escape in escapes]
    for artist_form, name_form in dict.fromkeys(forms):
        subject = {"artist": artist_form, method.partition(".")[0]: name_form}
        parameters = {"method": method, **subject, "autocorrect": "1", "format": "json"}
        yield run.client(LASTFM).get(f"{run.services.lastfm_url}/", parameters, read=_read)


def _escape_plus(name: str) -> str:
    return name.replace("+", "%2B")


def _track_question(query: Query) -> Question:
    names, former = query.question(query.title)
    return Question([_escape_plus(name) for name in names], former)


def _read(reply: Reply) -> Body:
    """An error comes with a 200 as well as with a 4xx, so the body decides."""
    body = Body.model_validate_json(reply.body)
    if body.error == NOT_FOUND:
        return body
    if body.error in BAD_KEY:
        raise Refused(f"it refused the key in {LASTFM.key_variable}")
    if body.error is not None:
        raise (Transient if body.error in TRY_AGAIN else Failure)(f"error {body.error}")
    if reply.status != 200 or not (body.toptags or body.album or body.track):
        raise ValueError("neither an answer nor an error")
    return body
