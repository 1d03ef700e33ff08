"""The experiment from Python, with no Snakemake."""

import shutil
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import soundfile
import yaml
from running import result, run

import earmark
from earmark.errors import UserError

BATCHED = """
import os, signal
from earmark.errors import Missing
SOURCE, COLUMNS, BATCH = "audio", ["songs_in_batch", "seconds"], 3

def extract_batch(excerpts, options):
    if any(excerpt.seconds == 3 for excerpt in excerpts):
        os.kill(os.getpid(), signal.SIGSEGV)
    return [[len(excerpts), excerpt.seconds] if excerpt.seconds > 1 else Missing("short") for excerpt in excerpts]
"""
WITH_FOLDER = """
from pathlib import Path
from earmark.options import BaseOptions
SOURCE, COLUMNS = "audio", ["signed"]

class Options(BaseOptions):
    folder: Path = Path("default")

def extract(excerpt, options):
    signal = excerpt.mono(excerpt.rate)
    return [float((options.folder / "deep/sign.txt").read_text()) * (signal[1:] * signal[:-1] < 0).mean()]
"""
WITH_CLASSES = """
from dataclasses import dataclass
from enum import Enum
from earmark.options import BaseOptions
SOURCE, COLUMNS = "lyrics", ["sign", "gain"]

class Sign(Enum):
    UP, DOWN = 1, -1

@dataclass(frozen=True)
class Band:
    gain: float = 1

class Options(BaseOptions):
    sign: Sign = Sign.UP
    band: Band = Band()

def extract(text, options):
    return [options.sign.value, options.band.gain]
"""


@pytest.fixture
def corpus(moved, monkeypatch):
    monkeypatch.chdir(moved)
    return earmark.read_corpus(**yaml.safe_load((moved / "config.yaml").read_text()))


def test_a_notebook_reproduces_the_workflows_files_from_an_empty_cache(corpus, moved):
    shutil.rmtree(moved / ".earmark-cache")
    evaluation = earmark.evaluate(corpus)
    pd.testing.assert_frame_equal(evaluation.scores, result(moved, "scores.parquet"), check_exact=True)
    for name in ("summary", "per_tag"):
        pd.testing.assert_frame_equal(getattr(evaluation, name), pd.read_csv(moved / f"results/{name}.csv"))
    features = earmark.extract(corpus, ["mfcc"])["mfcc"]
    exported = result(moved, "features/mfcc.parquet").set_index("id")
    pd.testing.assert_frame_equal(features, exported, check_index_type=False)
    earmark.train(corpus).save("mine.earmark")
    assert (moved / "mine.earmark").read_bytes() == (moved / "results/model.earmark").read_bytes()


@pytest.mark.slow
def test_the_workflow_takes_up_what_a_notebook_computed_without_snakemake(library):
    script = "import earmark, sys; earmark.evaluate(earmark.read_corpus('songs.csv', min_songs=4), ['mfcc'], folds=2)"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'snakemake' not in sys.modules"], cwd=library, check=True)
    assert run(library).computed == {"train mfcc": 1, "train model": 1}  # those on all songs


def test_songs_and_labels_are_frames(corpus):
    assert corpus.songs.loc["003", "artist"] == "a1"
    assert corpus.labels.loc["003"].to_dict() == {("genre", "bright"): 1, ("genre", "dark"): 0}
    assert earmark.read_corpus("music").labels.shape == (24, 0)
    with pytest.raises(UserError, match="genre"):
        earmark.evaluate(earmark.read_corpus("music"))


def test_paths_and_arrays_give_the_corpuss_features(corpus):
    expected = earmark.extract(corpus, "mfcc")["mfcc"].to_numpy()[:2]
    files = ["music/00.flac", "music/01.flac"]
    by_path = earmark.extract(files, ["mfcc"])["mfcc"]
    assert by_path.index.tolist() == files
    np.testing.assert_array_equal(by_path, expected)
    np.testing.assert_allclose(earmark.extract(map(soundfile.read, files), "mfcc")["mfcc"], expected, rtol=1e-4)
    assert earmark.extract(soundfile.read(files[0]), "mfcc", features={"mfcc": {"coefficients": 3}})["mfcc"].shape == (
        1,
        6,
    )
    with pytest.raises(UserError, match="floating-point"):
        earmark.extract((np.ones(9000, dtype=np.int16), 8000), "mfcc")


def test_a_feature_takes_songs_in_batches_and_a_crash_costs_one_song(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "batched.py").write_text(BATCHED)
    signals = [(np.sin(np.arange(8000 * seconds)), 8000) for seconds in (1, 2, 4, 3, 5, 6)]
    found = earmark.extract(signals, "batched", feature_files=["batched.py"], cores=1)["batched"]
    assert found.fillna(0).to_numpy().tolist() == [[0, 0], [3, 2], [3, 4], [0, 0], [1, 5], [1, 6]]


def test_a_model_holds_the_folder_that_a_features_option_names(corpus, moved):
    (moved / "signed.py").write_text(WITH_FOLDER)
    for folder, sign in (("default", "1"), ("chosen", "-1")):
        (moved / folder / "deep").mkdir(parents=True)
        (moved / folder / "deep/sign.txt").write_text(sign)
    settings = {"feature_files": ["signed.py"], "features": {"signed": {"folder": "chosen"}}, "systems": ["signed"]}
    earmark.train(corpus, **settings).save("model")
    shutil.rmtree(moved / "chosen")
    tagger = earmark.load("model", feature_files=["signed.py"], cache="none")
    assert "signed" in tagger.features
    assert tagger.tag("music", top=1).tag.tolist() == ["dark", "bright"] * 12


def test_a_features_own_option_names_its_asset(corpus, moved):
    (moved / "norms.csv").write_text("word,valence,arousal,dominance\nsun,8,6,7\nrain,2,3,4\n")
    (moved / "song.txt").write_text("sun sun")
    options = {"lyrics_emotions": {"lexicon": "norms.csv"}, "musicnn": {"weights": "music"}}
    assert earmark.extract("song.txt", "lyrics_emotions", features=options)["lyrics_emotions"].valence_mean.item() == 8
    with pytest.raises(UserError, match=r"no musicnn weights in .*music"):
        earmark.extract(corpus, "musicnn", features=options)


def test_a_features_options_may_be_of_its_own_classes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "typed.py").write_text(WITH_CLASSES)
    (tmp_path / "song.txt").write_text("sun")
    options = {"typed": {"sign": -1, "band": {"gain": 3}}}
    found = earmark.extract("song.txt", "typed", feature_files=["typed.py"], features=options)["typed"]
    assert found.to_numpy().tolist() == [[-1, 3]]


def test_a_feature_imports_the_module_beside_it_and_follows_its_edits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "mine").mkdir()
    (tmp_path / "song.txt").write_text("sun")
    (tmp_path / "mine/scaled.py").write_text(
        'import math as m, my_gains\nSOURCE, COLUMNS = "lyrics", ["gain"]\nextract = lambda *_: [my_gains.GAIN]\n'
    )
    for gain in (1, 20):
        (tmp_path / "mine/my_gains.py").write_text(f"GAIN = {gain}\n")
        assert earmark.extract("song.txt", "scaled", feature_files=["mine/scaled.py"])["scaled"].gain.item() == gain


def test_a_model_notices_a_change_in_a_features_listed_files(corpus, moved):
    (moved / "signed.py").write_text(
        WITH_FOLDER.replace('    folder: Path = Path("default")', "    pass").replace("options.folder", "Path()")
        + 'FILES = ["deep/sign.txt"]'
    )
    (moved / "deep").mkdir()
    (moved / "deep/sign.txt").write_text("1")
    earmark.train(corpus, feature_files=["signed.py"], systems=["signed"]).save("model")
    with warnings.catch_warnings(action="error", category=UserWarning):
        earmark.load("model", feature_files=["signed.py"])
    (moved / "deep/sign.txt").write_text("-1")
    with pytest.warns(UserWarning, match=r"another sign\.txt for signed"):
        earmark.load("model", feature_files=["signed.py"])
