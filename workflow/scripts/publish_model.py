from pathlib import Path

from earmark.pipeline.stages.publish import publish
from earmark.workflow.corpus_files import load_corpus
from earmark.workflow.job import load, running

with running(snakemake) as job:
    corpus, predictions = load_corpus(snakemake.input), load(snakemake.input.predictions)
    model = {Path(snakemake.output.model): Path(snakemake.input.model).read_bytes()}
    answers = job.workspace.answers if job.settings.answers else None
    job.say(*publish(corpus, predictions, model, job.results, answers, job))
    job.output(snakemake.output.done).touch()
