"""A run deletes and overwrites only what earmark made."""

import shutil

import pandas as pd
import pytest
from running import configure, earmark, result, run

pytestmark = pytest.mark.slow


def test_the_users_files_in_the_results_and_the_cache_stay(library):
    table = pd.DataFrame({"id": [f"{song:03}" for song in range(24)], "x": range(24)})
    names = ["results/features/mine", "results/features/mfcc", "data/audio/mine", f"data/fits/a-{'0' * 32}"]
    for file in (own := [library / f"{name}.parquet" for name in names]):
        file.parent.mkdir(parents=True, exist_ok=True)
        table.to_parquet(file)
    done = run(library, "--config", "cache=data", "tables={mine: results/features/mine.parquet}", "systems=mfcc,mine")
    assert "mfcc.parquet is not as earmark wrote it" in done.stderr
    assert "did not make" in run(library, "results/features/mfcc.parquet", status=2).stderr
    earmark(library, "cache", "prune", "--cache", "data")
    for file in own:
        pd.testing.assert_frame_equal(pd.read_parquet(file), table)


def test_a_foreign_file_with_the_name_of_a_result_stops_the_run(library):
    (library / "results").mkdir()
    (library / "results/summary.csv").write_text("my thesis")
    assert "did not make results/summary.csv" in run(library, status=2).stderr
    assert (library / "results/summary.csv").read_text() == "my thesis"


def test_edited_predictions_are_never_overwritten(moved):
    (moved / "results/predictions.csv").write_text("path,category,tag\nmusic/00.flac,genre,mine\n")
    assert "is now results/predictions.edited-1.csv" in run(moved, "--forcerun", "train_model").stderr
    assert result(moved, "predictions.edited-1.csv").tag.tolist() == ["mine"]
    assert "probability" in result(moved, "predictions.csv")


def test_the_example_never_replaces_other_results(moved):
    model = (moved / "results/model.earmark").read_bytes()
    (moved / "config.yaml").unlink()
    assert "`songs` is not set" in run(moved, status=2).stderr
    assert (moved / "results/model.earmark").read_bytes() == model


def test_an_absent_drive_is_named_keeps_its_features_and_is_noticed_when_back(moved, tmp_path):
    (drive := tmp_path / "drive").mkdir()
    for song in range(20, 24):
        shutil.move(moved / f"music/{song}.flac", drive)
    (moved / "music/linked").symlink_to(drive)
    configure(moved, songs="music", systems="mfcc")
    target = "results/features/mfcc.parquet"
    run(moved, target)

    drive.rename(tmp_path / "unplugged")
    assert "left out until they are back: linked" in run(moved, target).stderr
    assert len(result(moved, "features/mfcc.parquet")) == 20
    earmark(moved, "cache", "prune")
    (tmp_path / "unplugged").rename(drive)
    assert not run(moved, target).computed
    assert len(result(moved, "features/mfcc.parquet")) == 24


def test_pruning_after_the_working_folder_is_renamed_keeps_the_cache(library, tmp_path_factory):
    run(library)
    renamed = library.rename(tmp_path_factory.mktemp("elsewhere") / "renamed")
    earmark(renamed, "cache", "prune")
    assert not run(renamed).computed
