import numpy as np
import pytest
from scipy import fft, signal

from earmark.audio.excerpt import RATE, Excerpt
from earmark.errors import Missing
from earmark.features.audio import labrosa_spectral, labrosa_stereo, labrosa_temporal


def noise(seconds, channels=2, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, (channels, round(seconds * RATE))).astype(np.float32)


def extract(feature, samples):
    if feature is labrosa_temporal:
        values, columns = feature.extract(Excerpt(samples, RATE)), feature.COLUMNS
    else:
        values, columns = feature.extract(Excerpt(samples, RATE), feature.Options()), feature.columns(feature.Options())
    assert values.dtype == np.float32
    assert len(values) == len(set(columns))
    return values


def beats(per_minute, seed, seconds=10):
    time = np.arange(seconds * RATE) / RATE
    return noise(seconds, 1, seed) * np.exp(-20 * (time % (60 / per_minute)))


@pytest.mark.slow  # librosa compiles for many seconds on first use
def test_features_agree_with_the_papers_steps_taken_with_librosa():
    import librosa

    samples = noise(30) * beats(100, 1, 30) + 0.1 * noise(30, seed=2)
    settings = {"n_fft": 550, "hop_length": 220, "n_mels": 40, "fmin": 50, "fmax": 10_000, "power": 1}
    mel = librosa.feature.melspectrogram(y=samples, sr=RATE, **settings)
    left, right = librosa.feature.mfcc(S=librosa.amplitude_to_db(mel, top_db=50), n_mfcc=20)
    for feature, frames in (labrosa_spectral, left + right), (labrosa_stereo, left - right):
        covariance = np.cov(frames, bias=True)
        expected = [*frames.mean(axis=1), *np.log(np.diag(covariance)), *covariance[np.triu_indices(20, 1)]]
        np.testing.assert_allclose(extract(feature, samples), expected, atol=0.01, rtol=1e-3)

    envelopes = np.stack([bands.sum(axis=0) for bands in np.split(mel.mean(axis=0), 4)])
    clips = [envelopes[:, start : start + 1000] for start in (0, 501, 1003, 1505, 2007)]
    modulations = np.abs(fft.rfft(clips * signal.get_window("hann", 1000)))[..., :101]
    expected = fft.dct(np.log(modulations + 0.05 * modulations[..., :1]), norm="ortho")[..., :50].mean(axis=0).ravel()
    np.testing.assert_allclose(extract(labrosa_temporal, samples), expected, atol=0.01)


def test_stereo_mean_is_the_level_difference_and_spectral_ignores_panning():
    centred = noise(2, 1)[[0, 0]]
    panned = centred * np.float32([[2], [0.5]])
    means = extract(labrosa_stereo, panned)[:20]
    np.testing.assert_allclose(means, [20 * np.log10(4) * np.sqrt(40)] + [0] * 19, atol=1e-3)
    np.testing.assert_allclose(extract(labrosa_spectral, panned), extract(labrosa_spectral, centred), atol=1e-2)


@pytest.mark.parametrize("feature", [labrosa_spectral, labrosa_stereo, labrosa_temporal])
def test_mono_equals_identical_or_opposed_channels(feature):
    mono = noise(2, 1)
    for pair in np.vstack([mono, mono]), np.vstack([mono, -mono]):
        np.testing.assert_allclose(extract(feature, pair), extract(feature, mono), atol=1e-4)


def test_close_tempos_have_close_envelope_cepstra():
    slow, close, fast = (extract(labrosa_temporal, beats(tempo, tempo)) for tempo in (100, 102, 140))
    assert np.linalg.norm(slow - close) < 0.6 * np.linalg.norm(slow - fast)


@pytest.mark.parametrize("feature", [labrosa_spectral, labrosa_stereo, labrosa_temporal])
@pytest.mark.parametrize("seconds", [0.01, 2, 10])
@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (1e-4, 1e-4), (0, 0)])
def test_finite_or_missing(feature, seconds, gains):
    samples = noise(seconds) * np.float32(gains)[:, None]
    if feature is labrosa_temporal and seconds < 1:
        with pytest.raises(Missing, match="shorter"):
            extract(feature, samples)
    else:
        assert np.isfinite(extract(feature, samples)).all()
