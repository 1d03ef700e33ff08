from pathlib import Path

import pytest

from earmark.errors import UserError
from earmark.settings.sources import REMEMBERED
from earmark.workspace import Workspace
from earmark.workspace.results import ResultsFolder


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("all/music", "other"):
        Path(name).mkdir(parents=True)


def test_arguments_add_up_and_can_be_forgotten():
    Workspace.to_learn("all/music", ["a.m3u"], {"seed": "4", "min_songs": "7"}).remember()
    Workspace.to_learn(None, ["./a.m3u", "b, c.m3u"]).remember()
    settings = Workspace.to_learn().settings
    assert [file.name for file in settings.playlists] == ["a.m3u", "b, c.m3u"]
    assert (settings.songs.name, settings.seed, settings.min_songs, settings.excerpt) == ("music", 4, 7, "spread")
    settings = Workspace.to_learn(overrides={"playlists": None, "min_songs": None}).settings
    assert (settings.playlists, settings.min_songs, settings.seed) == ([], 3, 4)


def test_the_config_file_overrides_what_is_remembered_and_says_so():
    Path("config.yaml").write_text("seed: 1\nsongs: all/music\n")
    choice = Workspace.to_learn("./all/music/", overrides={"seed": "2"})
    choice.remember()
    assert choice.settings.seed == 2
    assert ["`seed`" in note for note in choice.notes] == [True]
    assert Workspace.to_learn().settings.seed == Workspace.open().given["seed"] == 1
    assert Workspace.open({"seed": 3}).given["seed"] == 3


def test_remembered_settings_reach_only_their_own_library():
    Workspace.to_learn("all/music", ["a.m3u"]).remember()
    assert (
        Workspace.open().given["excerpt"]
        == Workspace.open({"songs": Path("all/music").absolute()}).given["excerpt"]
        == "spread"
    )
    assert Workspace.open({"songs": "other"}).given == {"songs": "other"}


@pytest.mark.parametrize("text", ["directory: ~/Music\nplugins: []\n", "scenes: !include scenes.yaml\n"])
def test_another_programs_config_is_passed_over_until_the_folder_has_learned(text):
    Path("config.yaml").write_text(text)
    assert Workspace.for_any_files({"seed": 3}).given == {"seed": 3}
    REMEMBERED.parent.mkdir()
    REMEMBERED.write_text("songs: other\n")
    with pytest.raises(UserError):
        Workspace.for_any_files()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("answers: other\nsed: 1\n", "'sed'"), ("\ufeffsongs: other\ntags: [genre\n", "not valid YAML")],
)
def test_a_slip_in_ones_own_config_is_named_by_the_commands_for_any_files(text, cause):
    Path("config.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=cause):
        Workspace.for_any_files()


def test_another_library_is_refused_unless_the_old_one_is_gone_or_part_of_it():
    Workspace.to_learn("all/music", ["a.m3u"]).remember()
    with pytest.raises(UserError, match=r"belongs to the library .*music.*--start-over"):
        Workspace.to_learn("other")
    assert Workspace.to_learn("other", start_over=True).settings.playlists == []
    assert Workspace.to_learn("all").settings.playlists
    Path("all/music").rmdir()
    assert "is gone" in Workspace.to_learn("other").notes[0]


def test_the_results_of_a_run_on_other_songs_are_not_replaced():
    ResultsFolder("results").note_songs(str(Path("other").resolve()))
    with pytest.raises(UserError, match=r"belongs to the library .*other"):
        Workspace.to_learn("all/music")
    assert Workspace.to_learn("all/music", overrides={"results": "mine"}).notes == []


def test_the_users_comments_stay_while_nothing_changes():
    Workspace.to_learn("all/music").remember()
    REMEMBERED.write_text(text := REMEMBERED.read_text() + "# mine\n")
    Workspace.to_learn().remember()
    assert REMEMBERED.read_text() == text


def test_results_without_a_record_are_refused_whatever_their_age(tmp_path):
    """Version 0.1.0 left such a folder."""
    (tmp_path / ".work/train").mkdir(parents=True)
    for name in (".work/plan.json", "summary.csv"):
        (tmp_path / name).touch()
    with pytest.raises(UserError, match=r"0\.1\.0\. Move it away, or set `results` elsewhere"):
        ResultsFolder(tmp_path).refuse_foreign(tmp_path / "summary.csv")
