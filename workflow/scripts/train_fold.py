from earmark._util import arrays
from earmark._util.progress import TRAINING
from earmark.pipeline.stages.train import score_fold
from earmark.workflow.inputs import feature_set
from earmark.workflow.job import load, running

with running(snakemake) as job:
    data, (selection, split) = feature_set(job, snakemake.input), load(snakemake.input.split)
    scores = score_fold(data, selection, split, int(snakemake.wildcards.fold), job.settings)
    job.output(snakemake.output[0]).write_bytes(arrays.pack(None, scores))
    job.progress(TRAINING, 1, 1)
