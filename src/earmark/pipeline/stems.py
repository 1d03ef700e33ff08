"""The optional job that writes songs' excerpts and their two stems, to listen to."""

from urllib.parse import quote

import numpy as np

from earmark._util.types import Floats
from earmark._util.workers import isolated_map
from earmark.audio.encode import write_audio
from earmark.audio.excerpt import RATE
from earmark.audio.separation import separate
from earmark.corpus.songs import Song
from earmark.errors import Missing
from earmark.features.describe import Reader
from earmark.pipeline.jobs import Job
from earmark.pipeline.plan import say


def write_stems(job: Job) -> None:
    reader = Reader("audio", tuple(job.order["excerpt"]), job.order["decode_seconds"])
    songs = [Song(name, path) for name, path, _ in job.order["songs"]]

    def split_song(song: Song) -> dict[str, Floats]:
        drums, rest = separate(reader.read(song))
        return {"excerpt": drums + rest, "drums": drums, "rest": rest}

    (job.results / "stems").mkdir(exist_ok=True)
    for index, signals in isolated_map(split_song, songs):
        name = songs[index].id
        if isinstance(signals, Missing):
            say(f"{name} has no stems: {signals}")
            continue
        gain = 1 / max(1, *(np.abs(signal).max() for signal in signals.values()))  # a stem can peak above its song
        for part, signal in signals.items():
            write_audio(job.results / "stems" / f"{quote(name, safe=' ')}.{part}.flac", gain * signal, RATE)
    job.finish("done")
