from earmark.errors import Failed
from earmark.features.assets import prepare_features
from earmark.pipeline.context import with_source
from earmark.pipeline.systems import feature_sources
from earmark.workflow.job import load, running

with running(snakemake) as job:
    names = list(snakemake.params.features)
    if snakemake.input.get("corpus"):
        corpus, social = load(snakemake.input.corpus), load(snakemake.input.social)
        names = with_source(feature_sources(names, job.settings), corpus, social, job.settings, snakemake.params.titled)
    features, unavailable = prepare_features(names, job.settings)
    job.cache.failed = any(isinstance(reason, Failed) for reason in unavailable.values())
    job.save(snakemake.output[0], (features, unavailable))
