from earmark.features.reading import Reader
from earmark.pipeline.song_steps import audio_items, context_items, extract_rows
from earmark.pipeline.values import write_shard
from earmark.workflow.job import load, running
from earmark.workflow.shards import in_shard

with running(snakemake) as job:
    (features, _), rows = load(snakemake.input.assets), {}
    for feature in features.values():  # none if the network could not be fetched
        items = audio_items(snakemake.params.paths)
        if feature.source != "audio":
            songs = (
                song for song in load(snakemake.input.corpus).songs if in_shard(song.id, snakemake.wildcards.shard)
            )
            answers = next((load(file)[feature.source] for file in snakemake.input.answers), {})
            items = context_items(songs, feature.source, answers=answers)
        reader = Reader(feature.source, job.settings.excerpt, job.settings.decode_seconds)
        rows = extract_rows(items, [feature], reader, job.cache, job.workers, prefix=snakemake.wildcards.shard)
    write_shard(job.output(snakemake.output[0]), rows, features.values())
