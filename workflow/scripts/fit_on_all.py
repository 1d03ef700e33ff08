from earmark.pipeline.stages.train import Trainer, feature_importances
from earmark.workflow.exports import export_features
from earmark.workflow.inputs import feature_set
from earmark.workflow.job import load, running

with running(snakemake) as job:
    data, (selection, _) = feature_set(job, snakemake.input), load(snakemake.input.split)
    trainer = Trainer(data, selection, job.settings)
    export_features(job, data.corpus, {name: trainer.block(name) for name in selection.features})
    boosted = [system for system in selection.systems if system.learner == "booster"]
    job.save(snakemake.output[0], {system.name: feature_importances(trainer, system) for system in boosted})
