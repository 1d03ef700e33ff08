"""Windows from across the song."""

import shutil

import numpy as np
import pytest
import soundfile
from signals import FORMATS, RATE, drop_xing_frame, encode, music, retag, rms

from earmark.audio import blocks
from earmark.audio.decode import audio_key, decode
from earmark.audio.excerpt import Excerpt
from earmark.errors import Missing
from earmark.features.audio import recording, rhythm
from earmark.pipeline.duplicates import near_copies

SECONDS = 100
CENTRES = [10, 30, 50, 70, 90]


def clock(seconds=SECONDS, rate=RATE, start=0):
    """A tone whose frequency tells the time, with bursts of noise in the first fifth to make a bit rate vary."""
    time = start + np.arange(seconds * rate) / rate
    noise = np.random.default_rng(0).normal(0, 0.05, len(time)) * (time < 20)
    return (0.3 * np.sin(2 * np.pi * (200 * time + 10 * time**2)) + noise)[None]


def times_heard(excerpt):
    """The time in the song at the middle of each window."""
    windows = np.array_split(excerpt.mono(excerpt.rate), len(excerpt.join_seconds) + 1)
    middles = [window[len(window) // 2 - excerpt.rate // 8 :][: excerpt.rate // 4] for window in windows]
    hz = [np.abs(np.fft.rfft(middle * np.hanning(len(middle)), excerpt.rate)).argmax() for middle in middles]
    return (np.array(hz) - 200) / 20


@pytest.fixture(scope="module", params=[*FORMATS, "variable mp3", "variable mp3 without Xing"])
def song(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("songs")
    if request.param in FORMATS:
        return encode(folder, request.param, clock())
    path = folder / "song.mp3"
    soundfile.write(path, clock(rate=16000)[0], 16000, bitrate_mode="VARIABLE", compression_level=0.5)
    return drop_xing_frame(path) if "without" in request.param else path


def test_windows_lie_evenly_across_the_true_length(song):
    excerpt = decode(song, "spread")
    assert excerpt.seconds == pytest.approx(29.92, abs=0.001)
    assert times_heard(excerpt) == pytest.approx(CENTRES, abs=0.2)
    assert min(abs(excerpt.start_seconds + 3.1 - centre) for centre in CENTRES) < 0.2


def test_key_and_samples_survive_tagging(song, tmp_path):
    tagged = shutil.copy(song, tmp_path)
    retag(tagged)
    assert audio_key(tagged, "spread") == audio_key(song, "spread") != audio_key(song)
    np.testing.assert_array_equal(decode(tagged, "spread").samples, decode(song, "spread").samples)


def test_little_more_than_the_windows_is_decoded(song, monkeypatch):
    frames, decode_packet = [], blocks.decode_packet

    def counting(codec, packet):
        frames.extend(decoded := decode_packet(codec, packet))
        return decoded

    monkeypatch.setattr(blocks, "decode_packet", counting)
    decode(song, "spread")
    assert 30 < sum(frame.samples / frame.rate for frame in frames) < 45


def test_a_cut_off_song_is_spread_over_what_is_left(song, tmp_path):
    if song.suffix == ".m4a":
        pytest.skip("its index comes last")
    cut = tmp_path / song.name
    cut.write_bytes(song.read_bytes()[: song.stat().st_size * 4 // 5])
    left = decode(cut, (SECONDS, SECONDS + 1)).start_seconds + 1
    assert times_heard(decode(cut, "spread")) == pytest.approx(np.array(CENTRES) * left / SECONDS, abs=0.5)


def test_key_follows_each_window_and_nothing_else(tmp_path):
    def key(second):
        samples = clock()
        samples[0, second * RATE] += 0.1
        return audio_key(encode(tmp_path, "wav", samples), "spread")

    assert key(20) == key(99)
    assert len({key(second) for second in [20, *CENTRES]}) == 6


@pytest.mark.parametrize("seconds", [2, 30, 34])
def test_a_short_song_is_taken_as_by_default(tmp_path, seconds):
    path = encode(tmp_path, "mp3", music(seconds))
    np.testing.assert_array_equal(decode(path, "spread").samples, decode(path).samples)
    assert audio_key(path, "spread") == audio_key(path)


@pytest.mark.parametrize("kind", ["flac", "mp3", "opus"])
def test_silent_windows_are_replaced(tmp_path, kind):
    samples = clock()
    samples[:, : 15 * RATE] = samples[:, 62 * RATE : 80 * RATE] = 0
    excerpt = decode(encode(tmp_path, kind, samples), "spread")
    assert len(excerpt.join_seconds) == 4
    assert all(rms(window) > 0.13 for window in np.array_split(excerpt.samples[0], 5))


def test_a_song_that_is_nearly_all_silence_gives_its_music(tmp_path):
    samples = clock()
    samples[:, : 92 * RATE] = 0
    excerpt = decode(encode(tmp_path, "flac", samples), "spread")
    assert (excerpt.start_seconds, excerpt.seconds) == pytest.approx((92, 8), abs=0.2)
    with pytest.raises(Missing, match=r"^silent$"):
        decode(encode(tmp_path, "flac", 0 * samples), "spread")


def test_windows_reach_every_link_of_a_chain(tmp_path):
    first = encode(tmp_path, "vorbis", clock(40)).read_bytes()
    second = encode(tmp_path, "opus", clock(60, 16000, start=40).repeat(2, axis=0), 16000).read_bytes()
    (tmp_path / "chain.ogg").write_bytes(first + second)
    assert times_heard(decode(tmp_path / "chain.ogg", "spread")) == pytest.approx(CENTRES, abs=0.2)


def test_copies_in_other_formats_are_found(tmp_path):
    random = np.random.default_rng(0)
    noise = np.convolve(random.normal(0, 0.05, SECONDS * RATE), np.ones(3), "same")[None]
    songs = [noise * np.repeat(random.uniform(0.1, 1, 4 * SECONDS), RATE // 4) for _ in range(2)]
    paths = [encode(tmp_path, kind, songs[0]) for kind in ("flac", "aac", "vorbis")]
    paths.append(encode(tmp_path, "flac", songs[1], name="other"))
    recordings = np.array([recording.extract(decode(path, "spread"), None) for path in paths])
    assert set(near_copies(recordings).ravel()) == {0, 1, 2}


def test_joins_are_not_onsets(tmp_path):
    levels = np.repeat([0.01, 0.3, 0.003, 0.1, 0.3], 20 * RATE)
    hz = np.repeat([200, 1500, 400, 3000, 800], 20 * RATE)
    samples = levels * np.sin(2 * np.pi * hz * np.arange(len(hz)) / RATE)
    excerpt = decode(encode(tmp_path, "wav", samples[None]), "spread")
    assert dict(zip(rhythm.COLUMNS, rhythm.extract(excerpt), strict=True))["onset_per_second_all"] < 0.04


@pytest.mark.parametrize("bpm", [83, 107, 140])
def test_joins_keep_the_beat(tmp_path, bpm):
    time = np.arange(SECONDS * RATE) / RATE
    samples = np.random.default_rng(0).normal(0, 0.2, len(time)) * (0.01 + np.exp(-30 * (time % (60 / bpm))))
    spread = rhythm.extract(decode(encode(tmp_path, "wav", samples[None]), "spread"))
    whole = rhythm.extract(Excerpt(samples[: 30 * RATE], RATE))
    columns = [rhythm.COLUMNS.index(name) for name in ("log2_bpm", "repeat_at_1_beats", "repeat_at_4_beats")]
    np.testing.assert_allclose(spread[columns], whole[columns], atol=0.05)
