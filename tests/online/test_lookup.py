"""`look_up` against made-up replies."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest
from playback import (
    HANG,
    HTML,
    KEY,
    NO_TRACK,
    Known,
    Reply,
    glasgow_norms,
    lrclib_record,
    made_up,
    mbid,
    picture,
    recording,
    release,
    serve_songs,
)

from earmark.corpus.songs import Song
from earmark.errors import Missing
from earmark.features.lyrics.lyrics_emotions.assets import fetch_lexicon
from earmark.online.lookup import look_up
from earmark.settings.services import Services

pytest_plugins = ["asking"]

KINDS = ("lyrics", "social_tags", "cover")
ARTIST, ALBUM = "The Ferrymen", "Harbour Lights"
SONGS = [Song(str(number), artist=ARTIST, title=f"Tide {number}", album=ALBUM) for number in range(8)]
ONE = SONGS[:1]


def statuses(answers):
    return {answer.status for by_id in answers.by_kind.values() for answer in by_id.values()}


def stored_bytes(tmp_path):
    return b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.fixture
def catalogue(server):
    serve_songs(server, [Known(song.artist, song.title) for song in SONGS])


@pytest.mark.usefixtures("catalogue")
def test_each_question_is_asked_once_and_never_again(server, ask):
    songs = [*SONGS[:3], Song("copy", artist="THE FERRYMEN", title="Tide 0 (2011 Remaster)"), Song("x", "", "X", "Y")]
    first = ask(songs, *KINDS)
    assert Path(first["lyrics"]["copy"].file).read_text() == "Lanterns drift across the harbour"
    assert first["social_tags"]["1"].tags == {"folk": 1, "calm": 0.25}
    assert Path(first["cover"]["2"].file).read_bytes() == picture().body
    assert {first[kind]["x"].status for kind in KINDS} == {"not_found"}
    asked = [len(server.asked(path)) for path in ("/lrclib/get", "/musicbrainz", "/listenbrainz", "/coverartarchive")]
    assert asked == [4, 4, 3, 1]
    assert json.loads(json.dumps(asdict(first)))["notes"] == []

    server.requests.clear()
    assert ask(songs, *KINDS) == first == ask(songs, *KINDS, online=False)
    assert server.requests == []


@pytest.mark.usefixtures("catalogue")
def test_offline_nothing_is_asked_or_written(server, ask, tmp_path):
    assert statuses(ask(SONGS, *KINDS, online=False)) == set()
    assert statuses(ask(SONGS, *KINDS, lyrics="none", social_tags="none", covers="none")) == set()
    assert server.requests == list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("catalogue")
def test_only_what_is_wanted_is_asked(server, tmp_path):
    ticks = []
    answers = look_up(
        SONGS,
        {"lyrics": {"1", "2"}},
        Services(**server.settings()),
        tmp_path,
        describe_cover=list,
        descriptor_version="1",
        progress=lambda: ticks.append(1),
    )
    assert list(answers["lyrics"]) == ["1", "2"]
    assert len(ticks) == len(server.requests) == 2


@pytest.mark.parametrize(
    ("artist", "title"), [("", "Tide"), (ARTIST, " "), ("Unknown Artist", "Track 1"), ("A", "a" * 999)]
)
def test_a_song_without_names_is_not_sent(server, ask, artist, title):
    assert statuses(ask([Song("s", artist=artist, title=title)], *KINDS)) == {"not_found"}
    assert server.requests == []


def test_names_stay_text_in_every_query(server, ask):
    server.on("/musicbrainz", made_up({"recordings": []}))
    ask([Song("s", artist="Brown, Ruth", title='a" OR b\\ &x=1#\r\n\udce9é')], "lyrics", "social_tags")
    assert server.asked("/lrclib")[0].query == {"track_name": 'a" OR b\\ &x=1# é', "artist_name": "Brown, Ruth"}
    lucene = r'recording:"a\" OR b\\ \&x=1# é" AND artist:("Brown, Ruth" OR "Ruth Brown")'
    assert server.asked("/musicbrainz")[0].query["query"] == lucene


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (lrclib_record(ARTIST, "Tide 0", None, syncedLyrics="[00:01.00] Ahoy"), "[00:01.00] Ahoy"),
        (lrclib_record(ARTIST, "Tide 0", None, instrumental=True), None),
        (lrclib_record("The Ferrywomen", "Tide 0"), None),
        (lrclib_record(ARTIST, "Tide 1"), None),
        (lrclib_record(None, None), None),
        (lrclib_record(ARTIST, "Tide 0", "la " * 50_000), None),
    ],
    ids=["synced only", "instrumental", "other artist", "other song", "no names", "too long"],
)
def test_lrclib_records(server, ask, record, expected):
    server.on("/lrclib/get", made_up(record))
    server.on("/lrclib/search", made_up([record]))
    answer = ask(ONE, "lyrics")["lyrics"]["0"]
    assert answer.status == ("found" if expected else "not_found")
    assert (Path(answer.file).read_text() if answer.file else None) == expected


@pytest.mark.parametrize(
    "fault",
    [Reply(status=429), Reply(status=503), HTML, made_up({"error": "busy"}), made_up(None), Reply(b"<h1>No</h1>", 404)],
    ids=["429", "503", "html", "error in a 200", "null", "wrong address"],
)
@pytest.mark.parametrize(
    ("kind", "path"), [("lyrics", "/lrclib/get"), ("social_tags", "/listenbrainz/metadata/recording/")]
)
def test_a_failure_is_not_stored(server, ask, fault, kind, path):
    serve_songs(server, [Known(ARTIST, "Tide 0")])
    server.on(path, fault)
    assert statuses(ask(ONE, kind)) == {"failed"}
    assert statuses(ask(ONE, kind, online=False)) == set()
    serve_songs(server, [Known(ARTIST, "Tide 0")])
    assert statuses(ask(ONE, kind)) == {"found"}


@pytest.mark.usefixtures("catalogue")
def test_html_in_place_of_an_image_fails_once_for_the_album(server, ask, tmp_path):
    server.on("/archive/", HTML, picture())
    assert statuses(ask(SONGS[:3], "cover")) == {"failed"}
    assert HTML.body not in stored_bytes(tmp_path)
    assert statuses(ask(SONGS[:3], "cover")) == {"found"}


@pytest.mark.usefixtures("catalogue")
def test_a_dead_service_costs_one_line_and_leaves_the_others_alone(server, ask):
    server.on("/lrclib/get", Reply(status=503))
    answers = ask(SONGS, "lyrics", "social_tags", retries=0)
    assert len(server.asked("/lrclib")) == 3
    assert {answer.reason for answer in answers["lyrics"].values()} == {"LRCLIB failed: HTTP 503"}
    assert {answer.status for answer in answers["social_tags"].values()} == {"found"}
    assert answers.notes == ["LRCLIB failed: HTTP 503. What it left unanswered is asked again on the next run."]


def test_a_hanging_service_is_not_waited_for_song_by_song(server, ask):
    server.on("/musicbrainz", HANG)
    answers = ask(SONGS, "social_tags", "cover", timeout=0.1, retries=0)
    assert len(server.requests) <= 3
    assert statuses(answers) == {"failed"}
    assert len(answers.notes) == 1


def test_failures_between_answers_do_not_give_a_service_up(server, ask):
    server.on("/lrclib/get", *[Reply(status=500), Reply(status=500), NO_TRACK] * 3)
    server.on("/lrclib/search", made_up([]))
    assert ask(SONGS, "lyrics", retries=0).notes == []
    assert len(server.asked("/lrclib/get")) == len(SONGS)


@pytest.mark.parametrize(
    ("album", "expected"), [("Best Of (Deluxe Edition)", "Best Of"), ("", "Debut"), ("Mix", "Debut")]
)
def test_the_cover_is_of_the_own_album_or_else_the_original(server, ask, album, expected):
    releases = (
        release("Best Of", "1980", **{"secondary-types": ["Compilation"]}),
        release("Reissue"),
        release("Debut", "1990"),
    )
    server.on("/musicbrainz", made_up({"recordings": [recording(ARTIST, "Tide", *releases)]}))
    server.on("/coverartarchive", picture())
    ask([Song("s", artist=ARTIST, title="Tide", album=album)], "cover")
    assert [mbid(expected) in request.path for request in server.asked("/coverartarchive")] == [True]


@pytest.mark.parametrize(
    ("original", "status"), [(picture(), "found"), (Reply(b"%PDF-1.4"), "not_found")], ids=["png", "pdf"]
)
@pytest.mark.usefixtures("catalogue")
def test_the_original_stands_in_for_a_missing_thumbnail(server, ask, original, status):
    server.on("/archive/", Reply(status=404), original)
    assert statuses(ask(ONE, "cover")) == {status}


def restricted_cover(server, service, image="/image/cover.png"):
    url = server.url + image
    server.on("/lastfm/", made_up({"album": {"name": ALBUM, "artist": ARTIST, "image": [{"#text": url}]}}))
    server.on("/discogs/", made_up({"results": [{"title": f"Ferrymen, The (2) - {ALBUM}", "cover_image": url}]}))
    server.on("/image/", picture((1, 2, 3)))
    return {"covers": service}


@pytest.mark.parametrize("service", ["discogs", "lastfm"])
def test_a_restricted_cover_leaves_only_its_descriptors(server, ask, tmp_path, service):
    settings = restricted_cover(server, service)
    answers = ask(SONGS, "cover", **settings)
    assert [(answer.descriptors, answer.file) for answer in answers["cover"].values()] == [([1, 2, 3], "")] * len(SONGS)
    search, image = server.requests
    assert KEY in str(search)
    assert KEY not in str(image)
    assert not any(trace in stored_bytes(tmp_path) for trace in (KEY.encode(), b"PNG", b"cover.png"))

    assert ask(SONGS, "cover", **settings) == answers
    assert statuses(ask(SONGS, "cover", version="2", online=False, **settings)) == set()
    assert len(server.requests) == 2
    assert statuses(ask(SONGS, "cover", version="2", **settings)) == {"found"}
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("service", "image"),
    [("discogs", "/image/1a/spacer.gif"), ("lastfm", "/image/2a96cbd8b46e442fc41c2b86b821562f.png")],
)
def test_a_placeholder_is_no_cover(server, ask, service, image):
    assert statuses(ask(ONE, "cover", **restricted_cover(server, service, image))) == {"not_found"}


def test_lastfm_errors_inside_a_200(server, ask):
    server.on(
        "/lastfm/",
        made_up({"error": 29}),
        made_up({"error": 16}),
        made_up({"toptags": {"tag": {"name": 1984, "count": 7}}}),
    )
    assert ask(ONE, "social_tags", social_tags="lastfm")["social_tags"]["0"].tags == {"1984": 0.07}


@pytest.mark.parametrize(
    ("service", "variable", "refusal"),
    [
        ("lastfm", "LASTFM_API_KEY", made_up({"error": 10, "message": f"Invalid key {KEY}"}, 403)),
        ("discogs", "DISCOGS_TOKEN", made_up({"message": f"Invalid token {KEY}"}, 401)),
    ],
    ids=["lastfm", "discogs"],
)
@pytest.mark.parametrize(
    ("key", "requests"), [("", 0), (f"{KEY}\n{KEY}", 0), (f"{KEY}\n", 1)], ids=["none", "two lines", "wrong"]
)
def test_a_missing_or_bad_key_costs_one_line(server, ask, monkeypatch, service, variable, refusal, key, requests):
    monkeypatch.setenv(variable, key)
    server.on("/", refusal)
    answers = ask(SONGS, "cover", covers=service)
    (note,) = answers.notes
    assert variable in note
    assert KEY not in str(answers)
    assert (statuses(answers), len(server.requests)) == ({"failed"}, requests)


def test_the_lexicon_is_checked_then_kept(server, tmp_path):
    services = Services(**server.settings())
    norms = glasgow_norms({"harbour": (7, 3, 5), "storm": (3, 8, 2)})
    server.on("/lexicon.csv", Reply(status=404), HTML, norms)
    assert fetch_lexicon(services, tmp_path, online=False) is None
    for reason in ("HTTP 404", "not a lexicon"):
        with pytest.raises(Missing, match=f"{reason}.*set `lexicon`"):
            fetch_lexicon(services, tmp_path, online=True)
        assert [path for path in tmp_path.iterdir() if path.is_file()] == []
    path = fetch_lexicon(services, tmp_path, online=True)
    assert path == fetch_lexicon(services, tmp_path, online=True) == fetch_lexicon(services, tmp_path, online=False)
    assert len(server.requests) == 3
    path.write_bytes(b"")
    assert fetch_lexicon(services, tmp_path, online=True).read_bytes() == norms.body
