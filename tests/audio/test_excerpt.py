import numpy as np
import pytest
import soxr

from earmark.audio.decode import decode
from earmark.audio.excerpt import RATE, Excerpt
from earmark.features.audio import mfcc


@pytest.fixture
def noise():
    return np.random.default_rng(0).normal(0, 0.1, (2, 48000)).astype(np.float32)


@pytest.mark.parametrize("coupling", [0, 3, -3])
def test_channels_are_each_resampled(noise, coupling):
    noise[1] += coupling * noise[0]
    expected = soxr.resample(noise.T, 48000, RATE).T
    np.testing.assert_allclose(Excerpt(noise, 48000).channels(RATE), expected, atol=1e-5)


def test_identical_channels_stay_identical(noise):
    left, right = Excerpt(noise[[0, 0]], 48000).channels(RATE)
    np.testing.assert_array_equal(left, right)


def test_mono_is_the_mean_unless_that_cancels(noise):
    np.testing.assert_allclose(Excerpt(noise, RATE).mono(RATE), noise.mean(axis=0))
    np.testing.assert_array_equal(Excerpt(np.stack([noise[0], -noise[0]]), RATE).mono(RATE), noise[0])


@pytest.mark.slow
def test_mfcc_of_real_songs_agrees_with_librosa(shared):
    for path in sorted((shared / "data" / "tags" / "audio").iterdir())[:3]:
        assert_agrees_with_librosa(decode(path))


@pytest.mark.slow  # librosa compiles for many seconds on first use
def test_mfcc_agrees_with_librosa(noise):
    assert_agrees_with_librosa(Excerpt(noise * np.linspace(0, 1, 48000) ** 4, 48000))


def assert_agrees_with_librosa(excerpt):
    import librosa

    signal = librosa.resample(excerpt.samples.mean(axis=0), orig_sr=excerpt.rate, target_sr=RATE)
    frames = librosa.feature.mfcc(y=signal, sr=RATE, n_mfcc=13, n_fft=512, hop_length=256, n_mels=40).T
    np.testing.assert_allclose(excerpt.mfcc(13, 80), frames[: len(excerpt.mfcc(13))], atol=0.02)
    mel = librosa.feature.melspectrogram(y=signal, sr=RATE, n_fft=512, hop_length=256, n_mels=40)
    frames = librosa.feature.mfcc(S=librosa.power_to_db(mel, top_db=60), n_mfcc=13).T
    np.testing.assert_allclose(excerpt.mfcc(13), frames[: len(excerpt.mfcc(13))], atol=0.02)
    expected = np.concatenate([frames.mean(axis=0), frames.var(axis=0)])
    np.testing.assert_allclose(mfcc.extract(excerpt, mfcc.Options()), expected, rtol=1e-3, atol=1e-2)
