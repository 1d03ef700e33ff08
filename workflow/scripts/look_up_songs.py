from earmark.pipeline.stages.extract import look_up_songs
from earmark.workflow.corpus_files import load_corpus
from earmark.workflow.job import load, running

with running(snakemake) as job:
    features, _ = load(snakemake.input.assets)
    sources = {feature.source for feature in features.values()}.union(snakemake.params.sources)
    found = look_up_songs(load_corpus(snakemake.input), sources, job)
    job.cache.failed = any(each.status == "failed" for by_id in found.by_kind.values() for each in by_id.values())
    job.say(*found.notes)
    job.save(snakemake.output[0], found)
