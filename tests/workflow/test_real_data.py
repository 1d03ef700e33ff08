"""Whole runs on research corpora, scored by a script that shares no code with earmark.

The floors guard against regressions, a point or two under the figures in docs/performance.md.
"""

import runpy

import pandas as pd
import pytest
from running import result, run

pytestmark = pytest.mark.slow


@pytest.fixture
def run_on(shared, tmp_path):
    """The corpora's settings name their files from a folder beside `shared`."""
    (tmp_path / "shared").symlink_to(shared)
    folder = tmp_path / "run"
    folder.mkdir()

    def summary(corpus, *arguments):
        run(folder, "--configfile", f"../shared/data/{corpus}/config.yaml", *arguments)
        return pd.read_csv(folder / "results/summary.csv", index_col="system"), folder

    return summary


def assert_floors(figures, **floors):
    assert not {system: figures[system] for system, floor in floors.items() if not figures[system] >= floor}


def score_independently(shared, corpus, columns, folder, summary):
    """Check the summary against the script, and return its figures for the peers."""
    score = runpy.run_path(str(shared / "score.py"))["score"]
    songs = pd.read_csv(shared / f"data/{corpus}/songs.csv", dtype=str)
    theirs = score(songs, columns, result(folder, "scores.parquet"))
    metrics = theirs.columns.intersection(["aroc", "map", "accuracy"])
    pd.testing.assert_frame_equal(summary.loc[theirs.index, metrics], theirs[metrics], atol=0.051, rtol=0)
    return score(songs, columns, pd.read_parquet(shared / f"data/{corpus}/peer_scores.parquet"))


def test_genres_and_moods(run_on, shared):
    summary, folder = run_on("tags")
    peers = score_independently(shared, "tags", ["genre", "mood"], folder, summary)
    assert_floors(summary.aroc, mfcc=69.5, mfcc_hmm32=66, mfcc_hmm64=65.5, drums=63, instruments=67.5)
    assert_floors(summary.aroc, psychoacoustic=71, labrosa_v2=73, best_handcrafted=81, best=84.5)
    assert summary.aroc["concatenated"] > summary.aroc[["mfcc", "drums", "psychoacoustic", "social_tags"]].max()
    assert (summary.loc["best", ["aroc", "map"]] > peers[["aroc", "map"]].max()).all()
    assert summary.calibration_error["best"] <= 5
    assert "lyrics_topics16" not in summary.index
    assert result(folder, "duplicates.csv").id.tolist() == ["MT0000523076", "MT0000941301"]  # one song, two releases


def test_mood_classes(run_on, shared):
    summary, folder = run_on(
        "moods", "--config", "systems=lyrics_topics16,lyrics_emotions,lyrics_embedding,labrosa_v2,best"
    )
    peers = score_independently(shared, "moods", ["cluster"], folder, summary)
    assert_floors(
        summary.aroc, lyrics_topics16=61, lyrics_emotions=60, lyrics_embedding=71, best=max(81, peers.aroc.max())
    )
    assert_floors(summary.accuracy, labrosa_v2=33.5, best=48)
    assert summary.coverage["lyrics_topics16"] == pytest.approx(100 * 339 / 400, abs=0.3)
    assert result(folder, "confusion.csv").groupby("system").songs.sum().eq(400).all()


def test_covers(run_on):
    summary, _ = run_on("covers")
    assert_floors(summary.aroc, cover=52)
    assert summary.coverage["cover"] == 100


def test_cal500_without_its_audio(run_on):
    summary, folder = run_on("cal500")
    assert_floors(summary.aroc, mulan=57, social_tags=59.5, best=66.5)
    assert summary.tags.eq(78).all()
    assert result(folder, "per_category.csv").category.nunique() == 6
