from pathlib import Path

from earmark.workflow.job import running

with running(snakemake) as job:
    model, predictions = (Path(file).read_bytes() for file in (snakemake.input.model, snakemake.input.predictions))
    table = job.results.publish(model, predictions, Path(snakemake.output.model), Path(snakemake.output.predictions))
    if table != Path(snakemake.output.predictions):
        job.say(f"You have edited {snakemake.output.predictions}, so the new predictions are in {table}.")
    job.output(snakemake.output.done).touch()
