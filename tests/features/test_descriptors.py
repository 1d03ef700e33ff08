import numpy as np
import pytest

from earmark.audio.excerpt import RATE, Excerpt
from earmark.errors import Missing
from earmark.features.audio import contrast, dynamics, modulation, rhythm, tonality

FEATURES = [contrast, dynamics, modulation, rhythm, tonality]
TIME = np.arange(10 * RATE) / RATE
NOISE = 0.1 * np.random.default_rng(0).normal(size=len(TIME))


def describe(feature, signal):
    return dict(zip(feature.COLUMNS, feature.extract(Excerpt(signal, RATE)), strict=True))


def chords(*progression, shift=0):
    time = TIME[:RATE]
    hz = 440 * 2 ** ((np.array(progression) + shift - 69) / 12)
    return 0.1 * np.sin(2 * np.pi * hz[..., None] * time).sum(axis=1).ravel()


@pytest.mark.parametrize("feature", FEATURES)
def test_every_column_is_named_and_finite(feature):
    for signal in (NOISE[:RATE], np.zeros(2 * RATE), np.ones(RATE), np.eye(1, RATE, 5000)[0]):
        values = describe(feature, signal)
        assert len(values) == len(feature.COLUMNS)
        assert np.isfinite(list(values.values())).all()
    with pytest.raises(Missing, match="shorter than 1 s"):
        describe(feature, NOISE[: RATE // 2])


@pytest.mark.parametrize("bpm", [84, 120, 150])
def test_tempo_of_a_click_track(bpm):
    values = describe(rhythm, NOISE * (0.01 + np.exp(-40 * (TIME % (60 / bpm)))))
    assert 2 ** values["log2_bpm"] == pytest.approx(bpm, rel=0.02)
    assert values["onset_per_second_all"] == pytest.approx(bpm / 60, rel=0.15)
    assert values["onset_clarity_all"] > 0.7 > 0.2 > describe(rhythm, NOISE)["onset_clarity_all"]


@pytest.mark.parametrize("shift", [0, 5, -2.3])
def test_mode_and_chords_in_any_key_and_tuning(shift):
    major = describe(tonality, chords((60, 64, 67), (65, 69, 72), (67, 71, 74), (60, 64, 67), shift=shift))
    minor = describe(tonality, chords((60, 63, 67), (65, 68, 72), (67, 70, 74), (60, 63, 67), shift=shift))
    assert major["mode"] > 0 > minor["mode"]
    assert min(major["major_share"], minor["minor_share"]) > 0.8
    assert major["degree4_mean"] > 0.2 > major["degree3_mean"]
    assert major["detuning"] == pytest.approx(abs(shift - round(shift)), abs=0.03)


def test_tones_have_more_contrast_and_steadiness_than_noise():
    tones, noise = (
        describe(contrast, chords((81, 85, 88), (81, 85, 88)) + NOISE[: 2 * RATE] / 100),
        describe(contrast, NOISE),
    )
    assert tones["contrast_800hz_mean"] > noise["contrast_800hz_mean"] + 20
    assert tones["steadiness6_800hz_mean"] > 0.5 > abs(noise["steadiness6_800hz_mean"]) + 0.4


def test_level_crest_and_range():
    sine = np.sin(2 * np.pi * 440 * TIME)
    steady, stepped = describe(dynamics, sine), describe(dynamics, sine * np.where(TIME < 3, 0.1, 1))
    assert (steady["rms_db"], steady["crest_db"]) == pytest.approx((-3.01, 3.01), abs=0.02)
    assert stepped["percentile5_all"] == pytest.approx(-20, abs=0.1)


@pytest.mark.parametrize("hz", modulation.RATES_HZ[[2, 6]])
def test_tremolo_shows_at_its_rate(hz):
    values = describe(modulation, NOISE * (1 + 0.8 * np.sin(2 * np.pi * hz * TIME)))
    assert max(values, key=values.get).endswith(f"rate{hz:.2f}hz_scale0")
