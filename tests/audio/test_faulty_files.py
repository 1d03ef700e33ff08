"""Chained files, late starts, cuts and read errors."""

import errno
import io

import av
import mutagen.asf
import numpy as np
import pytest
from signals import FORMATS, RATE, drop_xing_frame, encode, music, retag, rms

from earmark.audio import ogg, source
from earmark.audio.decode import audio_key, decode
from earmark.errors import Failed, Missing


def tone(hz, seconds, rate, channels=1):
    return np.tile(0.3 * np.sin(2 * np.pi * hz * np.arange(seconds * rate) / rate), (channels, 1))


def chain(path, *links):
    path.write_bytes(b"".join(link.read_bytes() for link in links))
    return path


@pytest.mark.parametrize("searched_bytes", [ogg.SEARCHED_BYTES, 0])
@pytest.mark.parametrize("kinds", [("vorbis", "vorbis"), ("opus", "opus"), ("vorbis", "opus")])
def test_each_link_of_a_chain_is_heard(tmp_path, monkeypatch, kinds, searched_bytes):
    monkeypatch.setattr(ogg, "SEARCHED_BYTES", searched_bytes)
    first = encode(tmp_path, kinds[0], tone(440, 3, 8000), 8000, "first")
    second = encode(tmp_path, kinds[1], tone(660, 4, 24000, 2), 24000, "second")
    path = chain(tmp_path / "chain.ogg", first, second)
    excerpt = decode(path, (1, 6))
    assert (len(excerpt.samples), excerpt.seconds) == (2, pytest.approx(5, abs=0.01))
    for start, hz in (0.5, 440), (3, 660):
        power = np.abs(np.fft.rfft(excerpt.samples[1, int(start * excerpt.rate) :][: excerpt.rate])) ** 2
        assert power[hz] > 0.98 * power.sum()
    other = chain(tmp_path / "other.ogg", first, encode(tmp_path, kinds[1], tone(700, 4, 24000, 2), 24000, "second"))
    assert audio_key(other, (1, 6)) != audio_key(path, (1, 6))


def test_links_may_share_a_serial_number(tmp_path):
    link = encode(tmp_path, "vorbis", music(2))
    np.testing.assert_array_equal(
        decode(chain(tmp_path / "twice.ogg", link, link)).samples, np.tile(decode(link).samples, 2)
    )


def late_song(folder, kind, gain=1.0, name="song"):
    samples = np.hstack([np.zeros((1, 9 * RATE)), gain * music(8, channels=1)])
    samples[0, RATE] = 0.5
    return encode(folder, kind, samples, name=name)


@pytest.mark.parametrize("kind", FORMATS)
def test_music_that_starts_after_the_span_is_found_and_keyed(tmp_path, kind):
    path = late_song(tmp_path, kind)
    excerpt = decode(path, (2, 6))
    assert (excerpt.start_seconds, excerpt.seconds) == pytest.approx((9, 4), abs=0.5)
    assert rms(excerpt.samples) > 0.15
    key = audio_key(path, (2, 6))
    assert key != audio_key(late_song(tmp_path, kind, 0.5, "other"), (2, 6))
    retag(path)
    assert audio_key(path, (2, 6)) == key


def test_music_that_starts_as_the_span_ends_is_taken_in_full(tmp_path):
    excerpt = decode(late_song(tmp_path, "flac"), (5.3, 9.3))
    assert (excerpt.start_seconds, excerpt.seconds) == pytest.approx((9, 4), abs=0.11)


def test_silence_that_outlasts_the_span_is_missing(tmp_path):
    with pytest.raises(Missing, match=r"^silent$"):
        decode(encode(tmp_path, "flac", np.zeros((1, 9 * RATE))), (1, 3))


def remux(path, suffix, metadata=(), **options):
    target = path.with_name(f"remuxed{suffix}")
    with av.open(str(path)) as old, av.open(str(target), "w", options=options) as new:
        new.metadata.update(metadata)
        stream = new.add_stream_from_template(old.streams.audio[0])
        for packet in old.demux(audio=0):
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return target


WRITERS = {
    **{kind: (kind, lambda path: path) for kind in ("mp3", "flac", "vorbis", "opus", "wav", "aiff")},
    "mp3 without Xing": ("mp3", drop_xing_frame),
    "m4a with its index first": ("aac", lambda path: remux(path, ".m4a", movflags="faststart")),
    "bare AAC": ("aac", lambda path: remux(path, ".aac")),
    "CAF": ("wav", lambda path: remux(path, ".caf")),
    "Wave64": ("wav", lambda path: remux(path, ".w64")),
    "ASF": ("mp3", lambda path: remux(path, ".wma")),
    "Matroska": ("opus", lambda path: remux(path, ".mka")),
}


@pytest.mark.parametrize(("kind", "finish"), WRITERS.values(), ids=WRITERS)
def test_a_remnant_is_damaged_and_a_short_song_is_not(tmp_path, kind, finish):
    path = finish(encode(tmp_path, kind, music(20, 16000), 16000))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 7])
    assert 0.5 < decode_in_part(path) < 4
    for span in (30, 60), "spread":
        with pytest.raises(Missing, match=r"^damaged: cut off after \d\.\d s$"):
            decode(path, span)
    assert decode(finish(encode(tmp_path, kind, music(1.5, 16000), 16000))).seconds == pytest.approx(1.5, abs=0.2)


def decode_in_part(path):
    with av.open(str(path)) as container:
        stream = container.streams.audio[0]
        return sum(packet.duration or 0 for packet in container.demux(stream)) * stream.time_base


def test_a_short_wma_whose_tags_have_shrunk_is_whole(tmp_path):
    """Taggers leave the size of the file, as its header states it, as it was."""
    path = remux(encode(tmp_path, "mp3", music(3, 16000), 16000), ".wma", {"lyrics": "la " * 9000})
    before = decode(path).samples
    mutagen.asf.ASF(path).delete()
    np.testing.assert_array_equal(decode(path).samples, before)


def test_a_short_wav_from_a_pipe_is_whole(tmp_path):
    path = encode(tmp_path, "wav", music(2))
    content = bytearray(path.read_bytes())
    for size_at in 4, content.index(b"data") + 4:
        content[size_at : size_at + 4] = b"\xff" * 4
    path.write_bytes(content)
    assert decode(path).seconds == 2


@pytest.mark.parametrize("kind", ["mp3", "flac", "aac", "vorbis", "wav"])
@pytest.mark.parametrize("read", [decode, audio_key])
@pytest.mark.parametrize("span", [(30, 60), "spread"])
def test_a_read_error_at_any_point_fails_the_song(tmp_path, monkeypatch, capfd, kind, read, span):
    class FaultyFile(io.FileIO):
        reads, faulty_read = 0, None

        def read(self, count):
            FaultyFile.reads += 1
            if FaultyFile.reads == FaultyFile.faulty_read:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(count)

    path = encode(tmp_path, kind, music(40, channels=1))
    monkeypatch.setattr(source, "FileIO", FaultyFile)
    read(path, span)
    assert FaultyFile.reads > 2
    for faulty_read in np.linspace(1, FaultyFile.reads, 6, dtype=int):
        FaultyFile.reads, FaultyFile.faulty_read = 0, faulty_read
        with pytest.raises(Failed, match=r"^cannot read the file: Input/output error$"):
            read(path, span)
    assert capfd.readouterr().err == ""
