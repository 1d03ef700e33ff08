import pyarrow.parquet as pq

from earmark.corpus.cells import save_csv
from earmark.evaluation.assessment import assess
from earmark.report import tables, typeset
from earmark.report.scores import score_table
from earmark.workflow.inputs import experiment
from earmark.workflow.job import running

with running(snakemake) as job:
    gathered = experiment(job, snakemake.input)
    scores, assessment = score_table(gathered), assess(gathered)
    with pq.ParquetWriter(
        job.output(snakemake.output.scores), scores.schema, use_dictionary=scores.schema.names[:5]
    ) as writer:
        for batch in scores:
            writer.write_batch(batch)
    for name, tabulate in tables.TABLES.items():
        save_csv(job.output(snakemake.output[name]), *tabulate(assessment))
    for name, compose in typeset.FORMATS.items():
        job.output(snakemake.output[name]).write_bytes(compose(assessment).encode())
