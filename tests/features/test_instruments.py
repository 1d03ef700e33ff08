import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal

from earmark.audio.decode import decode
from earmark.audio.encode import write_audio
from earmark.audio.excerpt import RATE, Excerpt
from earmark.errors import Missing, UserError
from earmark.features.audio import instruments
from earmark.features.audio.instruments import solo_descriptors as descriptors
from earmark.features.audio.instruments import solo_examples, solo_model
from earmark.features.audio.instruments.solo_model import INSTRUMENTS
from earmark.features.audio.instruments.solo_training import fit_svms, train

SHIPPED = instruments.Options()
BANDS_HZ = dict(zip((*INSTRUMENTS, "other"), (60, 8000, 500, 1300, 3300, 180), strict=True))


def band_of_noise(hz, seconds=3, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.2, round(seconds * RATE))
    return signal.sosfilt(signal.butter(2, [0.9 * hz, 1.1 * hz], "bandpass", fs=RATE, output="sos"), noise)


def probabilities(samples, options=SHIPPED):
    return instruments.extract(Excerpt(samples, RATE), options)


@pytest.fixture(scope="module")
def reference_power():
    time = np.arange(2048) / RATE
    frame = signal.sawtooth(2 * np.pi * 98 * time) + 0.3 * signal.chirp(time, 300, time[-1], 9000)
    return np.abs(np.fft.rfft(frame * signal.get_window("hann", 2048)))[None].astype(np.float32) ** 2


def test_octave_intensities_agree_with_essentia(reference_power):
    # Essentia 2.1-beta6's TriangularBands (power, linear, unit_max) on Yaafe's corners, times Yaafe's height of 2.
    expected = [2.9944, 11.1481, 12.4938, 11.4099, 10.7937, 10.1297, 9.7291, 10.8078, 10.2632]
    np.testing.assert_allclose(descriptors.octave_intensities(reference_power)[0], expected, atol=2e-4)


def test_line_spectral_frequencies_agree_with_the_spectrum_package(reference_power):
    # spectrum 0.10's LEVINSON and poly2lsf, on the frame's autocorrelation in the time domain.
    expected = [0.08041, 0.38897, 0.80175, 1.07084, 1.31545, 1.53249, 1.774, 2.01802, 2.38767, 2.78988]
    found = descriptors.line_spectral_frequencies(descriptors.autocorrelation(reference_power))
    np.testing.assert_allclose(found[0], expected, atol=2e-5)


@given(st.lists(st.integers(0, 1024), max_size=6))
def test_line_spectral_frequencies_are_the_roots_even_for_pure_tones(peaks):
    power = np.full((1, 1025), 1e-5, dtype=np.float32)
    power[0, peaks] = 1025
    correlation = np.fft.irfft(power[0].astype(float))[:11]
    predictor = np.r_[1, -linalg.solve_toeplitz(correlation[:-1], correlation[1:]), 0]
    parts = (np.polydiv(predictor + sign * predictor[::-1], [1, sign])[0] for sign in (1, -1))
    angles = np.sort(np.abs(np.angle(np.concatenate([np.roots(part) for part in parts]))))[::2]
    found = descriptors.line_spectral_frequencies(descriptors.autocorrelation(power))
    np.testing.assert_allclose(found[0], angles, atol=1e-4)


def test_stored_svms_agree_with_scikit_learn():
    from sklearn.svm import SVC

    vectors = np.random.default_rng(0).integers(-30, 30, (120, descriptors.DIMENSIONS), dtype=np.int8)
    known, unseen, present = vectors[:100], vectors[100:], vectors[:100, :5] > 5
    weights, biases = fit_svms(solo_model.kernel(known, known), present)
    found = solo_model.Model(0, 1, known, weights, biases).probabilities(unseen)
    for column in range(5):
        svm = SVC(gamma=1 / descriptors.DIMENSIONS, class_weight="balanced").fit(known / 16, present[:, column])
        np.testing.assert_allclose(found[:, column], 1 / (1 + np.exp(-svm.decision_function(unseen / 16))), atol=0.005)


@pytest.mark.parametrize(
    "samples",
    [
        band_of_noise(500, 1),
        band_of_noise(500, 2),
        band_of_noise(500, 10),
        np.ones(2 * RATE),
        np.eye(1, 2 * RATE, 5000)[0],
        3e4 * np.sin(np.arange(2 * RATE) * 0.01),
        1e-17 * band_of_noise(500),
    ],
    ids=["1 s", "2 s", "10 s", "constant", "click", "loud tone", "all but silent"],
)
def test_any_sound_has_probabilities(samples):
    found = probabilities(samples)
    assert found.shape == (len(instruments.COLUMNS),)
    assert found.dtype == np.float32
    assert ((found >= 0) & (found <= 1)).all()


def test_level_and_silent_stretches_do_not_count():
    samples = band_of_noise(500, 10)
    np.testing.assert_allclose(probabilities(1e-6 * samples), probabilities(samples), atol=0.002)
    np.testing.assert_allclose(probabilities(np.pad(samples, (0, 20 * RATE))), probabilities(samples), atol=0.08)


@pytest.mark.parametrize(("samples", "reason"), [(band_of_noise(500, 0.01), "shorter"), (np.zeros(2 * RATE), "silent")])
def test_nothing_to_hear_is_missing(samples, reason):
    with pytest.raises(Missing, match=reason):
        probabilities(samples)


def test_prediction_imports_no_heavy_library():
    code = "import sys, earmark.features.audio.instruments, earmark.features.audio.drums; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "librosa", "scipy.signal", "pandas"} & set(loaded)


@pytest.mark.parametrize("fault", ["absent", "empty", "text", "cut off", "other arrays", "other shapes", "pickle"])
def test_bad_parameters_are_named(tmp_path, fault):
    path, model = tmp_path / "mine.npz", solo_model.load(SHIPPED.parameters)
    contents = {"empty": b"", "text": b"piano", "cut off": SHIPPED.parameters.read_bytes()[:5000]}
    if fault in contents:
        path.write_bytes(contents[fault])
    elif fault == "other arrays":
        np.savez(path, x=np.zeros(3))
    elif fault != "absent":
        model._replace(biases=np.zeros(4) if fault == "other shapes" else np.array([None] * 5)).save(path)
    with pytest.raises(UserError, match=r"mine\.npz"):
        probabilities(band_of_noise(500), instruments.Options(parameters=path))


@pytest.fixture(scope="module")
def solos(tmp_path_factory):
    """A folder, and the rows of its table. Each instrument is a band of noise, from two sources."""
    folder, rows = tmp_path_factory.mktemp("solos"), []
    for name, hz in BANDS_HZ.items():
        for take in range(2):
            write_audio(folder / f"{name}{take}.wav", band_of_noise(hz, seed=take), RATE)
            rows.append(f"{name}{take}.wav,{name},{name}{take}")
    write_audio(folder / "hit.wav", band_of_noise(8000, 0.1), RATE)
    write_audio(folder / "silence.wav", np.zeros(RATE), RATE)
    (folder / "text.wav").write_text("not audio")
    return folder, rows


def write_table(folder, rows, header="path,instrument,source"):
    (folder / "solos.csv").write_text("\n".join([header, *rows]), encoding="utf-8-sig")
    return folder / "solos.csv"


def test_trained_parameters_are_used_and_repeatable(solos, tmp_path):
    table, out = write_table(*solos), tmp_path / "new" / "mine.npz"
    summary = json.loads(json.dumps(train(table, out, examples=200)))
    assert summary["balanced_accuracy"] > 0.9
    assert summary["seconds"] == dict.fromkeys(INSTRUMENTS, 6)
    assert summary["sources"] == dict.fromkeys(INSTRUMENTS, 2)
    options = instruments.Options(parameters=out)
    found = np.array([probabilities(band_of_noise(hz, seed=9), options) for hz in BANDS_HZ.values()])
    assert found[:5].argmax(axis=1).tolist() == [0, 1, 2, 3, 4]
    assert found[5].max() < 0.5
    together = sum(band / band.std() for band in (band_of_noise(60, seed=9), band_of_noise(3300, seed=9)))
    assert set(probabilities(together, options).argsort()[-2:]) == {0, 4}
    assert train(table, tmp_path / "again.npz", examples=200) == summary
    assert (tmp_path / "again.npz").read_bytes() == out.read_bytes()


def test_a_source_is_never_scored_by_svms_that_heard_it(solos, tmp_path):
    # The second source of each instrument sounds like the first of the next: only a leak could get it right.
    rows = [f"{name}0.wav,{name},a{name}" for name in INSTRUMENTS]
    rows += [f"{sound}1.wav,{name},b{name}" for name, sound in zip(INSTRUMENTS, np.roll(INSTRUMENTS, 1), strict=True)]
    assert train(write_table(solos[0], rows), tmp_path / "out.npz", examples=200)["balanced_accuracy"] < 0.1


@pytest.mark.parametrize("sources", ["none", "one for all", "one each"])
def test_without_two_sources_each_there_are_parameters_but_no_accuracy(solos, tmp_path, sources):
    rows = [f"{name}0.wav,{name.replace('_', ' ').title()}" for name in INSTRUMENTS] + ["hit.wav,drums"]
    cells = {"none": lambda row: "", "one for all": lambda row: ",me", "one each": lambda row: "," + row[-5:]}[sources]
    table = write_table(
        solos[0], [row + cells(row) for row in rows], "Path,Instrument" + ",Source" * (sources != "none")
    )
    summary = train(table, tmp_path / "out.npz", examples=100)
    assert summary["balanced_accuracy"] is None
    assert summary["seconds"]["drums"] == 4
    assert probabilities(band_of_noise(1300), instruments.Options(parameters=tmp_path / "out.npz")).argmax() == 3


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("piano0.wav,pianno,x", r"row 14: the instrument 'pianno' .* Did you mean 'piano'"),
        ("piano0.wav,,x", r"row 14: the instrument ''"),
        (",piano,x", "row 14: the path is empty"),
        ("gone.wav,piano,x", r"row 14: no such file: .*gone\.wav"),
        ("text.wav,piano,x", r"row 14: cannot use .*text\.wav"),
        ("silence.wav,piano,x", r"row 14: cannot use .*silence\.wav: silent"),
    ],
)
def test_a_bad_row_is_named_and_the_old_parameters_stay(solos, tmp_path, row, message):
    (out := tmp_path / "out.npz").write_bytes(b"old")
    with pytest.raises(UserError, match=r"solos\.csv, " + message):
        train(write_table(solos[0], [*solos[1], row]), out)
    assert out.read_bytes() == b"old"


def test_a_bad_table_is_named(solos, monkeypatch):
    folder, rows = solos
    with pytest.raises(UserError, match="no recording of piano, voice"):
        solo_examples.read_solos(write_table(folder, rows[:6]))
    with pytest.raises(UserError, match="no column 'instrument'"):
        solo_examples.read_solos(write_table(folder, rows, "path,kind,source"))
    monkeypatch.setattr(solo_examples, "MAX_ROWS", 11)
    with pytest.raises(UserError, match="limit of 11"):
        solo_examples.read_solos(write_table(folder, rows))


def test_a_large_table_is_sampled(solos, monkeypatch):
    table, opened = write_table(solos[0], solos[1] * 50), []
    monkeypatch.setattr(solo_examples, "FILES_PER_INSTRUMENT", 3)
    monkeypatch.setattr(solo_examples, "PIECES_PER_INSTRUMENT", 4)
    monkeypatch.setattr(solo_examples, "decode", lambda *arguments: opened.append(arguments) or decode(*arguments))
    pieces = solo_examples.read_pieces(table, solo_examples.read_solos(table), np.random.default_rng(0))
    assert (len(opened), len(pieces)) == (6 * 3, 6 * 4)


def test_the_shipped_parameters_credit_only_free_recordings():
    credits = SHIPPED.parameters.with_name("credits.md").read_text(encoding="utf-8")
    assert all(f"| {name} |" in credits for name in INSTRUMENTS)
    assert "-NC" not in credits
    assert "Philharmonia" not in credits


@pytest.mark.slow
def test_real_instruments_are_recognised_leaving_one_source_out(shared, tmp_path):
    assert train(shared / "data/solos/solos.csv", tmp_path / "out.npz")["balanced_accuracy"] >= 0.7


@pytest.mark.slow
def test_the_shipped_model_hears_drums_in_a_mixture(shared):
    folder, column = shared / "data/stems", INSTRUMENTS.index("drums")
    with (folder / "stems.csv").open() as file:
        songs = list(csv.DictReader(file))
    assert len(songs) == 14
    for song in songs:
        drums, rest = (decode(folder / song[stem], (0, 60)).mono(RATE) for stem in ("drums", "rest"))
        assert probabilities(drums + rest)[column] > probabilities(rest)[column], song["name"]
