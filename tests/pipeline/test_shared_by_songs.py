"""Neither an artist under another credit, nor what a whole album shares, vouches for a held-out song."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import earmark
from earmark.audio.encode import write_audio
from earmark.pipeline.shared_values import withheld

ALBUMS, TRACKS = 16, 6


def test_a_shared_value_stays_with_one_training_group_or_with_the_test_songs():
    shared, train = np.array([0, 0, 0, 1, 2, 3, 4, 0, 5, 5]), np.arange(7)
    assert np.flatnonzero(withheld(shared, train, np.array([0, 0, 1, 2, 3, 4, 5]))).tolist() == [2, 7]
    assert np.flatnonzero(withheld(shared, train, np.array([0, 0, 1, 1, 1, 1, 1]))).tolist() == [1, 2, 7]


@pytest.mark.slow
@pytest.mark.parametrize("shared_by", ["picture", "album"])
def test_compilations_with_random_labels_score_chance(tmp_path, monkeypatch, shared_by):
    monkeypatch.chdir(tmp_path)
    random, rows = np.random.default_rng(0), []
    for album in range(ALBUMS):
        picture = Image.fromarray(random.integers(256, size=(4, 4, 3), dtype=np.uint8))
        genre = ";".join(["any", *(f"tag{tag}" for tag in range(10) if random.random() < 0.5)])
        for track in range(TRACKS):
            name = f"{album}-{track}"
            picture.resize((64 + track if shared_by == "album" else 64,) * 2).save(f"{name}.png")
            write_audio(tmp_path / f"{name}.wav", random.normal(0, 0.1, 16000), 8000)
            row = {"path": f"{name}.wav", "cover": f"{name}.png", "artist": f"artist {name}", "genre": genre}
            rows.append(row | ({"album": f"Hits {album}"} if shared_by == "album" else {}))
    pd.DataFrame(rows).to_csv("songs.csv", index=False)
    corpus = earmark.read_corpus("songs.csv", folds=3, systems=["cover", "mfcc"])
    assert earmark.evaluate(corpus).summary.aroc.between(38, 62).all()
    assert earmark.train(corpus).tag([f"{album}-0.png" for album in range(ALBUMS)], all=True).probability.std() < 0.25


@pytest.mark.slow
def test_artists_with_guests_and_random_labels_score_chance(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random, rows = np.random.default_rng(0), []
    for artist in range(40):
        timbre = random.normal(size=12)
        genre = ";".join(["any", *(f"tag{tag}" for tag in range(10) if random.random() < 0.5)])
        credits = ["Band {}", "Band {} feat. Guest {}", "The Band {} ft. Other {}", "Band {}, The"]
        for track, credit in enumerate(credits):
            signal = np.convolve(random.normal(0, 0.02, 16000), timbre)
            write_audio(tmp_path / f"{artist}-{track}.wav", signal, 8000)
            rows.append({"path": f"{artist}-{track}.wav", "artist": credit.format(artist, artist), "genre": genre})
    pd.DataFrame(rows).to_csv("songs.csv", index=False)
    grouped, loose = (
        earmark.evaluate(earmark.read_corpus("songs.csv", folds=5, group_by=group_by), "labrosa_v1").summary.aroc.item()
        for group_by in ("artist", "none")
    )
    assert 40 < grouped < 60 < 65 < loose
