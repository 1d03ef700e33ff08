from earmark.corpus.songs import Song
from earmark.pipeline.stages.extract import describe
from earmark.pipeline.values import write_shard
from earmark.workflow.corpus_files import load_corpus
from earmark.workflow.job import load, running
from earmark.workflow.shards import in_shard

with running(snakemake) as job:
    (features, _), shard, values = load(snakemake.input.assets), snakemake.wildcards.shard, {}
    songs, found = [Song(path, path) for path in snakemake.params.paths], next(map(load, snakemake.input.lookups), None)
    if snakemake.input.corpus:
        songs = [song for song in load_corpus(snakemake.input).songs if in_shard(song.id, shard)]
    for feature in features.values():  # none if the network could not be fetched
        values = describe(feature.source, songs, [feature], job, found=found, shard=shard)
    write_shard(job.output(snakemake.output[0]), values, features.values())
