from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from earmark.audio.encode import write_audio
from earmark.audio.excerpt import RATE
from earmark.errors import Missing, UserError
from earmark.features.reading import Reader
from earmark.pipeline.stems import separate_song
from earmark.workflow.job import running

with running(snakemake) as job:
    reader = Reader("audio", job.settings.excerpt, job.settings.decode_seconds)
    for song, signals in job.workers.map(partial(separate_song, reader), snakemake.params.paths):
        if isinstance(signals, Missing):
            raise UserError(f"stems: {job.settings.stems[song]} cannot be separated: {signals}")
        for file, signal in zip(snakemake.output[3 * song : 3 * song + 3], signals, strict=True):
            with TemporaryDirectory() as scratch:  # the suffix names the format
                job.output(file).write_bytes(write_audio(Path(scratch, "stem.flac"), signal, RATE).read_bytes())
