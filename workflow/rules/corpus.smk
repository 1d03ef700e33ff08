rule read_corpus:
    """Read the songs, their labels and your tables. Only files that are new or changed are opened."""
    input:
        rerun_if_unrecorded("intermediate/corpus.pickle"),
    output:
        corpus=f"{WORK}/corpus.pickle",
        tables=f"{WORK}/tables.pickle",
        scores=f"{WORK}/scores.pickle",
        social=f"{WORK}/social_tags.pickle",
        files=f"{WORK}/files.pickle",
    log:
        f"{LOGS}/read_corpus/all.log",
    benchmark:
        f"{BENCHMARKS}/read_corpus/all.tsv"
    priority: 10
    localrule: True
    conda:
        ENVIRONMENT
    threads: 4
    params:
        settings=SETUP.uses(*CORPUS),
        is_example=SETUP.is_example,
        library=lambda wildcards: SURVEY.digest,
        code=SETUP.code("corpus", "tagfiles", "labels", "tables", "pipeline"),
        retry=SETUP.retry("read_corpus"),
    script:
        "../scripts/read_corpus.py"


rule list_tags:
    """List the tags that can be learned, or end the run at once if there are none."""
    input:
        corpus=f"{WORK}/corpus.pickle",
    output:
        f"{WORK}/tags.csv",
    log:
        f"{LOGS}/list_tags/all.log",
    benchmark:
        f"{BENCHMARKS}/list_tags/all.tsv"
    priority: 10
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=SETUP.uses(),
    script:
        "../scripts/list_tags.py"
