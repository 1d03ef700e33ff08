import csv
import json

import numpy as np
import pytest

from earmark.features.audio.psychoacoustic import dissonance, pitch, spectrum


def row(values):
    return np.array([values], np.float32)


def dissonances(hz, amplitudes):
    order = np.argsort(hz)
    return dissonance.dissonances(row(hz)[:, order], row(amplitudes)[:, order])[0]


def partials(hz_and_levels):
    hz, levels = np.transpose(hz_and_levels)
    return spectrum.Partials(row(hz), row(10 ** (levels / 10)))


@pytest.fixture(scope="module")
def chords(shared):
    return json.loads((shared / "reference/psycho/chord_models.json").read_text())


@pytest.fixture(scope="module")
def patterns(shared):
    return json.loads((shared / "reference/psycho/terhardt_pitch_patterns.json").read_text())["cases"]


def test_peaks_recover_the_frequency_and_level_of_tones():
    time = np.arange(spectrum.FRAME) / spectrum.RATE
    signal = np.sqrt(2) * (np.sin(2 * np.pi * 333.3 * time) + 0.1 * np.sin(2 * np.pi * 2500 * time))
    intensities = spectrum.intensities(row(signal), full_scale_db=70)
    pooled, tonal = spectrum.peaks(intensities)
    assert tonal.hz[0] == pytest.approx([333.3, 2500], abs=0.2)
    assert 10 * np.log10(tonal.intensities[0]) == pytest.approx([70, 50], abs=0.05)
    assert pooled.intensities.sum() == pytest.approx(1.01e7, rel=1e-3)
    assert spectrum.components(intensities).shape == (1, 108)


def test_the_sethares_curve_has_its_minima_at_simple_ratios():
    ratios, harmonics = np.arange(1.1, 2.1, 0.002), np.arange(1, 7)
    curve = np.array(
        [dissonances(np.outer([500, 500 * r], harmonics).ravel(), np.tile(0.88**harmonics, 2))[1] for r in ratios]
    )
    minima = ratios[1:-1][(curve[1:-1] < curve[:-2]) & (curve[1:-1] < curve[2:])]
    assert all(np.abs(minima - simple).min() < 0.003 for simple in (6 / 5, 5 / 4, 4 / 3, 3 / 2, 5 / 3, 2))
    assert len(minima) <= 8


def test_hutchinson_knopoff_matches_published_chords(chords):
    for chord in chords["hutchinson_knopoff"]:
        harmonics = np.arange(1, chord["harmonics"] + 1)
        hz = np.outer(440 * 2 ** ((np.array(chord["midi"]) - 69) / 12), harmonics).ravel()
        amplitudes = np.tile(1 / harmonics, len(chord["midi"]))
        assert dissonances(hz, amplitudes)[0] == pytest.approx(chord["value"], rel=0.02)


def test_sethares_matches_published_chords(chords):
    unit = dissonances([440, 460], [1, 1])[1]
    for chord in chords["sethares_ratio_to_440_460_unit_pair"]:
        assert dissonances(chord["hz"], chord["amp"])[1] / unit == pytest.approx(chord["value"], rel=0.005)


def test_a_missing_fundamental_is_the_strongest_virtual_pitch():
    hz, _, virtual = pitch.pattern(partials([(600, 60), (800, 60), (1000, 60)]))
    assert hz[virtual == 1][0] == pytest.approx(200)


def test_spectral_pitch_weights_match_terhardt(patterns):
    for case in patterns.values():
        expected = dict(map(tuple, case["spectral_pitch_weights"]))
        found = pitch.spectral_weights(partials(case["input_hz_dbspl"]))[0]
        assert found == pytest.approx([expected.get(hz, 0) for hz, _ in case["input_hz_dbspl"]], abs=0.002)


def test_pitch_patterns_match_terhardt(patterns):
    for case in patterns.values():
        hz, weights, virtual = (values[0] for values in pitch.pattern(partials(case["input_hz_dbspl"])))
        for rank, (expected_hz, weight, kind) in enumerate(case["combined_pattern"][:10]):
            assert hz[rank] == pytest.approx(expected_hz, rel=0.01)
            assert weights[rank] == pytest.approx(weight, abs=0.005)
            assert virtual[rank] == (kind == "virtual")


def test_tonalness_and_multiplicity_match_parncutt(shared, patterns):
    text = (shared / "reference/psycho/psysound3_parncutt_on_terhardt.csv").read_text()
    for line in csv.DictReader(text.splitlines()):
        expected = [
            float(line[name]) for name in ("pure_tonalness", "complex_tonalness", "multiplicity_from_saliences")
        ]
        found = pitch.describe(partials(patterns[line["signal"]]["input_hz_dbspl"]))[0]
        assert found == pytest.approx(expected, rel=0.02)
