"""`earmark find` and the stock tags: on made-up songs, and on the example's real ones."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from collection import SONGS, command, make_song, rows
from sklearn.metrics import roc_auc_score

from earmark.corpus.playlists import read_playlist
from earmark.errors import UserError
from earmark.pipeline.examples import read_examples
from earmark.pipeline.learn import learn
from earmark.resources import EXAMPLE
from earmark.search import stock
from earmark.search.catalogue import Catalogue
from earmark.search.index import read_index
from earmark.search.ranking import Examples, rank, score_songs
from earmark.search.synonyms import SYNONYMS
from earmark.workspace import Workspace


@pytest.fixture
def index(first_learn):
    return read_index(first_learn[0] / "results")


def numbers(paths):
    return [int(Path(path).stem) for path in paths]


def test_examples_find_their_like_and_are_not_listed(first_learn, index, tmp_path):
    folder = first_learn[0]
    found = rows(command(folder, "find", "--like", "shiny.m3u", "--like", "07.flac", "--top", "99").stdout)
    assert list(found) == ["path", "artist", "title", "score"]
    assert found.score.is_monotonic_decreasing
    assert sorted(numbers(found.path[:9])) == list(range(9, SONGS, 2))
    assert len(found) == SONGS - 4
    (tmp_path / "out.m3u").write_text(command(folder, "find", "Dark", "--top", "13", "--format", "m3u").stdout)
    listed = read_playlist(tmp_path / "out.m3u", index.finder).rows
    assert sorted(listed[:10]) == list(range(0, 20, 2))
    assert sorted(listed[10:]) == [20, 22, 24]


def test_a_song_outside_the_library_is_listened_to_and_a_copy_is_known(index, tmp_path):
    examples = read_examples(index, [make_song(tmp_path / "new.flac", 50)])
    assert all(row % 2 == 0 for row in rank(index, like=examples)[0][:13])
    assert read_examples(index, [make_song(tmp_path / "copy.flac", 4)]).rows == [4]
    (tmp_path / "bad.mp3").write_text("not music")
    with pytest.raises(UserError, match="none of the examples"):
        rank(index, like=read_examples(index, [tmp_path / "bad.mp3"]))
    with pytest.raises(UserError, match="no song, folder or playlist"):
        read_examples(index, ["absent.mp3"])
    with pytest.raises(UserError, match="no song, folder or playlist"):
        read_examples(index, ["absent/07.mp3"])


def test_a_learned_name_needs_no_encoder_and_can_be_negated(index, tmp_path):
    index = replace(index, settings={"sentence_encoder": str(tmp_path)})
    tags = Catalogue(index, Workspace({"answers": tmp_path, "results": str(tmp_path)}).answers).tags().values()
    for words in ("bright", "genre: BRIGHT", "some bright songs", "not dark"):
        assert all(row % 2 for row in rank(index, words, tags=tags)[0][:13]), words
    with pytest.raises(UserError, match="needs the sentence encoder"):
        rank(index, "bright piano", tags=tags)


def test_a_rejected_song_sinks_its_like(index):
    mixed = Examples([0, 1])
    before, after = score_songs(index, like=mixed), score_songs(index, like=mixed, unlike=Examples([2]))
    assert (after - before)[4:SONGS:2].max() < (after - before)[3:SONGS:2].min()


def test_it_says_what_to_run(tmp_path):
    assert "earmark learn" in command(tmp_path, "find", "jazz", status=2).stderr
    (tmp_path / "index.npz").write_bytes(b"PK\3\4 cut off")
    with pytest.raises(UserError, match="Run `earmark learn` again"):
        read_index(tmp_path)


def test_stock_tags_rest_on_real_outputs_and_survive_the_loss_of_a_network():
    assert len(stock.OUTPUTS) == 100
    assert set(SYNONYMS) <= {output.partition(" ")[2] for output in stock.OUTPUTS}
    logits = np.full((3, 100), -8, dtype=np.float32)
    logits[:, [stock.OUTPUTS.index(name) for name in ("msd jazz", "mtt piano")]] = 0
    logits[1, 50:] = logits[2] = np.nan
    _, scores, decisions = stock.predict_stock(logits)
    names = [{stock.TAGS[column].name for column in np.flatnonzero(row)} - {"Instrumental"} for row in decisions]
    assert names == [{"Jazz", "Piano"}, {"Jazz"}, set()]
    assert np.isnan(scores).any(axis=1).tolist() == [False, False, True]


@pytest.mark.slow
def test_words_and_stock_tags_fit_real_music(tmp_path, monkeypatch, weights, encoder):
    monkeypatch.chdir(tmp_path)
    index = learn(Workspace.to_learn(EXAMPLE / "audio")).index
    songs = pd.read_csv(EXAMPLE / "songs.csv", index_col="path").loc[[f"audio/{song.id}" for song in index.songs]]
    known = songs.use.isin(["battle", "calm"]).to_numpy()
    is_calm = (songs.use == "calm")[known]
    assert roc_auc_score(is_calm, score_songs(index, "peaceful and soothing")[known]) > 0.75
    assert roc_auc_score(is_calm, score_songs(index, "not peaceful")[known]) < 0.25
    share = dict(zip((tag.name for tag in stock.TAGS), index.stock.decisions.mean(axis=0), strict=True))
    assert share["Instrumental"] > 0.8
    assert max(share[name] for name in ("Male Vocals", "Female Vocals", "Country", "Hip-Hop")) < 0.05
