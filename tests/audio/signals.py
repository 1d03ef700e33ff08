"""Signals and files for the tests of decoding."""

import av
import mediafile
import numpy as np
import soundfile

from earmark.audio.encode import write_audio

RATE = 8000
FORMATS = {
    "mp3": (".mp3", {}),
    "flac": (".flac", {}),
    "aac": (".m4a", {}),
    "alac": (".m4a", {"codec": "alac"}),
    "vorbis": (".ogg", None),
    "opus": (".opus", {"options": {"compression_level": "0"}}),
    "wav": (".wav", {}),
    "aiff": (".aiff", {}),
}


def music(seconds, rate=RATE, channels=2):
    """A rising tone with bursts of noise, so that no two moments are alike and codecs switch block sizes."""
    time = np.arange(round(seconds * rate)) / rate
    noise = np.random.default_rng(0).normal(0, 0.1, (channels, len(time))) * (time % 0.37 < 0.05)
    return (0.3 * np.sin(2 * np.pi * (200 * time + 10 * time**2)) + noise).astype(np.float32)


def decode_in_full(path):
    with av.open(str(path)) as container:
        convert = av.AudioResampler("fltp")
        frames = [converted for frame in container.decode(audio=0) for converted in convert.resample(frame)]
    return np.hstack([frame.to_ndarray() for frame in frames]), frames[0].rate


def rms(samples):
    return np.sqrt(np.mean(np.square(samples)))


def encode(folder, kind, samples, rate=RATE, name="song"):
    """Write samples in one of `FORMATS`."""
    suffix, settings = FORMATS[kind]
    path = folder / f"{name}{suffix}"
    if settings is not None:
        return write_audio(path, samples, rate, **settings)
    with soundfile.SoundFile(path, "w", rate, len(samples)) as file:
        for start in range(0, samples.shape[1], rate):  # libsndfile's Vorbis encoder crashes on long writes
            file.write(samples[:, start : start + rate].T)
    return path


def retag(path):
    tags = mediafile.MediaFile(path, id3v23=True)
    tags.update({"title": "x" * 5000, "genres": ["Rock", "Pop"], "lyrics": "la " * 9000})
    tags.images = [mediafile.Image(b"\x89PNG\r\n\x1a\n" + np.random.default_rng(0).bytes(90_000))]
    tags.save()


def drop_xing_frame(path):
    with av.open(str(path)) as container:
        first_audio_byte = next(container.demux()).pos
    assert b"Xing" in path.read_bytes()[:first_audio_byte] or b"Info" in path.read_bytes()[:first_audio_byte]
    path.write_bytes(path.read_bytes()[first_audio_byte:])
    return path
