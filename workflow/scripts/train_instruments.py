import json

from earmark.features.audio.instruments.assets import train_on_solos
from earmark.workflow.job import running

with running(snakemake) as job:
    _, summary = train_on_solos(job.settings.solos, job.settings.cache, recompute=job.cache.recompute)
    job.cache.computed["fit instruments"] += 1
    job.output(snakemake.output[0]).write_bytes(summary.read_bytes())
    if (accuracy := json.loads(summary.read_bytes())["balanced_accuracy"]) is not None:
        job.say(f"instruments: balanced accuracy {accuracy:.2f}, leaving one source out")
