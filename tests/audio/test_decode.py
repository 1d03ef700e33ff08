import csv
import os
import shutil
import wave

import av
import numpy as np
import pytest
import soundfile
from signals import FORMATS, RATE, decode_in_full, drop_xing_frame, encode, music, retag, rms

from earmark.audio import interval
from earmark.audio.decode import audio_key, decode
from earmark.audio.encode import write_audio
from earmark.errors import Missing


@pytest.fixture(scope="module", params=FORMATS)
def song(request, tmp_path_factory):
    rate = 22050 if request.param == "vorbis" else RATE
    return encode(tmp_path_factory.mktemp("songs"), request.param, music(14, rate), rate)


@pytest.mark.parametrize("span", [(0, 2), (1.5, 3), (9, 11), (9.25, 14), (30, 33), (30, 60)])
def test_excerpt_equals_the_same_part_of_a_full_decode(song, span):
    whole, rate = decode_in_full(song)
    end = min(whole.shape[1], round(span[1] * rate))
    start = max(0, end - round((span[1] - span[0]) * rate))
    excerpt = decode(song, span)
    assert excerpt.rate == rate
    assert excerpt.start_seconds == pytest.approx(start / rate, abs=1 / rate)
    assert abs(excerpt.samples.shape[1] - (end - start)) <= 1
    np.testing.assert_array_equal(excerpt.samples[:, : end - start - 1], whole[:, start : end - 1])


def test_key_survives_tagging_and_moving(song, tmp_path):
    moved = shutil.copy(song, tmp_path / f"other{song.suffix.upper()}")
    retag(moved)
    for span in (2, 4), (30, 60):
        assert audio_key(moved, span) == audio_key(song, span)
        np.testing.assert_array_equal(decode(moved, span).samples, decode(song, span).samples)


def test_key_follows_what_the_excerpt_depends_on(tmp_path):
    def key(samples, rate=RATE, span=(2, 4)):
        return audio_key(write_audio(tmp_path / "a.wav", samples, rate), span)

    samples = music(10)
    inside, after = samples.copy(), samples.copy()
    inside[0, 4 * RATE - 1] += 0.1
    after[:, 7 * RATE :] = 0
    assert key(after) == key(samples)
    assert len({key(samples), key(inside), key(samples, RATE + 1), key(samples, span=(1, 4))}) == 4


def test_only_the_excerpt_of_a_three_hour_file_is_decoded(tmp_path, monkeypatch):
    path = tmp_path / "long.wav"
    soundfile.write(path, music(70, channels=1)[0], RATE, "PCM_16")
    size = 3 * 3600 * RATE * 2
    with path.open("r+b") as file:
        file.seek(40)
        file.write(size.to_bytes(4, "little"))
        file.truncate(44 + size)
    decoded, decode_packet = [], interval.decode_packet
    monkeypatch.setattr(
        interval, "decode_packet", lambda codec, packet: decoded.append(packet) or decode_packet(codec, packet)
    )
    assert decode(path).seconds == 30
    assert sum(packet.size for packet in decoded if packet is not None) / 2 / RATE < 37


def test_variable_rate_mp3_without_its_xing_frame_gives_the_true_span(tmp_path):
    samples = music(70, 16000, channels=1)
    samples[:, : 20 * 16000] = 0
    path = tmp_path / "vbr.mp3"
    soundfile.write(path, samples[0], 16000, bitrate_mode="VARIABLE", compression_level=0.5)
    drop_xing_frame(path)
    with av.open(str(path)) as container:
        assert abs(container.duration / av.time_base - 70) > 10
    np.testing.assert_array_equal(decode(path).samples, decode_in_full(path)[0][:, 30 * 16000 : 60 * 16000])


@pytest.mark.parametrize(("seconds", "start", "length"), [(0.01, 0, 0.01), (2, 0, 2), (10, 0, 10), (45, 15, 30)])
def test_excerpt_is_moved_or_shortened(tmp_path, seconds, start, length):
    excerpt = decode(write_audio(tmp_path / "a.wav", music(seconds), RATE))
    assert (excerpt.start_seconds, excerpt.seconds) == (start, length)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"])
@pytest.mark.parametrize("rate", [4000, 192000])
def test_every_depth_and_rate_reads_as_libsndfile_reads_it(tmp_path, subtype, rate):
    soundfile.write(tmp_path / "a.wav", music(0.3, rate).T, rate, subtype)
    excerpt = decode(tmp_path / "a.wav")
    assert excerpt.rate == rate
    np.testing.assert_allclose(excerpt.samples.T, soundfile.read(tmp_path / "a.wav")[0], atol=1e-7)


@pytest.mark.parametrize(("name", "count"), [("a.wav", 3), ("a.flac", 6), ("a.flac", 8), ("a.wav", 11)])
def test_no_channel_is_dropped_and_no_pair_cancels(tmp_path, name, count):
    tone = music(0.2, channels=1)[0]
    for channel in range(count):
        for gain in 0, -1, -np.sqrt(2), -np.sqrt(0.5):
            samples = np.zeros((len(tone), count))
            samples[:, channel], samples[:, channel - 2] = tone / 2, gain * tone / 2
            soundfile.write(tmp_path / name, samples, RATE)
            excerpt = decode(tmp_path / name)
            assert len(excerpt.samples) == 2
            assert rms(excerpt.mono(RATE)) > 0.2 * rms(tone / 2)


def test_surround_channels_keep_their_side(tmp_path):
    samples = np.zeros((6, RATE))
    samples[4] = music(1)[0]
    left, right = decode(write_audio(tmp_path / "a.flac", samples, RATE)).samples
    np.testing.assert_allclose(left, samples[4] * np.sqrt(0.5), atol=1e-4)
    assert not right.any()


@pytest.mark.parametrize("suffix", [".wav", ".mp3", ".m4a", ".opus"])
def test_silent_excerpt_gives_way_to_the_music_before_it(tmp_path, suffix):
    samples = music(10)
    samples[:, 4 * RATE : 8 * RATE] = 0
    excerpt = decode(write_audio(tmp_path / f"a{suffix}", samples, RATE), (4, 8))
    assert excerpt.start_seconds < 0.5
    assert excerpt.seconds == 4
    assert rms(excerpt.samples) > 0.15


def test_short_music_before_a_long_silence_is_taken_alone(tmp_path):
    samples = music(70)
    samples[:, : 2 * RATE] = samples[:, 12 * RATE :] = 0
    excerpt = decode(write_audio(tmp_path / "a.wav", samples, RATE))
    assert (excerpt.start_seconds, excerpt.seconds) == (2, 10)


@pytest.mark.parametrize(("suffix", "level"), [(".wav", 0), (".wav", 0.01), (".mp3", 0), (".m4a", 0), (".opus", 0)])
@pytest.mark.parametrize("span", [(1, 2), (30, 60)])
def test_silence_is_missing(tmp_path, suffix, level, span):
    with pytest.raises(Missing, match=r"^silent$"):
        decode(write_audio(tmp_path / f"a{suffix}", np.full((2, 3 * RATE), level), RATE), span)


def test_very_quiet_song_is_a_song(tmp_path):
    samples = music(5)
    excerpt = decode(write_audio(tmp_path / "a.wav", samples / np.abs(samples).max() * 1e-4, RATE), (2, 4))
    assert (excerpt.start_seconds, excerpt.seconds) == (2, 2)


@pytest.mark.parametrize("subtype", ["FLOAT", "DOUBLE"])
def test_samples_that_are_not_numbers_become_zero(tmp_path, subtype):
    samples = music(1).astype(float)
    samples[0, 100:104] = np.nan, np.inf, -np.inf, 1e35
    soundfile.write(tmp_path / "a.wav", samples.T, RATE, subtype)
    samples[0, 100:104] = 0
    np.testing.assert_array_equal(decode(tmp_path / "a.wav").samples, samples)


def test_rate_and_channels_may_change_midway(tmp_path):
    parts = []
    for rate, channels, seconds in (22050, 1, 2), (44100, 2, 3):
        tone = np.tile(0.3 * np.sin(2 * np.pi * 440 * np.arange(seconds * rate) / rate), (channels, 1))
        parts.append(write_audio(tmp_path / "part.mp3", tone, rate).read_bytes())
    (tmp_path / "joined.mp3").write_bytes(b"".join(parts))
    excerpt = decode(tmp_path / "joined.mp3")
    assert (excerpt.rate, len(excerpt.samples)) == (44100, 2)
    assert excerpt.seconds == pytest.approx(5, abs=0.2)
    for second in 0, 3:
        assert np.abs(np.fft.rfft(excerpt.samples[1, second * 44100 :][:44100])).argmax() == 440


def test_cut_off_file_gives_what_decodes(song, tmp_path):
    cut = tmp_path / song.name
    cut.write_bytes(song.read_bytes()[: song.stat().st_size // 2])
    if song.suffix == ".m4a":  # its index comes last
        with pytest.raises(Missing, match="damaged"):
            decode(cut)
        return
    excerpt = decode(cut)
    assert 5 < excerpt.seconds < 8
    np.testing.assert_array_equal(excerpt.samples[:, :RATE], decode(song).samples[:, :RATE])
    assert audio_key(cut) != audio_key(song)


def test_damage_in_the_middle_costs_only_that_part(song, tmp_path):
    content = bytearray(song.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 600] = np.random.default_rng(0).bytes(600)
    (tmp_path / song.name).write_bytes(content)
    excerpt = decode(tmp_path / song.name)
    assert excerpt.seconds > 11
    assert np.isfinite(excerpt.mfcc(13)).all()


@pytest.mark.parametrize(
    "name", ["http:a.flac", "-i.flac", "%d.mp3", "a {b} 'c'.mp3", "a?b#c", os.fsdecode(b"caf\xe9.flac"), "x.m3u8"]
)
def test_any_name_will_do(tmp_path, monkeypatch, name):
    plain = write_audio(tmp_path / "plain.flac", music(1), RATE)
    shutil.copy(plain, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert decode(name).seconds == 1
    assert audio_key(name) == audio_key(plain)


def test_tags_that_are_not_utf8_are_no_obstacle(tmp_path):
    path = write_audio(tmp_path / "a.wav", music(1), RATE, metadata={"title": "cafe"})
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert decode(path).seconds == 1


@pytest.mark.parametrize("read", [decode, audio_key])
@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.mp3", b"", "empty file"),
        ("a.mp3", b"<html>Not found</html>" * 50, "not an audio file"),
        ("a.mp3", b"ffconcat version 1.0\nfile real.mp3\n", "not an audio file"),
        ("a.mp3", b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.mp3\n#EXT-X-ENDLIST\n", "not an audio file"),
        ("a.m3u8", b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.mp3\n#EXT-X-ENDLIST\n", "not an audio file"),
    ],
)
def test_what_is_not_audio_is_missing_and_opens_no_other_file(tmp_path, read, name, content, reason):
    write_audio(tmp_path / "real.mp3", music(1), RATE)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(Missing, match=reason) as raised:
        read(tmp_path / name)
    assert tmp_path.name not in str(raised.value)


def test_absent_files_pipes_and_bare_headers_are_missing(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp3")
    with wave.open(str(tmp_path / "header.wav"), "wb") as header:
        header.setparams((1, 2, RATE, 0, "NONE", ""))
    for name, reason in ("absent.mp3", "No such file"), ("pipe.mp3", "not a regular"), ("header.wav", "audio"):
        with pytest.raises(Missing, match=reason) as raised:
            decode(tmp_path / name)
        assert tmp_path.name not in str(raised.value)


def test_tagged_files_of_other_projects_decode_to_their_length(shared):
    folder = shared / "reference" / "tagfiles"
    rows = list(csv.DictReader((folder / "expected.csv").read_text(encoding="utf-8").splitlines()))
    assert len(rows) == 37
    for row in rows:
        path = folder / row["file"]
        assert len(audio_key(path)) == 32
        if np.ptp(decode_in_full(path)[0]) < 2e-6:
            with pytest.raises(Missing, match="silent"):
                decode(path)
        else:
            excerpt = decode(path)
            assert excerpt.rate == int(row["sample_rate"]), path
            # The lengths are PyAV 18's. Later versions also trim the encoder delay that iTunes notes in a comment.
            slack = 1e-3 if av.__version__.startswith("18.") else 0.12
            assert excerpt.seconds == pytest.approx(float(row["decoded_duration_pyav"]), abs=slack), path
