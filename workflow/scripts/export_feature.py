from earmark.pipeline.dataset import Dataset, extract_features
from earmark.workflow.exports import export_feature
from earmark.workflow.job import load, running

with running(snakemake) as job:
    name = snakemake.wildcards.feature
    dataset = Dataset(job.settings, *(load(snakemake.input[part]) for part in ("corpus", "tables", "social")))
    data = extract_features(dataset, [name], job.cache, job.workers, titled=[name])
    data.require(name)
    export_feature(job, data.corpus, name, data.block(name, data.everyone), snakemake.output[0])
