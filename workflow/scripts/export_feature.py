from earmark.pipeline.stages.extract import extract
from earmark.pipeline.systems import feature_sources
from earmark.workflow.corpus_files import load_corpus
from earmark.workflow.exports import export_feature
from earmark.workflow.job import running

with running(snakemake) as job:
    name = snakemake.wildcards.feature
    data = extract(load_corpus(snakemake.input), feature_sources([name], job.settings), job, titled=[name])
    data.require(name)
    export_feature(job, data.corpus, name, data.block(name, data.everyone), snakemake.output[0])
