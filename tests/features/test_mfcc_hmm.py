from collections.abc import Sequence

import numpy as np
import pytest

from earmark.audio.decode import decode
from earmark.audio.excerpt import RATE, Excerpt
from earmark.errors import Missing
from earmark.features.audio import mfcc_hmm
from earmark.features.audio.mfcc_hmm import FitOptions, Fitted, hmm


def random_model(states=5, dimensions=4, seed=0):
    random = np.random.default_rng(seed)
    roots = random.normal(0, 0.4, (states, dimensions, dimensions))
    return hmm.Parameters(
        random.dirichlet(np.ones(states)),
        (random.dirichlet(np.ones(states), states) + np.eye(states)) / 2,
        random.normal(size=(states, dimensions)),
        roots @ roots.swapaxes(1, 2) + 0.2 * np.eye(dimensions),
    )


@pytest.fixture(scope="module")
def sequences():
    model = random_model().to_hmmlearn()
    lengths = [40, 1, 90, 2, 90, 63, 150, 17]
    return [model.sample(length, random_state=seed)[0].astype(np.float32) for seed, length in enumerate(lengths)]


def joined(sequences):
    return np.vstack(sequences, dtype=float), [len(sequence) for sequence in sequences]


def assert_step_agrees_with_hmmlearn(parameters, sequences, tolerance):
    stepped, log_likelihood = hmm.em_step(parameters, hmm.terms_by_time(sequences))
    oracle = parameters.to_hmmlearn(n_iter=1)
    assert log_likelihood == pytest.approx(oracle.score(*joined(sequences)), rel=1e-5)
    oracle.fit(*joined(sequences))
    expected = oracle.startprob_, oracle.transmat_, oracle.means_, oracle.covars_
    for ours, theirs in zip(stepped, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tolerance)


def test_likelihood_and_em_step_agree_with_hmmlearn(sequences):
    assert_step_agrees_with_hmmlearn(random_model(seed=1), sequences, 1e-4)


def test_viterbi_paths_agree_with_hmmlearn(sequences):
    parameters = random_model(seed=1)
    paths = hmm.viterbi(parameters, sequences)
    np.testing.assert_array_equal(np.concatenate(paths), parameters.to_hmmlearn().predict(*joined(sequences)))


def test_em_ascends_with_silence_among_the_songs(sequences):
    parameters, terms = random_model(seed=1), hmm.terms_by_time([*sequences, np.full((80, 4), -3)])
    likelihoods = []
    for _ in range(12):
        parameters, log_likelihood = hmm.em_step(parameters, terms)
        likelihoods.append(log_likelihood)
    assert np.diff(likelihoods).min() > -0.01
    assert np.linalg.eigvalsh(parameters.covariances).min() == pytest.approx(hmm.VARIANCE_FLOOR)


def test_fitted_model_is_hmmlearns_and_its_paths_give_the_histograms(sequences):
    songs = [sequence * 30 - 500 for sequence in sequences]
    step = Fitted(FitOptions(states=5), 0).fit(songs)
    expected = [np.bincount(step.model.predict(song), minlength=5) / len(song) for song in songs]
    np.testing.assert_allclose(step.transform(songs), expected, atol=1e-6)
    true_likelihood = random_model().to_hmmlearn().score(*joined(sequences))
    assert step.model.score(*joined(songs)) + np.vstack(songs).size * np.log(30) > true_likelihood - 50


def test_histograms_survive_saving_and_do_not_depend_on_the_batch(sequences):
    step = Fitted(FitOptions(states=6, steps=3), 0).fit(sequences)
    restored = Fitted(FitOptions(states=6), 1).restore(step.arrays())
    one_by_one = np.vstack([restored.transform([sequence]) for sequence in sequences])
    np.testing.assert_array_equal(step.transform(sequences * 9), np.tile(one_by_one, (9, 1)))
    assert step.transform([]).shape == (0, len(step.get_feature_names_out()))


@pytest.mark.parametrize("trouble", ["silence", "all constant", "last frame an outlier", "single frames"])
def test_fit_survives(sequences, trouble):
    songs = {
        "silence": [*sequences, np.tile(np.float32([-600, 0, 0, 0]), (200, 1))],
        "all constant": [np.full((30, 4), 7, dtype=np.float32)] * 3,
        "last frame an outlier": [*sequences, np.vstack([sequences[0], np.float32([[1e4, -1e4, 1e4, 0]])])],
        "single frames": list(sequences[0][:, None]),
    }[trouble]
    step = Fitted(FitOptions(states=32, steps=5), 0).fit(songs)
    unseen = [sequences[0] * 1000]
    np.testing.assert_allclose(step.transform(songs + unseen).sum(axis=1), 1, rtol=1e-5)
    assert np.isfinite(step.model.score(songs[-1]))


def test_too_little_audio_is_missing(sequences):
    for songs in [], sequences[1:2]:
        with pytest.raises(Missing, match="too little"):
            Fitted(FitOptions(), 0).fit(songs)


def test_large_corpus_is_fitted_on_a_bounded_seeded_sample(sequences):
    class Corpus(Sequence):
        def __init__(self):
            self.read = []

        def __len__(self):
            return 100_000

        def __getitem__(self, index):
            self.read.append(index)
            return sequences[index % len(sequences)]

    corpora = Corpus(), Corpus(), Corpus()
    options = FitOptions(states=3, steps=1, max_songs=20)
    steps = [Fitted(options, seed).fit(corpus) for seed, corpus in zip((0, 0, 1), corpora, strict=True)]
    assert len(corpora[0].read) == 20
    assert sorted(set(corpora[0].read)) == corpora[1].read != corpora[2].read
    np.testing.assert_array_equal(steps[0].parameters.means, steps[1].parameters.means)


@pytest.mark.parametrize(("seconds", "count"), [(0.01, 1), (0.125, 1), (2, 16), (10.1, 80)])
def test_frames_are_means_of_mfccs_over_an_eighth_of_a_second(seconds, count):
    excerpt = Excerpt(np.random.default_rng(0).normal(0, 0.1, round(seconds * 44100)), 44100)
    mfccs = excerpt.mfcc(13)
    eighths = (np.arange(len(mfccs)) * 256 * 8) // RATE
    expected = [mfccs[eighths == eighth].mean(axis=0) for eighth in range(count)]
    np.testing.assert_allclose(mfcc_hmm.extract(excerpt, mfcc_hmm.Options()), expected, atol=1e-3)


@pytest.mark.slow
def test_real_songs_agree_with_hmmlearn(shared, monkeypatch):
    paths = sorted((shared / "data" / "tags" / "audio").iterdir())[:30]
    frames = [mfcc_hmm.extract(decode(path), mfcc_hmm.Options()) for path in paths]
    songs = [(song - np.vstack(frames).mean(axis=0)) / np.vstack(frames).std(axis=0) for song in frames]
    parameters = hmm.fit(songs, 16, steps=3, seed=0)
    monkeypatch.setattr(hmm, "VARIANCE_FLOOR", 0)  # hmmlearn has none
    assert_step_agrees_with_hmmlearn(parameters, songs, 1e-3)
    ours = np.concatenate(hmm.viterbi(parameters, songs))
    np.testing.assert_array_equal(ours, parameters.to_hmmlearn().predict(*joined(songs)))
