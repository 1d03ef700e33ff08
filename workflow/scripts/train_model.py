from earmark.corpus.cells import save_csv
from earmark.experiment.predicting import COLUMNS, predict_unlabelled
from earmark.experiment.training import train_model
from earmark.workflow.inputs import feature_set
from earmark.workflow.job import load, running

with running(snakemake) as job:
    data, (selection, _) = feature_set(job, snakemake.input), load(snakemake.input.split)
    model, blocks, _ = train_model(data, selection, job.settings)
    rows, skipped = predict_unlabelled(model, data.corpus, blocks, selection.usable)
    job.output(snakemake.output.model).write_bytes(model.to_bytes())
    save_csv(job.output(snakemake.output.predictions), COLUMNS, rows)
    job.save(snakemake.output.skipped, skipped)
