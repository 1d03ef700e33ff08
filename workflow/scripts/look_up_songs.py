from functools import partial

from earmark.pipeline.context import look_up_songs
from earmark.workflow.job import load, running

with running(snakemake) as job:
    corpus, social, (features, _) = (load(snakemake.input[name]) for name in ("corpus", "social", "assets"))
    sources = {feature.source for feature in features.values()}.union(snakemake.params.sources)
    answers = look_up_songs(corpus, social, sources, job.settings, partial(job.report, "look-ups"))
    job.cache.failed = any(answer.status == "failed" for by_id in answers.by_kind.values() for answer in by_id.values())
    job.say(*answers.notes)
    job.save(snakemake.output[0], answers)
