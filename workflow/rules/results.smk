rule export_feature:
    """Write one feature of all songs. It needs no labels."""
    input:
        rerun_if_unrecorded("features/{feature}.parquet"),  # as one is that `fit_on_all` wrote
        corpus=f"{WORK}/corpus.pickle",
        tables=f"{WORK}/tables.pickle",
        social=f"{WORK}/social_tags.pickle",
        shards=shards_of_feature,
    output:
        f"{RESULTS}/features/{{feature}}.parquet",
    log:
        f"{LOGS}/export_feature/{{feature}}.log",
    benchmark:
        f"{BENCHMARKS}/export_feature/{{feature}}.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=SETUP.memory(2000, per_input=3),
        runtime=SETUP.runtime(per_song=0.5),
    params:
        settings=lambda wildcards: SETUP.uses(AUDIO | CONTEXT | NETWORK, "tables", "seed", of=own_features(wildcards)),
        features=lambda wildcards: SETUP.versions(own_features(wildcards)),
        named_files=SETUP.named_files(AUDIO | CONTEXT),
        library=lambda wildcards: SHARDS.digest,
        retry=SETUP.retry("export_feature.{feature}"),
        code=SETUP.code("export_feature"),
    script:
        "../scripts/export_feature.py"


rule summarise:
    """Gather the folds' scores, and write the tables of metrics and tests."""
    input:
        **SCORES,
    output:
        scores=f"{RESULTS}/scores.parquet",
        summary=report(f"{RESULTS}/summary.csv", caption="../report/summary.rst", category="Tables"),
        per_tag=report(f"{RESULTS}/per_tag.csv", caption="../report/per_tag.rst", category="Tables"),
        per_category=f"{RESULTS}/per_category.csv",
        per_fold=f"{RESULTS}/per_fold.csv",
        significance=f"{RESULTS}/significance.csv",
        confusion=f"{RESULTS}/confusion.csv",
        duplicates=f"{RESULTS}/duplicates.csv",
        plain=f"{RESULTS}/summary.txt",
        markdown=f"{RESULTS}/summary.md",
        latex=f"{RESULTS}/summary.tex",
    log:
        f"{LOGS}/summarise/all.log",
    benchmark:
        f"{BENCHMARKS}/summarise/all.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=SETUP.memory(1500, per_label=100),
        runtime=SETUP.runtime(per_song=0, per_label=2e-4),
    params:
        settings=SETUP.uses(EVALUATE),
        code=SETUP.code("summarise"),
    script:
        "../scripts/summarise.py"


rule plot:
    """Draw each system's AROC by category."""
    input:
        **SCORES,
    output:
        png=report(
            f"{RESULTS}/figures/aroc_by_category.png", caption="../report/aroc_by_category.rst", category="Figures"
        ),
        svg=f"{RESULTS}/figures/aroc_by_category.svg",
        pdf=f"{RESULTS}/figures/aroc_by_category.pdf",
        rendering=f"{WORK}/figure.pickle",
    log:
        f"{LOGS}/plot/all.log",
    benchmark:
        f"{BENCHMARKS}/plot/all.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=SETUP.memory(1500, per_label=100),
        runtime=SETUP.runtime(per_song=0, per_label=2e-4),
    params:
        settings=SETUP.uses(EVALUATE),
        code=SETUP.code("plot"),
    script:
        "../scripts/plot.py"


rule write_report:
    """Write the page, and the list of what could not be used."""
    input:
        **SCORES,
        figure=f"{WORK}/figure.pickle",
        importances=f"{WORK}/importances.pickle",
        predictions=[f"{WORK}/predictions.pickle"] if SETUP.trains else [],
        lookups=LOOKUPS,
        summarised=f"{RESULTS}/scores.parquet",
        stems=rules.write_stems.output,
    output:
        page=report(f"{RESULTS}/report.html", caption="../report/report.rst", category="Report"),
        skipped=f"{RESULTS}/skipped.csv",
    log:
        f"{LOGS}/write_report/all.log",
    benchmark:
        f"{BENCHMARKS}/write_report/all.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=SETUP.memory(1500, per_label=100),
        runtime=SETUP.runtime(per_song=0, per_label=2e-4),
    params:
        settings=SETUP.uses(~NO_STAGE),
        code=SETUP.code("write_report"),
    script:
        "../scripts/write_report.py"
