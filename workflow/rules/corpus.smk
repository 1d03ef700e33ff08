rule read_corpus:
    """Read the songs, their labels and your tables. Only files that are new or changed are opened."""
    input:
        rerun_if_unrecorded("intermediate/corpus.pickle"),
    output:
        corpus=f"{WORK}/corpus.pickle",
        tables=f"{WORK}/tables.pickle",
        scores=f"{WORK}/scores.pickle",
        social=f"{WORK}/social_tags.pickle",
        songs=f"{WORK}/songs.pickle",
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
        settings=SETUP.uses(READ),
        is_example=SETUP.is_example,
        library=lambda wildcards: SHARDS.digest,
        retry=SETUP.retry("read_corpus"),
        code=SETUP.code("read_corpus"),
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
        code=SETUP.code("list_tags"),
    script:
        "../scripts/list_tags.py"
