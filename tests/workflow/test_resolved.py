"""The wheel with dependencies of its own: the newest, as pip gives a user, and the lowest that it allows.

Only the installed command is run. It starts with an empty user cache, so these versions also do the downloads.
"""

import io
import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import mediafile
import numpy as np
import pandas as pd
import pytest
import taglib
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from PIL import Image
from running import first_screen, result

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/games"
PROJECT = ROOT / "pyproject.toml"
WORDS = {
    "battle": "sword fire blood war fight enemy rage thunder steel storm kill burning march shield fear victory",
    "calm": "sleep river gentle dream moon quiet love breeze meadow soft morning peace home garden smile sunshine",
}
pytestmark = pytest.mark.resolved


def call(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout


def install_newest(wheel, python):
    call(python, "-m", "ensurepip")
    call(python, "-m", "pip", "install", wheel)


def install_lowest(wheel, python):
    # Only what is named here counts as direct, hence the project's file. Old releases lack wheels for a new Python, and
    # are passed over; Snakemake's connection-pool has none at all.
    wheels = ["--only-binary", ":all:", "--no-binary", "connection-pool"]
    lowest = ["--resolution", "lowest-direct", "--requirements", PROJECT]
    call(
        sys.executable, "-m", "uv", "pip", "install", "--python", python, "--compile-bytecode", *wheels, *lowest, wheel
    )


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module", params=["newest", "lowest"])
def earmark(request, wheel, tmp_path_factory):
    """The command, in an environment of its own."""
    folder = tmp_path_factory.mktemp(request.param)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        call(sys.executable, "-m", "venv", "--without-pip", folder)
        {"newest": install_newest, "lowest": install_lowest}[request.param](wheel, folder / "bin/python")
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        yield folder / "bin/earmark"
    shutil.rmtree(folder)


def example_songs(count):
    """That many songs for battle, and as many calm ones, by as many artists as there are."""
    songs = pd.read_csv(EXAMPLE / "songs.csv").query("use in @WORDS")
    songs["turn"] = songs.groupby(["use", "artist"], dropna=False).cumcount()
    return songs.sort_values(["turn", "id"]).groupby("use").head(count).reset_index(drop=True)


@pytest.fixture(scope="module")
def learned(earmark, tmp_path_factory):
    """A folder whose `music` has been learned, and the songs. Two thirds of them have their `use` as their genre."""
    folder, songs = tmp_path_factory.mktemp("collection"), example_songs(18)
    (folder / "music").mkdir()
    songs["file"] = [Path(shutil.copy(EXAMPLE / path, folder / "music")) for path in songs.path]
    songs["labelled"] = songs.groupby("use").cumcount() < 12
    for song in songs.itertuples():
        tags = mediafile.MediaFile(song.file)
        tags.update({"artist": song.artist, "genre": song.use if song.labelled else None})
        tags.save()
    call(earmark, "learn", "music", cwd=folder)
    return folder, songs


def written_genres(file):
    with taglib.File(file) as song:
        return song.tags.get("EARMARK_GENRE", [])


def test_review_serves_its_first_screen(earmark, learned):
    assert "<title>" in first_screen(learned[0], [earmark])


def test_suggestions_are_written_and_taken_back(earmark, learned):
    folder, songs = learned
    before = [file.read_bytes() for file in songs.file]
    suggested = result(folder, "predictions.csv").query("category == 'genre' and tag != ''")
    expected = {Path(path).name: sorted(tags) for path, tags in suggested.groupby("path").tag}
    assert len(expected) >= 6

    call(earmark, "write", "results/predictions.csv", "--apply", cwd=folder)
    assert {file.name: sorted(tags) for file in songs.file if (tags := written_genres(file))} == expected
    assert (
        np.mean([expected[song.file.name] == [song.use] for song in songs.itertuples() if song.file.name in expected])
        > 0.6
    )

    call(earmark, "undo", "--apply", cwd=folder)
    assert [file.read_bytes() for file in songs.file] == before


def test_words_find_songs(earmark, learned):
    folder, songs = learned
    use = {song.file.name: song.use for song in songs.itertuples()}
    # "calm" is a tag here. No tag is named in the others, which only the sentence encoder can place.
    for words, wanted in (("calm piano", "calm"), ("peaceful and soothing", "calm"), ("aggressive and loud", "battle")):
        found = pd.read_csv(io.StringIO(call(earmark, "find", words, cwd=folder)))
        assert [use[Path(path).name] for path in found.path[:10]].count(wanted) >= 7, words


def test_a_run_has_data_from_audio_lyrics_and_covers(earmark, tmp_path):
    songs, random = example_songs(12), np.random.default_rng(0)
    songs = songs.assign(
        path=[str(EXAMPLE / path) for path in songs.path], lyrics=songs.id + ".txt", cover=songs.id + ".png"
    )
    for song in songs.itertuples():
        (tmp_path / song.lyrics).write_text(" ".join(random.choice(WORDS[song.use].split(), random.integers(20, 300))))
        Image.fromarray(random.integers(256, size=(8, 8, 3), dtype=np.uint8)).resize((200, 200)).save(
            tmp_path / song.cover
        )
    songs.to_excel(tmp_path / "songs.xlsx", index=False)

    call(earmark, "run", "--config", "songs=songs.xlsx", "tags=use", "folds=2", "min_songs=4", cwd=tmp_path)
    summary = result(tmp_path, "summary.csv").set_index("system")
    assert {"best", "cover", "lyrics_embedding", "lyrics_topics16", "mfcc_hmm32", "musicnn"} <= set(summary.index)
    assert result(tmp_path, "skipped.csv").query("stage != 'system'").reason.tolist() == []
    assert (summary.coverage == 100).all()
    assert summary.aroc["lyrics_embedding"] > 95
    assert "lyrics_embedding" in (tmp_path / "results/report.html").read_text()


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="some of the lowest versions have no wheel for this Python")
@pytest.mark.parametrize("earmark", ["lowest"], indirect=True)
def test_the_lowest_versions_are_the_declared_bounds(earmark):
    listed = call(
        sys.executable, "-m", "uv", "pip", "list", "--python", earmark.with_name("python"), "--format", "json"
    )
    installed = {canonicalize_name(entry["name"]): Version(entry["version"]) for entry in json.loads(listed)}
    bounds = {
        requirement.name: Version(clause.version)
        for requirement in map(Requirement, tomllib.loads(PROJECT.read_text())["project"]["dependencies"])
        for clause in requirement.specifier
        if clause.operator == ">="
    }
    assert {name: installed[name] for name in bounds} == bounds
