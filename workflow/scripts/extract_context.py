from earmark.pipeline.context import CONTEXT, extract_context
from earmark.pipeline.values import write_shard
from earmark.workflow.job import load, running
from earmark.workflow.shards import in_shard

with running(snakemake) as job:
    corpus, social, (features, _) = (load(snakemake.input[name]) for name in ("corpus", "social", "assets"))
    shard, answers = snakemake.wildcards.shard, next(map(load, snakemake.input.answers), None)
    songs = [song for song in corpus.songs if in_shard(song.id, shard)]
    rows = extract_context(
        songs, features.values(), social, answers, job.settings, job.cache, job.workers, prefix=shard
    )
    for source in CONTEXT:
        own = [feature for feature in features.values() if feature.source == source]
        write_shard(job.output(snakemake.output[source]), rows.get(source, {}), own)
