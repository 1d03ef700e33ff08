from earmark.pipeline.stages.predict import predict
from earmark.pipeline.stages.train import train_model
from earmark.workflow.inputs import feature_set
from earmark.workflow.job import load, running

with running(snakemake) as job:
    data, (selection, _) = feature_set(job, snakemake.input), load(snakemake.input.split)
    model = train_model(data, selection, job.settings).model
    job.output(snakemake.output.model).write_bytes(model.to_bytes())
    job.save(snakemake.output.predictions, predict(model, data, selection.usable))
