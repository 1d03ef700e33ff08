from earmark._util.progress import LISTENING
from earmark.corpus.songs import Song
from earmark.features.assets import prepare_features
from earmark.pipeline.stages.extract import describe
from earmark.pipeline.values import write_shard
from earmark.workflow.job import load, running

with running(snakemake) as job:
    songs, (_, unavailable) = [Song(path, path) for path in snakemake.params.paths], load(snakemake.input.assets)
    features, lacking = prepare_features(snakemake.params.features, job.settings, unavailable)
    job.cache.failed = lacking.keys() != unavailable.keys()
    values = describe("audio", songs, features.values(), job, shard=snakemake.wildcards.shard)
    write_shard(job.output(snakemake.output[0]), values, features.values())
    job.progress(LISTENING, 0, 0)  # None is left, though the cache may have had them all.
