rule split_songs:
    """Find duplicates, settle which songs and systems take part, and assign the folds."""
    input:
        **VALUES,
        tags=f"{WORK}/tags.csv",
    output:
        split=f"{WORK}/split.pickle",
        folds=f"{RESULTS}/folds.csv",
    log:
        f"{LOGS}/split_songs/all.log",
    benchmark:
        f"{BENCHMARKS}/split_songs/all.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=SETUP.memory(1000, per_input=1.5, per_label=8),
        runtime=SETUP.runtime(per_song=0.005),
    params:
        settings=SETUP.uses(SELECT | SPLIT),
        code=SETUP.code("split_songs"),
    script:
        "../scripts/split_songs.py"


rule train_fold:
    """Train every system without one fold of one repeat, or without a fixed split's test part, and score that."""
    input:
        **VALUES,
        split=f"{WORK}/split.pickle",
    output:
        f"{WORK}/folds/{{fold}}.npz",
    log:
        f"{LOGS}/train_fold/{{fold}}.log",
    benchmark:
        f"{BENCHMARKS}/train_fold/{{fold}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=SETUP.memory(2000, per_input=3, per_label=120),
        runtime=SETUP.runtime(per_song=0.04, per_label=6e-4),
    params:
        settings=SETUP.uses(TRAIN),
        learners=SETUP.learners(),
        code=SETUP.code("train_fold"),
    script:
        "../scripts/train_fold.py"


rule train_model:
    """Train the model on all labelled songs, and tag the songs that lack labels."""
    input:
        **VALUES,
        split=f"{WORK}/split.pickle",
    output:
        model=f"{WORK}/model.earmark",
        predictions=f"{WORK}/predictions.pickle",
    log:
        f"{LOGS}/train_model/all.log",
    benchmark:
        f"{BENCHMARKS}/train_model/all.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=SETUP.memory(2000, per_input=3, per_label=120),
        runtime=SETUP.runtime(per_song=0.04, per_label=6e-4),
    params:
        settings=SETUP.uses(TRAIN),
        code=SETUP.code("train_model"),
    script:
        "../scripts/train_model.py"


rule publish_model:
    """Replace the model and its predictions. `update` keeps the old ones until the new ones are whole."""
    input:
        model=f"{WORK}/model.earmark",
        predictions=f"{WORK}/predictions.pickle",
        corpus=f"{WORK}/corpus.pickle",
        songs=f"{WORK}/songs.pickle",
    output:
        model=update(f"{RESULTS}/model.earmark"),
        predictions=update(f"{RESULTS}/predictions.csv"),
        # After a failure the old files are back, and only this one's absence has the next run try again.
        done=f"{WORK}/published",
    log:
        f"{LOGS}/publish_model/all.log",
    benchmark:
        f"{BENCHMARKS}/publish_model/all.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    threads: 4
    params:
        settings=SETUP.uses(PUBLISH),
        code=SETUP.code("publish_model"),
    script:
        "../scripts/publish_model.py"


rule fit_on_all:
    """Export the features that the run uses, and find each booster's feature importances on all songs."""
    input:
        **VALUES,
        split=f"{WORK}/split.pickle",
        model=f"{WORK}/published" if SETUP.trains else [],
    output:
        f"{WORK}/importances.pickle",
    log:
        f"{LOGS}/fit_on_all/all.log",
    benchmark:
        f"{BENCHMARKS}/fit_on_all/all.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=SETUP.memory(2000, per_input=3, per_label=120),
        runtime=SETUP.runtime(per_song=0.04, per_label=6e-4),
    params:
        settings=SETUP.uses(TRAIN),
        learners=SETUP.learners(),
        code=SETUP.code("fit_on_all"),
    script:
        "../scripts/fit_on_all.py"
