from earmark.pipeline.dataset import read_dataset
from earmark.settings.sources import songs_key
from earmark.workflow.job import running

with running(snakemake) as job:
    dataset = read_dataset(job.settings, job.cache, job.workers)
    if snakemake.params.is_example:
        dataset.corpus.notes.insert(
            0, "`songs` is not set, so this is the bundled example: a demonstration, not a benchmark."
        )
    job.results.note_songs(songs_key(snakemake.params.settings["songs"]), is_example=snakemake.params.is_example)
    job.say(*dataset.corpus.notes)
    job.save(snakemake.output.corpus, dataset.corpus)
    job.save(snakemake.output.tables, dataset.tables)
    job.save(snakemake.output.scores, dataset.scores)
    job.save(snakemake.output.social, dataset.social)
    job.save(snakemake.output.files, dataset.files)
