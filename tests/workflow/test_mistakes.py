"""A mistake ends in one message, with no traceback."""

import pandas as pd
import pytest
from running import earmark, result, run

import earmark as package
from earmark.errors import UserError
from earmark.workflow.setup import Setup

QUICK = {"songs": "songs.csv", "folds": 2, "min_songs": 4, "systems": ["mfcc"]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_song": 3}, "unknown key 'min_song'. Did you mean 'min_songs'"),
        ({"folds": "many"}, "folds: .*integer"),
        ({"excerpt": [60, 30]}, "excerpt: give a start and an end"),
        ({"systems": "mfc"}, "no system 'mfc'. Did you mean 'mfcc'"),
        ({"systems": "cover"}, "cover: no song has a cover"),
        ({"features": {"mfcc": {"coeficients": 3}}}, "features.mfcc: .*Did you mean 'coefficients'"),
        ({"features": {"drum": {}}}, "Did you mean 'drums'"),
        ({"learners": {"booster": {"rounds": 0}}}, "learners.booster.rounds"),
        ({"songs": "absent.csv"}, "absent.csv"),
        ({"tags": "mood"}, "mood"),
        ({"min_songs": 20}, "min_songs"),
        ({"tables": {"mfcc": "songs.csv"}}, "'mfcc' is taken"),
        ({"tables": {"../up": "songs.csv"}}, "cannot name a table"),
        ({"feature_files": "songs.csv"}, "not a Python file"),
        ({"stems": "7"}, "no song with audio has the id '7'"),
    ],
)
def test_wrong_settings_are_named(first_run, tmp_path, monkeypatch, settings, message):
    monkeypatch.chdir(first_run[0])
    with pytest.raises(UserError, match=message):
        given = {**QUICK, "cache": tmp_path / "cache", "results": str(tmp_path / "results"), **settings}
        Setup(given).stem_paths()
        package.evaluate(package.read_corpus(**given))


@pytest.mark.parametrize(("text", "message"), [("songs: [", "not valid YAML"), ("onlin: true", "'online'")])
def test_the_command_prints_one_line_and_fails(tmp_path, text, message):
    (tmp_path / "config.yaml").write_text(text)
    done = run(tmp_path, status=2)
    (line,) = (line for line in done.stderr.splitlines() if not line.startswith(("Using", "Assuming")))
    assert message in line
    assert not done.jobs


def test_slips_on_the_command_line_are_named(tmp_path):
    assert "no file at absent.yaml" in run(tmp_path, "--configfile", "absent.yaml", status=2).stderr
    assert "not 'Music'" in run(tmp_path, "--config", "songs=~/My", "Music", status=2).stderr


def test_one_artist_cannot_be_split(library):
    pd.read_csv(library / "songs.csv", dtype=str).assign(artist="solo").to_csv(library / "songs.csv", index=False)
    assert "set `group_by`" in earmark(library, "run", status=2).stderr


@pytest.mark.slow
def test_fewer_artists_than_folds_give_fewer_folds(moved):
    table = pd.read_csv(moved / "songs.csv", dtype=str)
    table.assign(artist=table.index // 8).to_csv(moved / "songs.csv", index=False)
    assert "so 3 folds, not 10" in run(moved, "--config", "folds=10").stderr
    assert result(moved, "folds.csv").fold.nunique() == 3
