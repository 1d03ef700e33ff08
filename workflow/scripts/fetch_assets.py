from earmark.errors import Failed
from earmark.features.assets import prepare_features
from earmark.pipeline.stages.extract import with_source
from earmark.pipeline.systems import feature_sources
from earmark.workflow.corpus_files import load_corpus
from earmark.workflow.job import running

with running(snakemake) as job:
    names = list(snakemake.params.features)
    if snakemake.input.get("corpus"):
        names = with_source(
            feature_sources(names, job.settings), load_corpus(snakemake.input), job.settings, snakemake.params.titled
        )
    features, unavailable = prepare_features(names, job.settings)
    job.cache.failed = any(isinstance(reason, Failed) for reason in unavailable.values())
    job.save(snakemake.output[0], (features, unavailable))
