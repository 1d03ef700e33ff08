"""store_v1 was written by the first release, from made-up replies. Never regenerate it: add store_v2 beside it."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image
from playback import Known, serve_songs

from earmark.corpus.songs import Song
from earmark.features.lyrics.lyrics_emotions.assets import fetch_lexicon
from earmark.settings.services import Services

pytest_plugins = ["asking"]

KINDS = ("lyrics", "social_tags", "cover")
SONG = Song("known", artist="The Ferrymen", title="Marée", album="Harbour Lights")
UNKNOWN = Song("unknown", artist="Nobody", title="Nothing")


@pytest.fixture
def store(tmp_path):
    return Path(shutil.copytree(Path(__file__).parent / "store_v1", tmp_path / "lookups"))


def test_version_1_opens_whole(server, ask, store):
    answers = ask([SONG, UNKNOWN], *KINDS)
    assert Path(answers["lyrics"]["known"].file).read_text() == "Lanterns drift across the harbour"
    assert answers["social_tags"]["known"].tags == {"folk": 1, "calm": 0.25}
    with Image.open(answers["cover"]["known"].file) as image:
        assert image.getpixel((0, 0)) == (200, 30, 30)
    assert {answers[kind]["unknown"].status for kind in KINDS} == {"not_found"}

    others = ask([SONG], *KINDS, lyrics="chartlyrics", social_tags="lastfm", covers="lastfm")
    assert Path(others["lyrics"]["known"].file).read_text() == "Gulls above the pier"
    assert others["social_tags"]["known"].tags == {"shanty": 1}
    assert others["cover"]["known"].descriptors == [1, 2, 3]
    assert ask([SONG], "cover", covers="discogs")["cover"]["known"].descriptors == [1, 2, 3]
    assert fetch_lexicon(Services(**server.settings()), store, online=True) == store / "glasgow_norms.csv"
    assert server.requests == []


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.json", lambda content: content[:40]),
        ("*.json", lambda content: b"[]"),
        ("*.json", lambda content: content.replace(b"folk", b"funk")),
        ("*.txt", lambda content: content[:5]),
        ("*.image", lambda content: b""),
    ],
    ids=["cut off", "other json", "altered", "lyrics", "image"],
)
def test_what_is_damaged_is_looked_up_again(server, ask, store, pattern, damage):
    def contents():
        answers = ask([SONG], *KINDS)
        files = [Path(answers[kind]["known"].file) for kind in ("lyrics", "cover")]
        with Image.open(files[1]) as image:
            return files[0].read_text(), image.tobytes(), answers["social_tags"]

    before = contents()
    for path in store.rglob(pattern):
        path.write_bytes(damage(path.read_bytes()))
    serve_songs(server, [Known(SONG.artist, SONG.title)])
    assert contents() == before
    server.requests.clear()
    assert contents() == before
    assert server.requests == []


def test_a_newer_entry_is_left_alone(server, ask, store):
    newer = json.dumps({"version": 2, "something": "else"})
    entries = list(store.glob("lrclib-lyrics/*/*.json"))
    for path in entries:
        path.write_text(newer)
    answers = ask([SONG], "lyrics", "social_tags")
    assert (answers["lyrics"]["known"].status, answers["social_tags"]["known"].status) == ("failed", "found")
    assert "Upgrade" in answers.notes[0]
    assert {path.read_text() for path in entries} == {newer}
    assert server.requests == []
