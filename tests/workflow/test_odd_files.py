"""A library as people have it, through the whole workflow."""

import os
import shutil
import unicodedata
from pathlib import Path

import mutagen
import numpy as np
import pandas as pd
import pytest
from running import RATE, configure, earmark, result, run, tune

from earmark.audio.decode import decode
from earmark.audio.encode import write_audio

pytestmark = pytest.mark.slow

NAMES = [
    "a {live}.flac",
    'it\'s "so" $HOME; `x`.flac',
    "-rf.flac",
    "café.flac",
    unicodedata.normalize("NFD", "café.flac"),
    os.fsdecode(b"latin \xe9.flac"),
    "LOUD.FLAC",
    "=1+1.flac",
    "line\nbreak.flac",
    "a.flac",
]


def test_every_song_is_used_or_listed_with_its_reason(tmp_path):
    music = tmp_path / "my {music}"
    for song, name in enumerate([*NAMES, *(f"{song}.flac" for song in range(14))]):
        tags = mutagen.File(write_audio(tmp_path / "next.flac", tune(song, bright=song % 2), RATE))
        tags["genre"] = "<b>$x_1$" if song % 2 else "=50% & 暗い"
        tags.save()
        music.mkdir(exist_ok=True)
        (tmp_path / "next.flac").rename(music / name)
    song = tune(99, bright=True, seconds=70)
    usable = {f"{seconds} s.wav": song[: int(seconds * RATE)] for seconds in (0.01, 2, 10, 45)}
    usable |= {"a.mp3": song[: 5 * RATE], "opposed.wav": np.stack([song, -song])[:, : 5 * RATE]}
    usable |= {"gap.wav": song * (abs(np.arange(len(song)) / RATE - 45) > 16), "quiet.wav": 3e-3 * song[: 5 * RATE]}
    for name, samples in {**usable, "silent.wav": np.zeros(5 * RATE)}.items():
        write_audio(music / name, samples, RATE)
    shutil.copy(music / "a.mp3", music / "misnamed.wav")
    (music / "empty.mp3").touch()
    (music / "page.mp3").write_text("<html>not found</html>")
    (music / "._a.flac").write_bytes(b"\0\5\26\7")
    (music / "loop").symlink_to(music)
    (music / "dangling.mp3").symlink_to("nowhere")
    os.mkfifo(music / "pipe.mp3")
    before = sorted(os.listdir(music))  # noqa: PTH208
    configure(tmp_path, songs=music, folds=2)
    run(tmp_path)

    assert sorted(os.listdir(music)) == before  # noqa: PTH208
    assert result(tmp_path, "scores.parquet").id.nunique() == 24
    assert set(result(tmp_path, "scores.parquet").tag) == {"<b>$x_1$", "=50% & 暗い"}
    skipped = result(tmp_path, "skipped.csv")
    unreadable = set(skipped.id[skipped.stage == "audio"])
    assert (
        {"silent.wav", "empty.mp3", "page.mp3"}
        <= unreadable
        <= {"silent.wav", "empty.mp3", "page.mp3", "pipe.mp3", "dangling.mp3"}
    )
    for file in tmp_path.glob("results/features/*.parquet"):
        values = pd.read_parquet(file).set_index("id")
        step = file.stem.rstrip("0123456789")
        explained = unreadable | set(skipped.id[skipped.stage == step])
        assert set(values.index[~np.isfinite(values).all(axis=1)]) <= explained, file.name
    predicted = {Path(path).name for path in result(tmp_path, "predictions.csv").path}
    assert set() < predicted <= {*usable, "misnamed.wav"}  # the unfamiliar ones get no tag

    (tmp_path / "tags.csv").write_text(earmark(tmp_path, "tag", "results/model.earmark", music, "--top", 1).stdout)
    assert {Path(path).name for path in pd.read_csv(tmp_path / "tags.csv").path} >= {*usable, "misnamed.wav"}
    earmark(tmp_path, "write", "tags.csv", "--apply", status=None)
    assert all(mutagen.File(music / name)["earmark_genre"] for name in NAMES)


def test_stems_sum_to_the_excerpt(moved):
    run(moved, "--config", "stems=[003]")
    excerpt, drums, rest = (
        decode(moved / f"results/stems/003.{part}.flac").samples for part in ("excerpt", "drums", "rest")
    )
    np.testing.assert_allclose(drums + rest, excerpt, atol=1e-3)
    assert np.corrcoef(excerpt[0], tune(3, bright=True))[0, 1] > 0.999
    assert min(drums.std(), rest.std()) > 1e-3


def test_instruments_are_retrained_on_a_users_solos(moved, shared):
    solos = pd.read_csv(shared / "data/solos/solos.csv").groupby("instrument").head(1)
    solos.assign(path=[shared / "data/solos" / path for path in solos.path]).to_csv(moved / "solos.csv", index=False)
    run(moved, "--config", "systems=instruments")
    shipped = result(moved, "features/instruments.parquet")
    done = run(moved, "--config", "systems=instruments", "solos=solos.csv")
    assert done.computed["fit instruments"] == 1
    assert done.computed["extract instruments"] == 24
    assert not result(moved, "features/instruments.parquet").equals(shipped)
    assert not run(moved, "--config", "systems=instruments", "solos=solos.csv").jobs
