import importlib
import json
import subprocess
import sys
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from pipeline.tabled import TAGS, read, write_corpus

import earmark
from earmark.audio.encode import write_audio
from earmark.cache import Cache
from earmark.errors import UserError
from earmark.features import registry
from earmark.options import validate
from earmark.pipeline.systems import chosen_systems
from earmark.settings import Settings

PROBE = {"name": "probe", "features": ["good", "noise"], "learner": "linear"}
CLASSIFIER = """
from sklearn.naive_bayes import GaussianNB

class Mine(GaussianNB):
    def predict_proba(self, X):
        return super().predict_proba(X)[:, ::{step}]
"""


@pytest.fixture
def corpus(tmp_path):
    write_corpus(tmp_path)
    return read(tmp_path)


def test_every_built_in_feature_is_a_system_alone():
    names = [name for definition in registry.built_in().values() for name in definition.names]
    assert {each.name: each.features for each in chosen_systems(Settings(systems=names))} == {n: (n,) for n in names}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"systems": ["rythm"]}, "no system 'rythm'.*rhythm"),
        ({"systems": [{"name": "a", "features": ["mfc"]}]}, "no feature 'mfc'"),
        ({"systems": [{"name": "a"}]}, "no system 'a'"),
        ({"systems": [{"name": "mfcc", "learner": "liner"}]}, "no learner 'liner'.*linear"),
        ({"systems": [{"name": "mfcc", "lerner": "linear"}]}, "unknown key 'lerner'"),
        ({"systems": [{"name": "mfcc", "options": {"round": 3}}]}, "unknown key 'round'"),
        ({"systems": [{"name": "mfcc", "learner": "sklearn.svm.SVX"}]}, "cannot import"),
        ({"systems": ["mfcc", {"name": "mfcc", "learner": "svm"}]}, "two different systems"),
        ({"systems": [{"name": "chance", "features": "mfcc"}]}, "is taken"),
        ({"scores": {"mfcc": "theirs.csv"}}, "is taken"),
        ({"ablate": "mfcc"}, "two features or more"),
    ],
)
def test_a_wrong_system_is_refused_before_any_work(settings, message):
    with pytest.raises(UserError, match=message):
        chosen_systems(validate(Settings, settings))


def test_an_ablation_is_the_system_without_each_feature_and_results_say_what_ran(corpus):
    systems = [PROBE | {"options": {"C": "0.1"}}, {"name": "good", "learner": "linear", "options": {"C": 0.1}}]
    summary = earmark.evaluate(corpus, systems, ablate="probe").summary.set_index("system")
    assert summary.features.to_dict() == {
        "good": "good",
        "probe": "good; noise",
        "probe without good": "noise",
        "probe without noise": "good",
    }
    assert summary.aroc["probe without noise"] == summary.aroc["good"] > summary.aroc["probe without good"] + 20
    assert set(summary.learner) == {"linear"}
    assert json.loads(summary.options["probe"]) == {"C": [0.1]}


def test_a_learners_option_refits_only_its_systems(corpus, monkeypatch):
    earmark.evaluate(corpus, ["good", PROBE])
    fitted, remember = set(), Cache.remember
    monkeypatch.setattr(
        Cache,
        "remember",
        lambda self, key, what, compute: remember(self, key, what, lambda: fitted.add(what) or compute()),
    )
    earmark.evaluate(corpus, ["good", PROBE], learners={"linear": {"C": 3}})
    assert fitted == {"train probe"}


def test_concatenated_is_never_one_feature(tmp_path):
    table = write_corpus(tmp_path)
    table[["id"]].assign(tag=table.artist, relevance=1).to_csv(tmp_path / "social.csv", index=False)
    evaluation = earmark.evaluate(read(tmp_path, social_tags=tmp_path / "social.csv"), ["good", "concatenated"])
    assert evaluation.summary.system.tolist() == ["good"]
    assert "concatenated is left out: only social_tags of its parts has data." in evaluation.notes


def test_repeats_are_the_runs_of_successive_seeds_whose_intervals_overlap(corpus):
    pooled = earmark.evaluate(corpus, [PROBE], repeats=2)
    singles = [earmark.evaluate(corpus, [PROBE], seed=seed) for seed in (0, 1)]
    for repeat, single in enumerate(singles):
        own = pooled.scores[pooled.scores["repeat"] == repeat].drop(columns="repeat").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, single.scores)
    both, summary = pd.concat(single.summary for single in singles), pooled.summary.iloc[0]
    assert both.aroc.nunique() == 2
    assert both.aroc_low.max() < both.aroc_high.min()
    assert summary[["aroc", "f_measure"]].tolist() == pytest.approx(
        both[["aroc", "f_measure"]].mean().tolist(), abs=1e-3
    )
    assert summary.aroc_high - summary.aroc_low > 0.9 * (both.aroc_high - both.aroc_low).mean()
    assert pooled.per_fold[["repeat", "fold"]].to_numpy().tolist() == [[r, f] for r in range(2) for f in range(3)]


def test_scores_alone_are_judged_in_any_range_and_give_no_decisions_or_model(tmp_path):
    write_corpus(tmp_path)
    wide = pd.read_csv(tmp_path / "good.csv").set_axis(["id", *TAGS], axis=1)
    long = wide.melt("id", var_name="tag", value_name="score")
    long.assign(score=long.score * 100).to_csv(tmp_path / "logits.csv", index=False)
    long.assign(score=1 / (1 + np.exp(-long.score))).to_csv(tmp_path / "shares.csv", index=False)
    corpus = read(tmp_path, tables={}, scores={name: tmp_path / f"{name}.csv" for name in ("logits", "shares")})
    evaluation = earmark.evaluate(corpus)
    summary = evaluation.summary.set_index("system")
    assert summary.aroc["logits"] == summary.aroc["shares"] > 80
    assert summary.calibration_error.isna().tolist() == [True, False]
    assert summary.f_measure.isna().all()
    assert evaluation.scores.predicted.isna().all()
    assert any("no model" in note for note in evaluation.notes)
    with pytest.raises(UserError, match="no model to train"):
        earmark.train(corpus)


@pytest.mark.slow
def test_the_jamendo_baseline_gets_its_published_figures(shared, tmp_path):
    folder = shared / "reference/jamendo"
    songs = {part: folder / f"autotagging_moodtheme-{part}.tsv" for part in ("train", "validation", "test")}
    corpus = earmark.read_corpus(songs, scores={"vggish": folder / "vggish_scores.parquet"}, cache=tmp_path)
    figures = earmark.evaluate(corpus).summary.loc[0, ["aroc", "map", "micro_aroc", "micro_map", "songs"]]
    assert figures.tolist() == pytest.approx([72.5821, 10.7734, 77.5029, 14.0913, 4231], abs=2e-4)


@pytest.mark.slow
def test_a_file_of_several_systems_is_judged_as_an_independent_scorer_does(shared, tmp_path):
    table, peers = shared / "data/tags/songs.csv", shared / "data/tags/peer_scores.parquet"
    pd.read_csv(table, dtype=str).drop(columns="path").to_csv(tmp_path / "songs.csv", index=False)
    corpus = read(tmp_path, tags=["genre", "mood"], tables={}, scores={"peer_mfcc_svm": peers})
    figures = earmark.evaluate(corpus).summary.iloc[0]
    printed = subprocess.check_output([sys.executable, shared / "score.py", table, "genre,mood", peers], text=True)
    assert f"peer_mfcc_svm {figures.aroc:.1f} {figures['map']:.1f}" in " ".join(printed.split())


def test_songs_that_are_not_on_a_playlist_are_its_negatives(tmp_path):
    table = write_corpus(tmp_path)
    table["path"] = table.id + ".flac"
    for song, path in enumerate(table.path):
        write_audio(tmp_path / path, np.random.default_rng(song).normal(0, 0.1, 2000), 8000)
    table.to_csv(tmp_path / "songs.csv", index=False)
    listed = table.path[table.mood.str.contains("calm")]
    (tmp_path / "evening.m3u").write_text("\n".join(listed))
    per_tag = earmark.evaluate(read(tmp_path, playlists=[tmp_path / "evening.m3u"]), ["good"], cores=1).per_tag
    evening = per_tag.set_index("tag").loc["evening"]
    assert (evening.positives, evening.negatives) == (len(listed), len(table) - len(listed))
    assert evening.aroc > 70


@pytest.mark.parametrize("has_file", [True, False])
def test_an_edited_classifier_is_fitted_again(corpus, tmp_path, monkeypatch, has_file):
    monkeypatch.syspath_prepend(tmp_path)
    arocs = []
    for step in (1, -1):
        monkeypatch.setitem(sys.modules, "my_classifier", module := ModuleType("my_classifier"))
        if has_file:
            (tmp_path / "my_classifier.py").write_text(CLASSIFIER.format(step=step))
            importlib.invalidate_caches()
            importlib.reload(module)
        else:
            exec(CLASSIFIER.format(step=step), vars(module))
        arocs += list(earmark.evaluate(corpus, [{"name": "good", "learner": "my_classifier.Mine"}]).summary.aroc)
    assert arocs[0] > 70
    assert arocs[1] < 30
