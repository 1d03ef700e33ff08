import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.audio import separation
from earmark.audio.decode import decode
from earmark.audio.excerpt import RATE, Excerpt
from earmark.audio.separation import HOP, LENGTH, drum_mask, separate
from earmark.errors import Missing
from earmark.features.audio import drums as feature
from earmark.options import BaseOptions


def noise(samples):
    return np.random.default_rng(0).normal(0, 0.1, samples).astype(np.float32)


def beat(seconds):
    """A bass drum with a burst of noise, twice a second."""
    since = np.arange(round(seconds * RATE)) / RATE % 0.5
    return ((0.5 * np.sin(2 * np.pi * 60 * since) + noise(len(since))) * np.exp(-since / 0.05)).astype(np.float32)


def chord(seconds):
    time = np.arange(round(seconds * RATE)) / RATE
    return sum(0.1 * np.sin(2 * np.pi * hz * time) for hz in (110, 220, 277, 330, 660)).astype(np.float32)


def sdr(truth, estimate):
    return 10 * np.log10(np.sum(truth**2) / np.sum((truth - estimate) ** 2))


def shares(signal):
    return feature.extract(Excerpt(signal, RATE), BaseOptions())


@pytest.mark.parametrize("seconds", [4, 20])
def test_a_beat_is_taken_out_of_a_chord(seconds):
    drums, rest = separate(Excerpt(beat(seconds) + chord(seconds), RATE))
    assert sdr(beat(seconds), drums) > 6
    assert sdr(chord(seconds), rest) > 10


@given(st.integers(1, 30_000), st.sampled_from([8000, RATE, 48_000]), st.sampled_from([0, 1e-12, 1, 3e4]))
def test_stems_are_finite_and_sum_to_the_mono_excerpt(samples, rate, gain):
    excerpt = Excerpt(gain * noise((2, samples)), rate)
    drums, rest = separate(excerpt)
    assert drums.dtype == rest.dtype == np.float32
    assert np.isfinite(drums).all()
    np.testing.assert_allclose(drums + rest, excerpt.mono(RATE), rtol=0, atol=1e-6 * gain)
    assert ((drum_mask(excerpt) >= 0) & (drum_mask(excerpt) <= 1)).all()


@pytest.mark.slow
def test_resynthesis_agrees_with_librosa():
    import librosa

    excerpt = Excerpt(beat(2) + chord(2), RATE)
    masked = excerpt.stft(LENGTH, HOP) * drum_mask(excerpt)
    np.testing.assert_allclose(separate(excerpt)[0], librosa.istft(masked.T, length=2 * RATE), atol=1e-5)


def test_the_period_of_a_beat_is_found():
    rises = np.zeros((400, 3), dtype=np.float32)
    rises[5::37] = 1
    assert separation._period(rises) == 37


def test_the_share_grows_with_the_drums():
    means = [shares(gain * beat(6) + chord(6))[0] for gain in (0.1, 0.3, 1, 3)]
    assert (np.diff(means) > 0.02).all()
    assert shares(chord(6))[0] < 0.02
    assert shares(beat(6))[0] > 0.6


@pytest.mark.parametrize("gain", [1e-6, 1e3])
def test_the_share_does_not_depend_on_level(gain):
    signal = beat(4) + chord(4) + 0.01 * noise(4 * RATE)
    np.testing.assert_allclose(shares(gain * signal), shares(signal), atol=0.005)


def test_silent_stretches_do_not_count():
    signal, gap = beat(4) + chord(4), np.zeros(3 * RATE)
    # Sound that starts or stops dead is itself a click, so the comparison is with short gaps rather than none.
    short = gap[: RATE * 2 // 5]
    np.testing.assert_allclose(shares(np.r_[gap, signal, gap]), shares(np.r_[short, signal, short]), atol=0.04)


@pytest.mark.parametrize("seconds", [0.2, 2, 10])
def test_short_clips_have_a_share(seconds):
    assert ((values := shares(beat(seconds) + chord(seconds))) >= 0).all()
    assert values.shape == (len(feature.COLUMNS),)
    assert (values <= 1).all()


@pytest.mark.parametrize(("signal", "reason"), [(beat(0.01), "shorter"), (np.zeros(RATE), "silent")])
def test_nothing_to_measure_is_missing(signal, reason):
    with pytest.raises(Missing, match=reason):
        shares(signal)


@pytest.mark.slow
def test_real_drums_are_separated_and_measured(shared):
    folder = shared / "data" / "stems"
    with (folder / "baselines.csv").open() as file:
        songs = sorted(csv.DictReader(file), key=lambda song: song["name"])
    sdrs, found = [], []
    for song in songs:
        drums, rest = (decode(folder / f"{song['name']}_{stem}.ogg", (0, 60)).mono(RATE) for stem in ("drums", "rest"))
        sdrs.append(sdr(drums, separate(Excerpt(drums + rest, RATE))[0]))
        found.append(shares(drums + rest)[0])
    assert np.median(sdrs) >= 2
    assert all(ours > float(song["sdr_hpss"]) for ours, song in zip(sdrs, songs, strict=True))
    truth = [float(song["true_share_mean"]) for song in songs]
    assert np.corrcoef(found, truth)[0, 1] >= 0.9
    assert np.corrcoef(found[1::2], truth[1::2])[0, 1] >= 0.9  # the songs that the weights were not fitted on
