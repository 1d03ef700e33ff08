from earmark.corpus.cells import save_csv
from earmark.workflow.job import load, running

with running(snakemake) as job:
    corpus = load(snakemake.input.corpus)
    corpus.require_labels()
    counts = (corpus.labels.truth == 1).sum(axis=0).tolist()
    rows = ([*tag, count] for tag, count in zip(corpus.labels.tags, counts, strict=True))
    save_csv(job.output(snakemake.output[0]), ("category", "tag", "songs"), rows)
