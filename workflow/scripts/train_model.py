from earmark.pipeline.fingerprints import Fingerprints
from earmark.pipeline.stages.predict import predict_songs
from earmark.pipeline.stages.publish import corpus_table
from earmark.pipeline.stages.train import train_model
from earmark.workflow.inputs import feature_set
from earmark.workflow.job import load, running

with running(snakemake) as job:
    data, (selection, _) = feature_set(job, snakemake.input), load(snakemake.input.split)
    model, blocks, _ = train_model(data, selection, job.settings)
    asked = data.corpus.unlabelled()
    rows = selection.usable[asked[selection.usable].any(axis=1)]
    prediction, skipped = predict_songs(model, data.corpus, blocks, rows)
    identify = Fingerprints(job.cache, job.workers, job.settings.decode_seconds)
    table = corpus_table(data.corpus, load(snakemake.input.files), model.labels, prediction, identify)
    job.output(snakemake.output.model).write_bytes(model.to_bytes())
    job.save(snakemake.output.predictions, table)
    job.save(snakemake.output.skipped, skipped)
