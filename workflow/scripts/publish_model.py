from pathlib import Path

from earmark.workflow.job import load, running
from earmark.workspace.answers import Answers

with running(snakemake) as job:
    model = {Path(snakemake.output.model): Path(snakemake.input.model).read_bytes()}
    answers = job.settings.answers and Answers(job.settings.answers, job.results)
    job.say(*load(snakemake.input.predictions).publish(job.results, model, answers))
    job.output(snakemake.output.done).touch()
