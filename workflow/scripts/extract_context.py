from earmark.pipeline.stages.extract import CONTEXT_SOURCES, describe
from earmark.pipeline.values import write_shard
from earmark.workflow.corpus_files import load_corpus
from earmark.workflow.job import load, running
from earmark.workflow.shards import in_shard

with running(snakemake) as job:
    corpus, (features, _) = load_corpus(snakemake.input), load(snakemake.input.assets)
    shard, found = snakemake.wildcards.shard, next(map(load, snakemake.input.lookups), None)
    songs = [song for song in corpus.songs if in_shard(song.id, shard)]
    for source in CONTEXT_SOURCES:
        own = [feature for feature in features.values() if feature.source == source]
        write_shard(
            job.output(snakemake.output[source]), describe(source, songs, own, job, corpus.social, found, shard), own
        )
