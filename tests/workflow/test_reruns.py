"""Each rerun computes what changed, and nothing else."""

import os
import shutil

import mutagen
import pandas as pd
import pytest
from running import RATE, earmark, result, run, tune

from earmark.audio.encode import write_audio
from earmark.resources import ROOT

FEATURE = """
SOURCE = "audio"
COLUMNS = ["crossings"]

def extract(excerpt, options):
    signal = excerpt.mono(excerpt.rate)
    return [(signal[1:] * signal[:-1] < {level}).mean()]  # {comment}
"""


def edit_table(folder, edit):
    table = pd.read_csv(folder / "songs.csv", dtype=str)
    edit(table)
    table.to_csv(folder / "songs.csv", index=False)


def test_a_first_run_gives_the_results_and_prints_them(first_run):
    folder, done = first_run
    assert done.computed["read audio"] == 24
    assert result(folder, "summary.csv").set_index("system").aroc["mfcc"] > 90
    scores = result(folder, "scores.parquet")
    assert list(scores)[:6] == ["id", "fold", "system", "category", "tag", "score"]
    assert len(scores) == 48
    assert "007" in set(scores.id)
    assert result(folder, "features/mfcc.parquet").shape == (24, 27)
    folds = result(folder, "folds.csv")
    assert folds.groupby(folds.id // 2).fold.nunique().max() == 1
    assert (folder / "results/figures/aroc_by_category.png").read_bytes().startswith(b"\x89PNG")
    assert "24 of 24 songs" in done.stderr
    assert "mfcc" in done.stdout
    assert str(folder / "results") in done.stdout
    assert not (folder / "results/UNFINISHED.txt").exists()


def test_a_moved_library_computes_nothing_and_then_runs_no_job(first_run, moved):
    assert not run(moved).computed
    pd.testing.assert_frame_equal(result(moved, "scores.parquet"), result(first_run[0], "scores.parquet"))
    again = run(moved)
    assert not again.jobs
    assert "Nothing to be done" in again.stderr


def test_only_a_new_or_edited_song_is_decoded(moved):
    write_audio(moved / "music/new.flac", tune(100, bright=True), RATE)
    edit_table(moved, lambda table: table.loc.__setitem__(24, ["new", "music/new.flac", "a99", "bright"]))
    assert run(moved).computed["read audio"] == 1

    write_audio(moved / "music/03.flac", tune(101, bright=True), RATE)
    retagged = mutagen.File(moved / "music/04.flac")
    retagged["comment"] = "only its tags change"
    retagged.save()
    (moved / "music/05.flac").rename(moved / "music/renamed.flac")
    edit_table(moved, lambda table: table.loc.__setitem__((5, "path"), "music/renamed.flac"))
    before = result(moved, "features/mfcc.parquet")
    assert run(moved).computed["read audio"] == 1
    changed = (result(moved, "features/mfcc.parquet") != before).any(axis=1)
    assert before.id[changed].tolist() == ["003"]


def test_edited_labels_need_no_audio_job(moved):
    run(moved)
    edit_table(moved, lambda table: table.loc.__setitem__((0, "genre"), "bright"))
    done = run(moved)
    assert not done.jobs["extract_audio"]
    assert set(done.computed) == {"train mfcc", "train model"}


@pytest.mark.slow
def test_a_changed_option_or_code_redoes_that_feature_and_its_systems(moved):
    file = moved / "crossings.py"
    file.write_text(FEATURE.format(level=0, comment="first"))
    both = ["--config", "systems=mfcc,crossings", "feature_files=crossings.py"]
    redone = {"read audio", "extract crossings", "train crossings", "train model"}
    assert set(run(moved, *both).computed) == redone

    file.write_text(FEATURE.format(level=0, comment="reworded"))
    assert not run(moved, *both).jobs
    file.write_text(FEATURE.format(level=1e-4, comment="reworded"))
    assert set(run(moved, *both).computed) == redone

    done = run(moved, *both, "features={mfcc: {coefficients: 5}}")
    assert set(done.computed) == {"read audio", "extract mfcc", "train mfcc", "train model"}
    assert result(moved, "features/mfcc.parquet").shape == (24, 11)


@pytest.mark.slow
def test_changes_are_seen_without_snakemakes_metadata(moved):
    for coefficients in (13, 5, 13):
        shutil.rmtree(moved / ".snakemake")
        run(moved, "--config", f"features={{mfcc: {{coefficients: {coefficients}}}}}")
        assert result(moved, "features/mfcc.parquet").shape[1] == 1 + 2 * coefficients


@pytest.mark.slow
def test_a_dry_run_changes_nothing_and_a_deleted_result_comes_back(moved):
    run(moved)
    assert "train_fold" in "".join(vars(run(moved, "-n", "--config", "seed=5"))[s] for s in ("stdout", "stderr"))
    assert not run(moved).jobs
    (moved / "results/summary.csv").unlink()
    assert run(moved).jobs == {"summarise": 1, "write_report": 1}


@pytest.mark.slow
def test_pruning_frees_old_work_and_keeps_what_the_results_use(moved):
    run(moved, "--config", "features={mfcc: {coefficients: 5}}")
    run(moved)
    assert "total" in earmark(moved, "cache").stdout
    assert "Freed" in earmark(moved, "cache", "prune").stdout
    shutil.rmtree(moved / "results")
    assert not run(moved).computed
    assert run(moved, "--config", "features={mfcc: {coefficients: 5}}").computed["extract mfcc"] == 24


def snapshot(folder):
    files = (file for file in folder.rglob("*") if ".snakemake" not in file.parts)
    return {file: file.stat().st_mtime_ns for file in files}


@pytest.mark.slow
def test_a_dry_run_writes_nothing_and_names_the_setting_that_changed(library, moved):
    for folder in (library, moved):
        if folder is moved:
            run(moved)
        before = snapshot(folder)
        done = earmark(folder, "run", "-n", "--config", "seed=5")
        assert snapshot(folder) == before
    assert "'seed': 5" in done.stdout + done.stderr
    assert "extract_audio" not in done.stdout + done.stderr


@pytest.mark.slow
def test_two_settings_that_swap_their_values_are_noticed(moved):
    run(moved, "--config", "folds=2", "seed=3")
    run(moved, "--config", "folds=3", "seed=2")
    assert result(moved, "folds.csv").fold.nunique() == 3


@pytest.mark.slow
def test_a_forced_rule_recomputes_and_those_after_it_do_not(moved):
    run(moved)
    assert run(moved, "--forcerun", "extract_audio").computed == dict.fromkeys(
        ["read audio", "extract mfcc", "extract recording"], 24
    )
    assert run(moved, "--forcerun", "train_fold").computed == {"train mfcc": 2}


@pytest.mark.slow
def test_a_feature_is_a_target_without_labels_and_is_made_again(tmp_path, moved):
    shutil.copytree(moved / "music", tmp_path / "bare/music")
    for name in ("mfcc", "rhythm"):  # one that a chosen system uses, and one that none does
        run(tmp_path / "bare", f"results/features/{name}.parquet", "--config", "songs=music", "systems=mfcc")
        assert result(tmp_path / "bare", f"features/{name}.parquet").dropna().shape[0] == 24
    assert not (tmp_path / "bare/results/UNFINISHED.txt").exists()
    assert "Did you mean 'mfcc'" in run(moved, "results/features/mfc.parquet", status=2).stderr

    run(moved)
    before = result(moved, "features/mfcc.parquet")
    (moved / "results/features/mfcc.parquet").unlink()
    assert run(moved).jobs == {"export_feature": 1}
    pd.testing.assert_frame_equal(result(moved, "features/mfcc.parquet"), before)
    assert not run(moved).jobs


@pytest.mark.slow
def test_a_feature_that_a_run_exported_is_made_again_on_request_after_an_edit(moved):
    (file := moved / "crossings.py").write_text(FEATURE.format(level=0, comment=""))
    run(moved, "--config", "systems=mfcc,crossings", "feature_files=crossings.py")
    file.write_text(FEATURE.format(level=9, comment=""))
    run(moved, "results/features/crossings.parquet", "--config", "systems=mfcc", "feature_files=crossings.py")
    assert result(moved, "features/crossings.parquet").crossings.eq(1).all()


@pytest.mark.slow
def test_a_feature_that_lacked_a_module_is_tried_again(moved):
    (moved / "late.py").write_text(FEATURE.format(level="__import__('not_yet_installed').LEVEL", comment=""))
    (moved / "site").mkdir()
    arguments = "--config", "systems=mfcc,late", "feature_files=late.py"
    environment = {**os.environ, "PYTHONPATH": f"{moved / 'site'}:{os.environ.get('PYTHONPATH', '')}"}
    run(moved, *arguments, env=environment)
    assert result(moved, "summary.csv").system.tolist() == ["mfcc"]
    (moved / "site/not_yet_installed.py").write_text("LEVEL = 0")
    assert run(moved, *arguments, env=environment).computed["extract late"] == 24
    assert result(moved, "summary.csv").system.tolist() == ["mfcc", "late"]
    assert not run(moved, *arguments, env=environment).jobs


@pytest.mark.slow
def test_edits_to_the_package_rerun_exactly_what_they_touch(moved, tmp_path):
    for part in ("src", "workflow", "profiles", "envs"):
        shutil.copytree(ROOT / part, tmp_path / "copy" / part)
    shutil.copy(ROOT / "Snakefile", tmp_path / "copy")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "copy/src")}

    def after(file, old, new):
        path = tmp_path / "copy/src/earmark" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        return run(moved, env=environment)

    assert not run(moved, env=environment).computed
    assert not after("errors.py", "Did you mean", "Perhaps").jobs
    assert not after("features/audio/drums.py", "VERSION = 1", "VERSION = 2").jobs
    done = after("features/audio/mfcc.py", "return mean_and_variance(ex", "return 2 * mean_and_variance(ex")
    assert set(done.computed) == {"read audio", "extract mfcc", "train mfcc", "train model"}
    assert set(after("learning/boosting.py", "VERSION = ", "VERSION = 1 + ").computed) == {"train mfcc"}
    done = after("settings/sources.py", "def songs_key(songs: Any)", "def songs_key(songs: Any, /)")
    assert done.jobs["read_corpus"] and not done.computed
    assert set(+after("report/templates/method.html", "What was left out", "What is absent").jobs) <= {
        "summarise",
        "plot",
        "write_report",
    }
    assert "What is absent" in (moved / "results/report.html").read_text()
    done = after("features/reading.py", "av.__version__", "'another'")
    assert done.computed["extract mfcc"] == 24
    assert "was trained with PyAV another" in earmark(moved, "tag", "results/model.earmark", "music/00.flac").stderr
