from earmark.features.assets import prepare_features
from earmark.features.reading import Reader
from earmark.pipeline.song_steps import audio_items, extract_rows
from earmark.pipeline.values import write_shard
from earmark.workflow.job import load, running

with running(snakemake) as job:
    items, (_, unavailable) = audio_items(snakemake.params.paths), load(snakemake.input.assets)
    features, lacking = prepare_features(snakemake.params.features, job.settings, unavailable)
    job.cache.failed = lacking.keys() != unavailable.keys()
    rows = extract_rows(
        items,
        features.values(),
        Reader("audio", job.settings.excerpt, job.settings.decode_seconds),
        job.cache,
        job.workers,
        prefix=snakemake.wildcards.shard,
        progress=lambda done, new: job.report("audio", len(items) - new + done, len(items)),
    )
    write_shard(job.output(snakemake.output[0]), rows, features.values())
