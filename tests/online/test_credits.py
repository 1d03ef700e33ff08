"""Which names are sent and matched, and what earlier releases stored under other names."""

from urllib.parse import unquote_plus

import pytest
from playback import CONTACT, Known, made_up, serve_songs

from earmark.corpus.songs import Song
from earmark.errors import UserError
from earmark.online.names import is_by, query_for
from earmark.online.store import Store
from earmark.options import validate
from earmark.settings.services import Services

pytest_plugins = ["asking"]

DUET = Song("s", artist="Lantern; Moth", title="The 50 Ft. Wave")


def query(artist="Lantern", title="Tide"):
    return query_for(Song("s", artist=artist, title=title))


@pytest.mark.parametrize(
    "title",
    ["The 50 Ft. Wave", "Six ft. Under", "A Feat of Clay", "No Mean Feat At All", "Road to Ft. Worth", "Left (Lift)"],
)
def test_a_title_without_guests_stays_whole(title):
    assert query(title=title).title == title


@pytest.mark.parametrize(
    ("title", "sent"),
    [
        *((f"Tide {guest}", "Tide") for guest in ("(feat. X)", "[Ft X]", "ft. X", "Feat.X", "feat X", "featuring X")),
        ("Tide - feat. X [Live]", "Tide"),
        ("Tide (feat. X) (Part 2)", "Tide (Part 2)"),
        ("Route 66 feat. X", "Route 66"),
        ("Let Me In ft. X", "Let Me In"),
        ("The 50 Ft. Wave ft. X", "The 50 Ft. Wave"),
    ],
)
def test_guests_are_cut_from_a_title(title, sent):
    assert query(title=title).title == sent


@pytest.mark.parametrize(
    ("artist", "sent"),
    [
        *((name, name) for name in ("AC/DC", "50 Ft. Wave", "Earth, Wind & Fire", "Little Feat")),
        *((f"Lantern{rest}", "Lantern") for rest in ("; Moth", ";Moth", " / Moth", " feat. Owl; Moth")),
        ("Maroon 5 Ft. Moth", "Maroon 5"),
    ],
)
def test_the_first_artist_is_sent(artist, sent):
    assert query(artist).artist == sent


@pytest.mark.parametrize("song", [query("Lantern; Moth"), query("Lantern ft. Moth"), query(title="Tide (feat. Moth)")])
def test_a_reply_may_name_the_others(song):
    for credit in "Lantern", "Lantern & Moth", "Moth and Lantern", "Lantern, Owl & Moth", "Lantern/Moth", "Lantern; X":
        assert is_by(song, credit)
    for credit in "Moth", "Moth & Owl", "Lantern & The Keepers", "Lantern Moth", "":
        assert not is_by(song, credit)
    assert not is_by(query(), "Lantern & Moth")


def test_a_miss_under_the_joined_name_is_asked_again(server, ask, tmp_path):
    store = Store(tmp_path / "lookups")
    for title in "The 50", DUET.title:
        store.write("lrclib-lyrics", [DUET.artist, title], {"status": "not_found"})
        store.write("listenbrainz-tags", [DUET.artist, title], {"status": "not_found"})
        store.write("musicbrainz-search", [DUET.artist, title], {"recordings": [], "albums": []})
    serve_songs(server, [Known("Lantern & Moth", DUET.title)])
    answers = ask([DUET], "lyrics", "social_tags", "cover")
    assert [by_id["s"].status for by_id in answers.by_kind.values()] == ["found"] * 3
    assert server.asked("/lrclib")[0].query == {"artist_name": "Lantern", "track_name": DUET.title}


def test_what_was_found_under_the_joined_name_is_kept(ask, tmp_path):
    Store(tmp_path / "lookups").write(
        "listenbrainz-tags", [DUET.artist, DUET.title], {"status": "found", "tags": {"a": 1}}
    )
    assert ask([DUET], "social_tags", online=False)["social_tags"]["s"].tags == {"a": 1}


@pytest.mark.parametrize("decode", [unquote_plus, str], ids=["decoded twice", "decoded once"])
def test_a_plus_reaches_lastfm(server, ask, tmp_path, decode):
    def tags(request):
        known = (decode(request.query["artist"]), decode(request.query["track"])) == ("Lantern + Moth", "1+1")
        return made_up({"toptags": {"tag": {"name": "folk", "count": 100}}} if known else {"error": 6})

    server.on("/lastfm/", tags)
    Store(tmp_path / "lookups").write("lastfm-tags", ["Lantern + Moth", "1+1"], {"status": "not_found"})
    song = Song("s", artist="Lantern + Moth", title="1+1", album="A+B")
    assert ask([song], "social_tags", social_tags="lastfm")["social_tags"]["s"].tags == {"folk": 1}
    server.requests.clear()
    ask([song], "cover", covers="lastfm")
    assert (server.requests[0].query["artist"], server.requests[0].query["album"]) == ("Lantern + Moth", "A+B")


def test_descriptors_stored_under_a_hash_of_the_code_are_version_1(ask, tmp_path):
    entry = {"status": "found", "descriptors": [1, 2], "descriptor_version": "0123456789abcdef" * 2}
    Store(tmp_path / "lookups").write("discogs-track-cover", ["Lantern", DUET.title], entry)
    assert ask([DUET], "cover", covers="discogs", online=False)["cover"]["s"].descriptors == [1, 2]
    assert ask([DUET], "cover", covers="discogs", online=False, version="2")["cover"] == {}


def test_only_musicbrainz_gets_the_contact(server, ask):
    serve_songs(server, [Known("Lantern", DUET.title)])
    assert ask([DUET], "lyrics", "social_tags", "cover").notes == []
    (told,) = (request for request in server.requests if CONTACT in str(request))
    assert told.path.startswith("/musicbrainz")
    assert told.headers["User-Agent"].startswith("earmark/")
    assert told.headers["User-Agent"].endswith(f" ( {CONTACT} )")


def test_a_missing_contact_is_named_when_musicbrainz_is_asked(server, ask):
    serve_songs(server, [Known("Lantern", DUET.title)])
    assert ask([DUET], "lyrics", contact="").notes == []
    (note,) = ask([DUET], "social_tags", contact="").notes
    assert "MusicBrainz" in note
    assert "contact" in note
    assert ask([DUET], "social_tags", contact="").notes == []


@pytest.mark.parametrize("contact", ["me", "me@example.org\r\nA: b", "mé@example.org"])
def test_a_contact_is_an_address(contact):
    with pytest.raises(UserError, match="contact"):
        validate(Services, {"contact": contact})
