"""A whole song as FLAC, which every browser plays."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path

import av

from earmark._util.files import atomic
from earmark.audio.blocks import decode_packet
from earmark.audio.packets import demux
from earmark.audio.source import AudioFile, open_audio
from earmark.errors import Missing

RATE = 44100


def transcode(source: str | Path, target: Path) -> None:
    """Write 16-bit stereo, atomically, skipping what is damaged. Raises `Missing` if there is no audio."""
    with open_audio(source) as audio, atomic(target) as partial, av.open(f"file:{partial}", "w", "flac") as container:
        stream = container.add_stream("flac", rate=RATE, layout="stereo", options={"compression_level": "0"})
        assert isinstance(stream, av.AudioStream)
        samples = 0
        for frame in _resampled(audio):
            frame.pts, samples = samples, samples + frame.samples
            frame.time_base = Fraction(1, RATE)
            container.mux(stream.encode(frame))
        if not samples:
            raise Missing("no audio that can be decoded")
        container.mux(stream.encode(None))


def _resampled(audio: AudioFile) -> Iterator[av.AudioFrame]:
    for _, frames in groupby(_frames(audio), lambda frame: (frame.rate, frame.layout.name, frame.format.name)):
        resampler = av.AudioResampler("s16", "stereo", RATE)
        for frame in frames:
            frame.pts = None
            yield from resampler.resample(frame)
        yield from resampler.resample(None)


def _frames(audio: AudioFile) -> Iterator[av.AudioFrame]:
    for stream in audio.streams():
        for packet in chain(demux(stream), [None]):
            yield from decode_packet(stream.codec_context, packet)
