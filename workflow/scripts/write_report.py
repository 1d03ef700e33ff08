from earmark.corpus.cells import save_csv
from earmark.corpus.songs import Skipped
from earmark.evaluation.assessment import assess
from earmark.report import page
from earmark.report.predicted import Tagging
from earmark.workflow.inputs import experiment
from earmark.workflow.job import UNFINISHED, load, running

with running(snakemake) as job:
    gathered = experiment(
        job,
        snakemake.input,
        importances=load(snakemake.input.importances),
        skipped=[row for rows in map(load, snakemake.input.unpredicted) for row in rows],
        notes=[note for answers in map(load, snakemake.input.answers) for note in answers.notes],
    )
    selection, _ = load(snakemake.input.split)
    tagging = Tagging(
        corpus=load(snakemake.input.corpus),
        usable=selection.usable,
        model_features=tuple(selection.model_features) if snakemake.input.predictions else (),
        rows=[row for table in map(load, snakemake.input.predictions) for row in table.rows],
        start_seconds=0 if job.settings.excerpt == "spread" else job.settings.excerpt[0],
    )
    html = page.render(assess(gathered), load(snakemake.input.figure), job.results.path, tagging)
    job.output(snakemake.output.page).write_bytes(html.encode())
    save_csv(job.output(snakemake.output.skipped), Skipped._fields, gathered.skipped)
    # Here as well as in the handler, which a kill just after this last job would keep from ever running.
    (job.results.path / UNFINISHED).unlink(missing_ok=True)
