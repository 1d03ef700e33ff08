from earmark.corpus.cells import save_csv
from earmark.corpus.songs import Skipped
from earmark.evaluation.assessment import assess
from earmark.labels.predictions import Predictions
from earmark.pipeline.stages.predict import unpredicted
from earmark.report import page
from earmark.report.predicted import Tagging
from earmark.workflow.inputs import experiment
from earmark.workflow.job import UNFINISHED, load, running

with running(snakemake) as job:
    corpus, (selection, _) = load(snakemake.input.corpus), load(snakemake.input.split)
    none = Predictions.none(corpus.labels.tags, len(corpus.songs))
    predictions = next(map(load, snakemake.input.predictions), none)
    gathered = experiment(
        job,
        snakemake.input,
        importances=load(snakemake.input.importances),
        skipped=unpredicted(predictions, corpus, selection.usable) if snakemake.input.predictions else [],
        notes=[note for found in map(load, snakemake.input.lookups) for note in found.notes],
    )
    tagging = Tagging(
        songs=corpus.songs,
        suggestions=predictions.within(corpus.standings.open(predictions.tags)),
        model_features=tuple(selection.model_features) if snakemake.input.predictions else (),
        start_seconds=0 if job.settings.excerpt == "spread" else job.settings.excerpt[0],
    )
    html = page.render(assess(gathered), load(snakemake.input.figure), job.results.path, tagging)
    job.output(snakemake.output.page).write_bytes(html.encode())
    save_csv(job.output(snakemake.output.skipped), Skipped._fields, gathered.skipped)
    # Here as well as in the handler, which a kill just after this last job would keep from ever running.
    (job.results.path / UNFINISHED).unlink(missing_ok=True)
