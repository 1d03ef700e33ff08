from earmark.corpus.cells import save_csv
from earmark.pipeline.stages.select import select
from earmark.pipeline.stages.split import split_songs
from earmark.workflow.inputs import feature_set
from earmark.workflow.job import running

with running(snakemake) as job:
    data = feature_set(job, snakemake.input)
    selection = select(data, job.settings)
    split = split_songs(data, selection, job.settings)
    job.say(*selection.notes, *split.notes)
    job.save(snakemake.output.split, (selection, split))
    rows = (
        (data.corpus.songs[row].id, split.names[fold]) for row, fold in zip(selection.rows, split.folds, strict=True)
    )
    save_csv(job.output(snakemake.output.folds), ("id", "fold"), rows)
