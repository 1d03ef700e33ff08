import csv

import numpy as np
import pytest
from scipy.io import wavfile
from scipy.stats import spearmanr

from earmark.audio.excerpt import Excerpt
from earmark.errors import Missing
from earmark.features.audio import psychoacoustic
from earmark.features.audio.psychoacoustic import COLUMNS, DESCRIPTORS, Options


def tones(partials, seconds=0.5, rate=44100):
    """Sines of (Hz, dB SPL), in pascals."""
    time = np.arange(round(seconds * rate)) / rate
    return sum(2e-5 * np.sqrt(2) * 10 ** (level / 20) * np.sin(2 * np.pi * hz * time) for hz, level in partials)


def noise(low_hz, high_hz, level, seconds=4, rate=44100):
    count = round(seconds * rate)
    hz = np.fft.rfftfreq(count, 1 / rate)
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(len(hz)))
    signal = np.fft.irfft(phases * ((low_hz <= hz) & (hz <= high_hz)), count)
    return signal * 2e-5 * 10 ** (level / 20) / signal.std()


def described(signal, rate=44100, **options):
    return dict(zip(COLUMNS, psychoacoustic.extract(Excerpt(signal, rate), Options(**options)), strict=True))


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 48000, 96000])
def test_one_kilohertz_at_40_db_is_one_sone(rate):
    values = described(tones([(1000, 40)], rate=rate), rate)
    assert values["loudness_mean"] == pytest.approx(1, rel=0.05)
    assert values["spectral_centroid_mean"] == pytest.approx(1000, rel=0.001)


@pytest.mark.parametrize("model", ["zwicker", "aures"])
def test_a_critical_band_at_one_kilohertz_and_60_db_is_one_acum(model):
    assert described(noise(920, 1080, 60))[f"sharpness_{model}_mean"] == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize("level", [50, 60, 70, 80])
def test_ten_decibels_double_the_loudness(level):
    assert described(tones([(1000, level)]))["loudness_mean"] == pytest.approx(2 ** ((level - 40) / 10), rel=0.08)


def test_the_full_scale_level_acts_as_a_gain():
    signal = tones([(300, 60), (330, 55), (600, 50)])
    assert described(signal, full_scale_db=114) == pytest.approx(described(10 * signal), rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("hz", [100, 250, 445, 1000, 4000])
def test_a_lone_sine_is_one_pitch_without_dissonance(hz):
    values = described(tones([(hz, 80)]))
    assert values["multiplicity_mean"] == 1
    assert values["complex_tonalness_mean"] == 0
    assert all(values[f"{name}_mean"] < 0.002 for name in DESCRIPTORS if "dissonance" in name)


def test_a_semitone_is_more_dissonant_than_a_fifth():
    semitone, fifth = (
        described(tones([(root * n, 60 - 20 * np.log10(n)) for root in (440, upper) for n in range(1, 7)]))
        for upper in (466.16, 659.26)
    )
    assert all(semitone[f"{name}_mean"] > 5 * fifth[f"{name}_mean"] for name in DESCRIPTORS if "dissonance" in name)


@pytest.mark.parametrize("seconds", [0.0001, 0.01, 2, 10])
@pytest.mark.parametrize("level", [-30, 20, 90, 180])
def test_any_length_and_level_is_finite(seconds, level):
    signal = (noise(20, 20000, level, seconds=10) + tones([(220, level), (440, level)], 10))[: round(seconds * 44100)]
    values = described(signal)
    assert np.isfinite(list(values.values())).all()
    assert values["loudness_mean"] > 0


def test_silence_is_missing():
    with pytest.raises(Missing, match="silent"):
        described(np.zeros(44100))


def test_silent_stretches_are_left_out():
    sound, hop = noise(100, 8000, 70)[: 20 * 4096], 4096 / 44100
    with_gap = np.concatenate([np.zeros(psychoacoustic.FRAMES_AT_ONCE * 4096), sound, np.zeros(4096)])
    assert described(with_gap, hop_seconds=hop) == pytest.approx(described(sound, hop_seconds=hop), rel=1e-3)


def test_a_click_between_frames_of_silence_is_finite():
    signal = np.zeros(44100)
    signal[[2048, 20000]] = 1
    assert np.isfinite(list(described(signal).values())).all()


@pytest.fixture(scope="module")
def agreement(shared):
    """The median relative error and the rank correlation of a descriptor with a column of a reference table."""
    folder = shared / "reference/psycho"
    with pytest.warns(wavfile.WavFileWarning):
        ours = {path.stem: described(wavfile.read(path)[1]) for path in folder.glob("signals/*.wav")}

    def measure(descriptor, file, column):
        rows = table(folder / file)
        found, expected = np.array([(ours[row["signal"]][f"{descriptor}_mean"], float(row[column])) for row in rows]).T
        error = np.abs(found[expected > 0] / expected[expected > 0] - 1)
        return np.median(error), spearmanr(found, expected).statistic

    return measure


@pytest.mark.parametrize("name", ["loudness", "sharpness_aures", "sharpness_zwicker", "timbral_width", "volume"])
def test_loudness_descriptors_agree_with_psysound(agreement, name):
    error, correlation = agreement(name, "psysound3_loudnessMG.csv", name.replace("loudness", "loudness_sone"))
    assert error < 0.05
    assert correlation > 0.99


@pytest.mark.parametrize("model", ["hk", "sethares"])
def test_tonal_dissonance_ranks_sounds_as_psysound_does(agreement, model):
    assert agreement(f"tonal_dissonance_{model}", "psysound3_loudnessMG.csv", f"tonal_diss_{model}")[1] > 0.9


@pytest.mark.parametrize("name", ["pure_tonalness", "complex_tonalness", "multiplicity"])
def test_pitch_descriptors_from_audio_agree_with_those_from_the_true_partials(agreement, name):
    column = name.replace("multiplicity", "multiplicity_from_saliences")
    error, correlation = agreement(name, "psysound3_parncutt_on_terhardt.csv", column)
    assert error < 0.1
    assert correlation > 0.9
