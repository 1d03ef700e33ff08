from earmark.pipeline.stages.read import read
from earmark.settings.sources import songs_key
from earmark.workflow.corpus_files import save_corpus
from earmark.workflow.job import running

with running(snakemake) as job:
    corpus = read(job, needs_named_labels=False)  # A feature can be exported without them.
    if snakemake.params.is_example:
        corpus.notes.insert(0, "`songs` is not set, so this is the bundled example: a demonstration, not a benchmark.")
    job.results.note_songs(songs_key(snakemake.params.settings["songs"]), is_example=snakemake.params.is_example)
    job.say(*corpus.notes)
    save_corpus(job, corpus, snakemake.output)
