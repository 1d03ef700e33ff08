"""Each service's code against that service's real replies."""

from pathlib import Path

import pytest
from playback import made_up, picture, recording

from earmark.corpus.songs import Song

pytest_plugins = ["asking"]

BOATS = "Paper boats on a yellow river\nWe hum until the morning comes"


@pytest.fixture
def one(ask):
    def one(kind, artist, title, album="", **settings):
        return ask([Song("s", artist=artist, title=title, album=album)], kind, **settings)[kind]["s"]

    return one


def test_lrclib_hit_after_a_busy_reply(server, recorded, one):
    server.on("/lrclib/get", recorded("lrclib/busy_503.json"), recorded("lrclib/get_200.json"))
    assert Path(one("lyrics", "Borislav Slavov", "I Want to Live", "Another Album").file).read_text() == BOATS
    assert server.requests[-1].query == {"track_name": "I Want to Live", "artist_name": "Borislav Slavov"}


@pytest.mark.parametrize(("artist", "status"), [("Denver, John", "found"), ("Talking Heads", "not_found")])
def test_lrclib_search_takes_only_the_artist_asked_for(server, recorded, one, artist, status):
    server.on("/lrclib/get", recorded("lrclib/get_404.json"))
    server.on("/lrclib/search", recorded("lrclib/search_200.json"))
    assert one("lyrics", artist, "I want to live").status == status


def test_lrclib_record_without_text(server, recorded, one):
    server.on("/lrclib/get", recorded("lrclib/get_404.json"))
    server.on("/lrclib/search", recorded("lrclib/search_200_no_text.json"))
    assert one("lyrics", "Blue Wednesday", "Anther").status == "not_found"


def test_chartlyrics(server, recorded, one):
    server.on("/chartlyrics/SearchLyricDirect", recorded("chartlyrics/direct_200.xml"))
    assert Path(one("lyrics", "Jackson, Michael", "Bad", lyrics="chartlyrics").file).read_text() == BOATS
    assert one("lyrics", "U2", "Bad", lyrics="chartlyrics").status == "not_found"
    server.on("/chartlyrics/SearchLyricDirect", recorded("chartlyrics/stop_words.txt"))
    assert one("lyrics", "The Who", "The", lyrics="chartlyrics").status == "not_found"


def test_a_cover_by_way_of_musicbrainz_and_two_redirects(server, recorded, one):
    server.on("/musicbrainz", recorded("musicbrainz/rate_503.json"), recorded("musicbrainz/recording_search_200.json"))
    hauntology = "/coverartarchive/release-group/98f3632b-5e54-4a8f-a088-543a564a859c/front-500"
    server.on(hauntology, recorded("coverartarchive/front_307.txt"))
    server.on("/archive.org", recorded("coverartarchive/archive_302.txt"))
    server.on("/ia802607.us.archive.org", picture())
    assert Path(one("cover", "Monelise", "Burn the Witch").file).read_bytes() == picture().body


def test_a_score_of_100_for_another_artist_is_no_match(server, recorded, one):
    server.on("/musicbrainz", recorded("musicbrainz/recording_search_200.json"))
    assert one("cover", "Radiohead", "Burn the Witch").status == "not_found"
    assert one("social_tags", "Radiohead", "Burn the Witch").status == "not_found"
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("name", "status"),
    [("not_found_404.html", "not_found"), ("bad_mbid_400.html", "failed"), ("index_200.json", "failed")],
)
def test_the_archive_without_a_picture(server, recorded, one, name, status):
    server.on("/musicbrainz", recorded("musicbrainz/recording_search_200.json"))
    server.on("/coverartarchive", recorded(f"coverartarchive/{name}"))
    assert one("cover", "Rudy Simone", "Burn the Witch").status == status


def test_a_musicbrainz_error_is_a_failure(server, recorded, one):
    server.on("/musicbrainz", recorded("musicbrainz/bad_inc_400.json"))
    assert one("social_tags", "Monelise", "Burn the Witch").reason == "MusicBrainz failed: HTTP 400"


def test_listenbrainz_tags(server, recorded, one):
    hit = recording("Portishead", "Glory Box") | {"id": "e97f805a-ab48-4c52-855e-07049142113d"}
    server.on("/musicbrainz", made_up({"recordings": [recording("Portishead", "Glory Box"), hit]}))
    server.on("/listenbrainz/metadata/recording/", recorded("listenbrainz/metadata_recording.json"))
    expected = {"trip hop": 1, "trip-hop": (4 / 8 + 6 / 18 + 7 / 13) / 3, "electronic": 3 / 8 / 3, "mysterious": 1 / 54}
    assert one("social_tags", "Portishead", "Glory Box").tags == pytest.approx(expected, abs=1e-4)


def test_lastfm_tags(server, recorded, one):
    server.on("/lastfm/", recorded("lastfm/track_gettoptags.json"))
    tags = one("social_tags", "ac-dc", "Hell’s Bells", social_tags="lastfm").tags
    assert (len(tags), tags["hard rock"], tags["rock"]) == (12, 1, 0.58)
    assert one("social_tags", "Metallica", "Hells Bells", social_tags="lastfm").status == "not_found"


@pytest.mark.parametrize(
    ("name", "status", "tags"),
    [
        ("toptags_single_object.json", "found", {"electronic": 1}),
        ("toptags_empty_old.json", "not_found", None),
        ("error6_not_found.json", "not_found", None),
        ("album_gettoptags.xml", "failed", None),
    ],
)
def test_lastfm_shapes(server, recorded, one, name, status, tags):
    server.on("/lastfm/", recorded(f"lastfm/{name}"))
    answer = one("social_tags", "Cristóbal Tapia de Veer", "Utopia", social_tags="lastfm")
    assert (answer.status, answer.tags) == (status, tags)


def test_lastfm_cover_falls_back_from_the_album_to_the_track(server, recorded, one):
    server.on("/lastfm/", recorded("lastfm/error6_not_found.json"), recorded("lastfm/track_getinfo.json"))
    server.on("/lastfm.freetls.fastly.net/i/u/300x300/", picture((1, 2, 3)))
    assert one("cover", "Linkin Park", "One Step Closer", "Unheard Of", covers="lastfm").descriptors == [1, 2, 3]


def test_lastfm_album_without_an_image(server, recorded, one):
    server.on("/lastfm/", recorded("lastfm/album_getinfo_no_image.json"), recorded("lastfm/error6_not_found.json"))
    album = "The Definitive Less Damage And More Joy"
    assert one("cover", "Jesus & Mary Chain", "Amputation", album, covers="lastfm").status == "not_found"


@pytest.mark.parametrize(("album", "image"), [("", "R-90-2734257"), ("Prodigy", "R-90-4251474")])
def test_discogs_cover(server, recorded, one, album, image):
    server.on("/discogs/database/search", recorded("discogs/search_200_2014.json"))
    server.on(f"/api.discogs.com/image/{image}", picture((1, 2, 3)))
    assert one("cover", "The Prodigy", "Breathe", album, covers="discogs").descriptors == [1, 2, 3]
    assert one("cover", "Mobb Deep", "Breathe", album, covers="discogs").status == "not_found"


def test_discogs_asks_for_a_minute(server, recorded, one):
    server.on("/discogs", recorded("discogs/rate_429.json"))
    assert "wait 60 s" in one("cover", "The Prodigy", "Breathe", covers="discogs", max_wait=10).reason
