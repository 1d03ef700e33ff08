from earmark.evaluation.assessment import assess
from earmark.report import figures
from earmark.workflow.inputs import experiment
from earmark.workflow.job import running

with running(snakemake) as job:
    rendering = figures.aroc_by_category(assess(experiment(job, snakemake.input)))
    for suffix, content in rendering.files.items():
        job.output(snakemake.output[suffix]).write_bytes(content)
    job.save(snakemake.output.rendering, rendering)
