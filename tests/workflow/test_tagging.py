"""The saved model, through `earmark tag` and through Python."""

import io
import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import RATE, configure, earmark, make_library, result, run, tune

import earmark as package
from earmark._util import arrays
from earmark.audio.encode import write_audio
from earmark.errors import UserError

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/stored/model_v1"


@pytest.fixture
def model(first_run):
    return first_run[0] / "results/model.earmark"


def table(done):
    return pd.read_csv(io.StringIO(done.stdout), keep_default_na=False)


def test_the_command_and_python_agree_and_keep_paths_as_given(first_run, model, monkeypatch):
    folder = first_run[0]
    printed = table(earmark(folder, "tag", model, "./music/01.flac", "music"))
    assert list(printed) == ["path", "category", "tag", "probability", "file_state"]
    del printed["file_state"]
    assert printed.path.tolist() == ["./music/01.flac", *(f"music/{song:02}.flac" for song in range(24))]
    assert printed.tag.tolist() == ["bright", *["dark", "bright"] * 12]
    monkeypatch.chdir(folder)
    tagger = package.load(model)
    pd.testing.assert_frame_equal(tagger.tag(["./music/01.flac", "music"]), printed)
    assert len(tagger.tag("music", top=1)) == 24
    everything = json.loads(earmark(folder, "tag", model, "music/00.flac", "--all", "--format", "json").stdout)
    assert everything == tagger.tag("music/00.flac", all=True).to_dict("records")
    assert [row["tag"] for row in everything] == ["dark", "bright"]


def test_bad_files_are_named_and_a_very_quiet_song_is_heard(model, tmp_path):
    (tmp_path / "empty.mp3").touch()
    write_audio(tmp_path / "silent.wav", np.zeros(RATE), RATE)
    write_audio(tmp_path / "quiet.wav", 1e-4 * tune(50, bright=True), RATE, codec="pcm_f32le")
    done = earmark(tmp_path, "tag", model, ".", "--top", "1")
    assert set(table(done).path) == {"./quiet.wav"}
    assert "empty.mp3" in done.stderr
    assert "silent.wav" in done.stderr
    earmark(tmp_path, "tag", model, "empty.mp3", status=1)
    assert "no file or folder at absent.mp3" in earmark(tmp_path, "tag", model, "absent.mp3", status=2).stderr


def test_a_newer_model_is_refused(model, tmp_path):
    header, stored = arrays.unpack(model)
    (tmp_path / "newer").write_bytes(arrays.pack({**header, "version": 99}, stored))
    with pytest.raises(UserError, match=r"format 99.*Upgrade"):
        package.load(tmp_path / "newer")


def test_a_damaged_model_is_refused_or_unharmed(first_run, model, tmp_path):
    content, song = model.read_bytes(), first_run[0] / "music/00.flac"
    right, refused = package.load(model).tag(song, all=True), 0
    header, stored = arrays.unpack(model)
    pickled = io.BytesIO(arrays.pack(header, stored))
    with zipfile.ZipFile(pickled, "a") as archive, archive.open("learner/evil.npy", "w") as file:
        np.save(file, np.array([object()]))
    for damaged in (
        b"",
        b"path,tag\n",
        content[:-100],
        arrays.pack(header, {}),
        arrays.pack([], {}),
        *(arrays.pack({**header, key: value}, stored) for key in ("features", "excerpt") for value in (None, [{}])),
        pickled.getvalue(),
    ):
        (tmp_path / "damaged").write_bytes(damaged)
        with pytest.raises(UserError, match="damaged, or is not an earmark model"):
            package.load(tmp_path / "damaged")
    for place in range(0, len(content), len(content) // 150):
        (tmp_path / "damaged").write_bytes(content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :])
        try:
            # Some bytes of an archive, such as dates, mean nothing.
            pd.testing.assert_frame_equal(package.load(tmp_path / "damaged").tag(song, all=True), right)
        except UserError:
            refused += 1
    assert refused > 100


@pytest.mark.slow
def test_a_model_of_format_1_tags_as_it_did_when_it_was_made(weights):
    """If this fails, a feature's meaning has changed under users' models: give the new meaning a new name."""
    expected = pd.read_csv(STORED / "expected.csv")
    tagger = package.load(STORED / "model.earmark")
    found = tagger.tag([STORED / path for path in expected.path.unique()], all=True)
    found["path"] = found.path.str.removeprefix(f"{STORED}/")
    both = expected.merge(found, on=["path", "category", "tag"])
    assert len(both) == len(expected)
    np.testing.assert_allclose(both.probability_y, both.probability_x, atol=0.01)


@pytest.mark.slow
def test_the_model_alone_gives_the_pipelines_numbers_and_holds_no_lyrics_or_paths(tmp_path, weights):
    library = tmp_path / "private folder"
    songs = make_library(library, 40)
    songs["mood"] = ["glad" if song % 4 < 2 else "blue" for song in range(40)]
    songs.loc[32:, ["genre", "mood"]] = ""
    songs.loc[31, "mood"] = ""
    songs.to_csv(library / "songs.csv", index=False)
    for song in range(40):
        words = "sunshine laughter xylophonist" if song % 4 < 2 else "sorrow funeral xylophonist"
        (library / f"music/{song:02}.txt").write_text(f"{words} {'again ' * song}")
    (library / "norms.tsv").write_text("Word\tValence\tArousal\tDominance\nsunshine\t.9\t.6\t.7\nsorrow\t.1\t.4\t.2\n")
    configure(library, songs="songs.csv", tags="genre,mood", folds=2, systems="best", lexicon="norms.tsv")
    run(library)
    predicted = result(library, "predictions.csv")
    assert predicted.groupby("category").path.nunique().to_dict() == {"genre": 8, "mood": 9}
    assert predicted.query("category == 'mood'").tag.tolist() == ["blue", *["glad", "glad", "blue", "blue"] * 2]

    model = shutil.move(library / "results/model.earmark", tmp_path)
    for leftover in ("results", ".earmark-cache"):
        shutil.rmtree(library / leftover)
    (library / "norms.tsv").unlink()
    both = predicted.merge(table(earmark(tmp_path, "tag", model, library / "music")), on=["path", "category", "tag"])
    assert len(both) == len(predicted)
    np.testing.assert_allclose(both.probability_x, both.probability_y, atol=1e-5)

    with zipfile.ZipFile(model) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    for secret in ("xylophonist", "private folder", str(ROOT), str(weights[0].parent)):
        assert not any(secret.encode(encoding) in content for encoding in ("utf-8", "utf-32-le"))


@pytest.mark.slow
def test_a_run_goes_on_without_the_weights_and_takes_them_up_later(moved, weights):
    offline = {**os.environ, "XDG_CACHE_HOME": str(moved / "home"), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(moved)}
    systems = ["--config", "systems=musicnn,best"]
    assert "musicnn is left out" in run(moved, *systems, env=offline).stderr
    assert result(moved, "summary.csv").system.tolist() == ["best"]
    shutil.copytree(weights[0].parent, moved / "home/earmark", dirs_exist_ok=True)
    assert run(moved, *systems, env=offline).computed["extract musicnn"] == 24
    assert result(moved, "summary.csv").system.tolist() == ["musicnn", "best"]
    shutil.rmtree(moved / "home/earmark")
    refusal = earmark(moved, "tag", STORED / "model.earmark", "music", status=2, env=offline)
    assert "cannot tag without them" in refusal.stderr


def test_another_programs_config_does_not_stop_tagging(first_run, model, tmp_path, weights):
    (tmp_path / "config.yaml").write_text("directory: ~/Music\n")
    for arguments in ([model], []):
        assert "genre" in earmark(tmp_path, "tag", *arguments, first_run[0] / "music/00.flac", "--top", "1").stdout
