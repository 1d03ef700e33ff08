"""No stale or partial result passes for good, and a plain rerun mends it."""

import contextlib
import os
import random
import resource
import shutil
import signal
import subprocess
import time

import pandas as pd
import pytest
from running import EARMARK, RATE, earmark, result, run, tune

from earmark.audio.encode import write_audio

pytestmark = pytest.mark.slow

BREAKS_ON_TWO = """
import os, signal
SOURCE = "audio"
COLUMNS = ["level"]

def extract(excerpt, options):
    if excerpt.seconds < 3:
        os.kill(os.getpid(), signal.SIGSEGV)
    return [abs(excerpt.samples).mean()]
"""


def assert_same_results(folder, clean):
    for name in ("scores.parquet", "summary.csv", "per_tag.csv", "features/mfcc.parquet"):
        pd.testing.assert_frame_equal(result(folder, name), result(clean, name), check_exact=True)
    assert (folder / "results/model.earmark").read_bytes() == (clean / "results/model.earmark").read_bytes()
    assert not (folder / "results/UNFINISHED.txt").exists()


@contextlib.contextmanager
def started(folder, stderr=subprocess.DEVNULL):
    process = subprocess.Popen([*EARMARK, "run"], cwd=folder, start_new_session=True, stderr=stderr)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(folder, pattern, process):
    while process.poll() is None and not any(folder.glob(pattern)):
        time.sleep(0.01)


def test_kills_at_every_stage_leave_a_rerun_the_results_of_a_clean_run(library, first_run):
    moments = random.Random(0)
    for pattern in ("corpus.*", "progress/*", "audio/*.arrow", "folds/*.npz", "../model.earmark", "../summary.csv"):
        with started(library) as process:
            wait_for(library / "results/intermediate", pattern, process)
            time.sleep(moments.uniform(0, 0.2))
    assert (library / "results/UNFINISHED.txt").exists()
    run(library)
    assert_same_results(library, first_run[0])


def test_jobs_that_outlive_a_killed_run_do_no_harm(library, first_run):
    with started(library) as process:
        wait_for(library, "results/intermediate/folds/*.npz", process)
        process.kill()
        process.wait()
        run(library)
    assert_same_results(library, first_run[0])


def test_a_second_run_is_refused_while_the_first_goes_on(library, first_run):
    with started(library) as process:
        wait_for(library, "results/intermediate/token", process)
        process.send_signal(signal.SIGSTOP)
        assert "another run" in earmark(library, "run", status=2).stderr
        assert "train_fold" in "".join(vars(earmark(library, "run", "-n"))[part] for part in ("stdout", "stderr"))
        process.send_signal(signal.SIGCONT)
        assert process.wait() == 0
    assert_same_results(library, first_run[0])


def test_a_full_disk_fails_the_run_and_marks_the_results(library, first_run):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    done = run(library, status=1, preexec_fn=fill)
    assert "File too large" in done.stderr
    assert (library / "results/UNFINISHED.txt").exists()
    run(library)
    assert_same_results(library, first_run[0])


def test_damaged_packs_are_computed_again(moved, first_run):
    for pack in (moved / ".earmark-cache").glob("*/*.parquet"):
        content = bytearray(pack.read_bytes())
        content[len(content) // 2] ^= 0xFF
        pack.write_bytes(content)
    shutil.rmtree(moved / "results")
    assert run(moved).computed["read audio"] == 24
    assert_same_results(moved, first_run[0])


def test_one_core_and_eight_give_the_same_results(library, tmp_path_factory):
    other = shutil.copytree(library, tmp_path_factory.mktemp("eight") / "library")
    for folder, cores in ((library, 1), (other, 8)):
        run(folder, "--cores", cores, "--config", "systems=mfcc,mfcc_hmm32,labrosa_v2,best_handcrafted")
    assert_same_results(library, other)


def test_a_crash_in_one_song_costs_that_song(library):
    (library / "breaks.py").write_text(BREAKS_ON_TWO)
    write_audio(library / "music/02.flac", tune(2, bright=False, seconds=2), RATE)
    run(library, "--config", "systems=breaks", "feature_files=breaks.py")
    skipped = result(library, "skipped.csv")
    assert skipped.path.str.endswith("02.flac").all()
    assert skipped.stage.tolist() == ["song", "audio"]
    assert "SIGSEGV" in skipped.reason[1]
    assert result(library, "scores.parquet").id.nunique() == 23


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_model_and_predictions_outlast_a_run_that_is_stopped_in_its_last_fit(moved, how):
    kept = {file: file.read_bytes() for file in (moved / "results/model.earmark", moved / "results/predictions.csv")}
    pd.read_csv(moved / "songs.csv", dtype=str)[:-2].to_csv(moved / "songs.csv", index=False)
    with started(moved, subprocess.PIPE) as process:
        while process.poll() is None and (moved / "results/intermediate/model.earmark").exists():
            time.sleep(0.01)
        time.sleep(0.3)
        os.killpg(process.pid, how)
        assert b"Traceback" not in process.stderr.read()
    assert {file: file.read_bytes() for file in kept} == kept
    run(moved)
    assert (moved / "results/model.earmark").read_bytes() != kept[moved / "results/model.earmark"]
