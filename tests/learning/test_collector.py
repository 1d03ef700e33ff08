"""The tagger as a collector uses it: playlists, a few examples, and music that it was never taught."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from earmark.corpus.tags import UNKNOWN, Labels, Tag
from earmark.learning import fusion
from earmark.learning.fusion import closeness

GENRES = [Tag("genre", name) for name in "abc"]
WORKOUT = Tag("playlist", "workout")


def library(songs, seed=0, shares=(0.1,) * 10):
    """Songs of several styles, four to an artist, seen through two features and one of noise."""
    centres, rng = np.random.default_rng(0).normal(size=(2, len(shares), 20)), np.random.default_rng(seed + 1)
    artists = np.arange(songs) // 4
    styles = rng.choice(len(shares), songs, p=shares)[artists]
    views = (
        centres[:, styles] + 0.5 * rng.normal(size=(2, songs, 20))[:, artists] + 0.6 * rng.normal(size=(2, songs, 20))
    )
    blocks = {"first": views[0], "second": views[1], "noise": rng.normal(size=(songs, 20))}
    return {name: block.astype(np.float32) for name, block in blocks.items()}, styles, artists


def fit(blocks, labels, groups, **options):
    return fusion.Learner(fusion.Options(**options), 0).fit(blocks, labels, groups)


def beside_genres(styles, members, rejected=()):
    """A third of the songs have a genre."""
    truth = np.full((len(styles), 4), UNKNOWN, dtype=np.int8)
    truth[::3, :3] = styles[::3, None] % 3 == np.arange(3)
    truth[members, 3], truth[list(rejected), 3] = 1, 0
    return Labels([*GENRES, WORKOUT], truth, positive_only=("playlist",))


@pytest.mark.parametrize("step", [1, 4], ids=["one artist", "three artists"])
@pytest.mark.parametrize(("songs", "options"), [(400, {}), (2000, {"landmarks": 100, "validation_songs": 200})])
def test_a_playlist_of_three_goes_to_songs_like_its_members(step, songs, options):
    blocks, styles, artists = library(songs)
    learner = fit(blocks, beside_genres(styles, np.flatnonzero(styles == 0)[: 3 * step : step]), artists, **options)
    assert learner.held_out.by_group.tolist() == [True, True, True, step > 1]
    restored = fusion.Learner(fusion.Options(), 0).restore(learner.arrays())
    for given_blocks, expected, _ in ((blocks, styles, artists), library(400, seed=1)):
        _, scores, decisions = restored.predict(given_blocks)
        assert decisions[expected == 0, 3].mean() > 0.75
        assert decisions[expected != 0, 3].mean() < 0.06
        assert np.median(scores[expected == 0, 3]) > 0.3
        assert np.median(scores[expected != 0, 3]) < 0.05
        assert (scores[:, :3].argmax(axis=1) == expected % 3).mean() > 0.9


@pytest.mark.parametrize(("share", "members"), [(0.03, 8), (0.2, 20), (0.4, 200)])
def test_a_playlist_spreads_as_far_as_its_style(share, members):
    blocks, styles, artists = library(800, shares=(share, *[(1 - share) / 9] * 9))
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(styles == 0))[:members]
    decisions = fit(blocks, beside_genres(styles, chosen), artists).predict(blocks).decisions[:, 3]
    assert decisions[styles == 0].mean() > 0.85
    assert decisions[styles != 0].mean() < 0.05


def test_a_playlist_of_random_songs_goes_to_few():
    blocks, styles, artists = library(800)
    _, scores, decisions = fit(blocks, beside_genres(styles, np.arange(0, 800, 20)), artists).predict(blocks)
    assert decisions[:, 3].mean() < 0.15
    assert (scores[:, 3] > 0.5).mean() < 0.01


def test_rejecting_near_misses_lowers_their_like():
    blocks, styles, artists = library(400)
    members = [*np.flatnonzero(styles == 0)[:16:4], *np.flatnonzero(styles == 1)[:8:4]]
    before, after = (
        fit(blocks, beside_genres(styles, members, rejected), artists).predict(blocks)
        for rejected in ((), np.flatnonzero(styles == 1)[8:20])
    )
    assert after.scores[styles == 1, 3].mean() < before.scores[styles == 1, 3].mean() * 0.8
    assert after.decisions[styles == 0, 3].mean() > 0.9


@pytest.mark.parametrize("step", [1, 4], ids=["one artist", "three artists"])
@pytest.mark.parametrize("beside_others", [False, True])
def test_an_ordinary_tag_is_learnt_from_three_songs(step, beside_others):
    blocks, styles, artists = library(200)
    truth = (styles[:, None] == np.arange(4 if beside_others else 1)).astype(np.int8)
    truth[np.delete(np.flatnonzero(styles == 0), np.arange(3) * step)] = UNKNOWN
    learner = fit(blocks, Labels([Tag("genre", str(tag)) for tag in range(truth.shape[1])], truth), artists)
    new, expected, _ = library(800, seed=1)
    decisions = learner.predict(new).decisions[:, 0]
    assert decisions[expected == 0].mean() > 0.7
    assert decisions[expected != 0].mean() < 0.1


@pytest.mark.parametrize("playlist", [False, True])
def test_songs_unlike_the_taught_ones_get_no_tag_and_keep_their_scores(playlist):
    """A playlist makes the whole library training songs, but teaches the genres nothing."""
    (blocks, styles, artists), (new, expected, _) = library(600), library(800, seed=1)
    truth = np.column_stack([styles[:, None] == np.arange(3), np.arange(600) < 12]).astype(np.int8)
    truth[styles >= 3, :3], truth[12:, 3] = UNKNOWN, UNKNOWN
    labels = Labels([*GENRES, WORKOUT], truth, positive_only=("playlist",) * playlist)
    learner = fusion.Learner(fusion.Options(), 0).restore(fit(blocks, labels, artists).arrays())
    declining, willing = learner.predict(new), fit(blocks, labels, artists, decline=0).predict(new)
    np.testing.assert_array_equal(declining.scores, willing.scores)
    assert willing.decisions[expected >= 3, :3].any(axis=1).mean() > 0.4
    assert declining.decisions[expected >= 3, :3].any(axis=1).mean() < 0.02
    taught = np.flatnonzero(expected < 3)
    assert declining.decisions[taught, expected[taught]].mean() > 0.8


def test_a_new_album_of_a_taught_style_is_not_taken_for_an_untaught_one():
    """The library also holds unlabelled styles, which teach the model to decline."""
    blocks, styles, artists = library(800)
    album = np.isin(artists, artists[styles == 0][:12])
    truth = np.where((styles < 3)[:, None] & ~album[:, None], styles[:, None] == np.arange(3), UNKNOWN).astype(np.int8)
    decisions = fit(blocks, Labels(GENRES, truth), np.where(album, 1000, artists)).predict(blocks).decisions
    assert decisions[album, 0].mean() > 0.8
    assert not decisions[styles >= 3].any()


def test_the_propensity_of_a_held_out_song_is_that_of_a_refit_without_its_label(monkeypatch):
    monkeypatch.setattr(closeness, "PENALTY", 5)
    blocks, styles, _ = library(80)
    points, labelled, rows = blocks["first"] / 7, styles < 5, np.arange(80)
    song = rows == np.argmax(labelled)
    [score] = closeness.fit_propensity(points, labelled, rows, rows, song, points)[1]
    kernel = np.exp(-cdist(points, points)) + 1e5  # a free intercept
    targets = (labelled & ~song) / labelled.mean()
    [theirs] = KernelRidge(5, kernel="precomputed").fit(kernel, targets).predict(kernel[song])
    assert score == pytest.approx(theirs - targets.mean(), abs=1e-3)


def test_a_class_category_never_declines():
    blocks, styles, artists = library(300)
    truth = np.where(styles[:, None] < 3, styles[:, None] == np.arange(3), UNKNOWN).astype(np.int8)
    decisions = fit(blocks, Labels(GENRES, truth, ("genre",)), artists).predict(blocks).decisions
    assert (decisions.sum(axis=1) == 1).all()


@given(st.integers(0, 10**6), st.integers(1, 30), st.sampled_from([0.1, 0.6, 0.95]), st.sampled_from([0, 0.5]))
def test_any_answers_to_a_playlist_give_probabilities(seed, songs, unknown, gaps):
    rng = np.random.default_rng(seed)
    blocks, _, artists = library(songs, seed)
    for block in blocks.values():
        block[rng.random(songs) < gaps] = np.nan
    truth = np.where(rng.random((songs, 3)) < unknown, UNKNOWN, rng.integers(2, size=(songs, 3))).astype(np.int8)
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        _, scores, decisions = fit(blocks, Labels(GENRES, truth, positive_only=("genre",)), artists).predict(blocks)
    assert ((scores >= 0) & (scores <= 1)).all()
    assert not decisions[:, ~(truth == 1).any(axis=0)].any()
