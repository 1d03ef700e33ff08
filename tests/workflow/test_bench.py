"""Fixed splits, other systems' scores and the benchmarks' examples, through the workflow."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import RATE, configure, make_library, result, run, tune

import earmark
from earmark.audio.encode import write_audio

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples"
PARTS = ["train", "train", "validation", "test"]
SONGS = [(song, PARTS[song // 2 % 4], "bright" if song % 2 else "dark") for song in range(32)]


def write_scores(folder, table):
    rows = [(song.id, tag, 7 * (tag == song.genre) - 3) for song in table.itertuples() for tag in ("bright", "dark")]
    pd.DataFrame(rows, columns=["id", "tag", "score"]).to_csv(folder / "theirs.csv", index=False)


def test_a_repeated_split_with_own_systems_gives_the_numbers_of_the_python_calls(tmp_path, monkeypatch):
    table = make_library(tmp_path, len(SONGS)).assign(split=[part for _, part, _ in SONGS])
    table.to_csv(tmp_path / "songs.csv", index=False)
    write_scores(tmp_path, table[table.split == "test"])
    settings = {"songs": "songs.csv", "classes": ["genre"], "min_songs": 4, "repeats": 2, "ablate": "probe"}
    settings["scores"] = {"theirs": "theirs.csv"}
    configure(tmp_path, **settings)
    systems = "systems=[contrast, {name: probe, features: [mfcc, contrast], learner: linear, options: {C: 0.5}}]"
    assert run(tmp_path, "--config", systems).jobs["train_fold"] == 2
    assert result(tmp_path, "folds.csv").fold.tolist() == table.split.tolist()
    assert "probe: linear (C={[}0.5]) on mfcc, contrast." in (tmp_path / "results/summary.tex").read_text()

    monkeypatch.chdir(tmp_path)
    probe = {"name": "probe", "features": ["mfcc", "contrast"], "learner": "linear", "options": {"C": 0.5}}
    corpus = earmark.read_corpus(**settings, systems=["contrast", probe], cache="other", cores=1)
    evaluation = earmark.evaluate(corpus, cores=1)
    pd.testing.assert_frame_equal(evaluation.scores, result(tmp_path, "scores.parquet"))
    for name in ("summary", "per_fold", "significance"):
        written = pd.read_csv(tmp_path / f"results/{name}.csv")
        pd.testing.assert_frame_equal(getattr(evaluation, name).replace("", np.nan), written, check_dtype=False)


def test_scores_alone_end_well_without_a_model(tmp_path):
    table = pd.DataFrame(SONGS, columns=["id", "split", "genre"]).drop(columns="split")
    table.to_csv(tmp_path / "songs.csv", index=False)
    write_scores(tmp_path, table)
    configure(tmp_path, songs="songs.csv", scores={"theirs": "theirs.csv"}, folds=2)
    assert "saves no model" in run(tmp_path).stderr
    assert result(tmp_path, "summary.csv").loc[0, ["system", "aroc", "beats_chance"]].tolist() == ["theirs", 100, True]
    assert not (tmp_path / "results/model.earmark").exists()
    assert not run(tmp_path).jobs


def record(file, song):
    """The decoder goes by a file's content, whatever its suffix says."""
    write_audio(file.with_suffix(".flac"), tune(song, bright=song % 2), RATE).rename(file)


def jamendo(folder):
    tables = folder / "mtg-jamendo-dataset/data/splits/split-0"
    tables.mkdir(parents=True)
    for name in set(PARTS):
        lines = ["TRACK_ID\tARTIST_ID\tALBUM_ID\tPATH\tDURATION\tTAGS"]
        for song, _, tag in (each for each in SONGS if each[1] == name):
            record(folder / f"mtg-jamendo-audio/{song:02}/{song}.low.mp3", song)
            cells = f"track_{song}", f"artist_{song}", f"album_{song}", f"{song:02}/{song}.mp3", "4.0"
            lines.append("\t".join([*cells, f"mood/theme---{tag}"]))
        (tables / f"autotagging_moodtheme-{name}.tsv").write_text("\r\n".join(lines))


def magnatagatune(folder):
    rows = []
    for song, part, tag in SONGS:
        path = f"{'0bcf'[PARTS.index(part)]}/artist{song}-album-01-title-30-59.mp3"
        record(folder / "MagnaTagATune" / path, song)
        rows.append({"clip_id": song, "bright": int(tag == "bright"), "dark": int(tag == "dark"), "mp3_path": path})
    pd.DataFrame(rows).to_csv(folder / "MagnaTagATune/annotations_final.csv", sep="\t", index=False, quoting=1)


def fma(folder):
    lines = [",album,album,artist,artist,set,set,track,track", ",id,title,id,name,split,subset,genre_top,genres"]
    lines.append("track_id,,,,,,,,")
    for song, part, tag in SONGS:
        record(folder / f"fma_small/000/{song:06}.mp3", song)
        lines.append(f"{song},{song},b{song},{song},a{song},{part.replace('train', 'training')},small,{tag},[1]")
    (folder / "fma_metadata").mkdir()
    (folder / "fma_metadata/tracks.csv").write_text("\n".join(lines))


def gtzan(folder):
    for song, part, tag in SONGS:
        record(folder / "GTZAN" / (path := f"{tag}/{tag}.{song:05}.wav"), song)
        with (folder / f"GTZAN/{part.replace('validation', 'valid')}_filtered.txt").open("a") as listing:
            print(path, file=listing)


@pytest.mark.parametrize("download", [jamendo, magnatagatune, fma, gtzan])
def test_a_benchmarks_example_runs_on_its_layout(tmp_path, download):
    download(tmp_path)
    run(tmp_path, "--configfile", EXAMPLES / f"{download.__name__}.yaml", "--config", "systems=mfcc", "min_songs=4")
    summary = result(tmp_path, "summary.csv").iloc[0]
    assert (summary.songs, summary.tags, summary.coverage) == (8, 2, 100)
    assert summary.aroc > 90
    assert (tmp_path / "results/model.earmark").exists()


def test_mandel_and_ellis_example_tests_accuracy(tmp_path):
    make_library(tmp_path)
    run(tmp_path, "--configfile", EXAMPLES / "mandel_ellis.yaml", "--config", "folds=2")
    assert result(tmp_path, "summary.csv").system.tolist() == ["labrosa_v1", "labrosa_v2", "labrosa_v3"]
    assert result(tmp_path, "significance.csv").query("metric == 'accuracy'").significant.any()


def test_the_cal500_example_runs_on_its_layout(tmp_path):
    names = [f"artist_{song}-song" for song, _, _ in SONGS]
    for song, name in enumerate(names):
        record(tmp_path / f"CAL500/audio/{name}.mp3", song)
    (tmp_path / "CAL500/songNames.txt").write_text("\n".join(names))
    (tmp_path / "CAL500/vocab.txt").write_text("Emotion-Happy\nNOT-Emotion-Happy\n")
    (tmp_path / "CAL500/hardAnnotations.txt").write_text("0,1\n1,0\n" * (len(names) // 2))
    run(
        tmp_path, "--configfile", EXAMPLES / "cal500.yaml", "--config", "systems=concatenated", "min_songs=4", "folds=2"
    )
    summary = result(tmp_path, "summary.csv").iloc[0]
    assert (summary.features, summary.beats_chance) == ("mfcc; drums; psychoacoustic", True)
