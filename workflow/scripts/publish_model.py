from pathlib import Path

from earmark.workflow.job import load, running

with running(snakemake) as job:
    model = {Path(snakemake.output.model): Path(snakemake.input.model).read_bytes()}
    _, notes = load(snakemake.input.predictions).publish(job.results, Path(snakemake.output.predictions), model)
    job.say(*notes)
    job.output(snakemake.output.done).touch()
