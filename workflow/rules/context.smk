rule fetch_context_assets:
    """Fetch the data that the features of lyrics, covers and social tags need, if any song has those."""
    input:
        corpus=f"{WORK}/corpus.pickle",
        social=f"{WORK}/social_tags.pickle",
    output:
        f"{WORK}/assets/context.pickle",
    log:
        f"{LOGS}/fetch_context_assets/all.log",
    benchmark:
        f"{BENCHMARKS}/fetch_context_assets/all.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=SETUP.uses(CONTEXT, of=CONTEXT_FEATURES),
        features=SETUP.versions(CONTEXT_FEATURES),
        named_files=SETUP.named_files(CONTEXT),
        titled=sorted(systems.titled_features(SETTINGS)),
        may_look_up=may_look_up(SETTINGS),
        retry=SETUP.retry("fetch_context_assets"),
        code=SETUP.code("fetch_assets"),
    script:
        "../scripts/fetch_assets.py"


rule look_up_songs:
    """Ask the services for what songs lack. It runs on the submitting host, so that nodes need no network."""
    input:
        corpus=f"{WORK}/corpus.pickle",
        social=f"{WORK}/social_tags.pickle",
        assets=f"{WORK}/assets/context.pickle",
    output:
        f"{WORK}/lookups.pickle",
    log:
        f"{LOGS}/look_up_songs/all.log",
    benchmark:
        f"{BENCHMARKS}/look_up_songs/all.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=SETUP.uses(CONTEXT, of=CONTEXT_FEATURES),
        sources=[SETUP.wanted[name] for name in NETWORKS],
        retry=SETUP.retry("look_up_songs"),
        code=SETUP.code("look_up_songs"),
    script:
        "../scripts/look_up_songs.py"


rule extract_context:
    """Describe one shard's lyrics, covers and social tags."""
    input:
        corpus=f"{WORK}/corpus.pickle",
        social=f"{WORK}/social_tags.pickle",
        assets=f"{WORK}/assets/context.pickle",
        lookups=LOOKUPS,
    output:
        lyrics=f"{WORK}/context/{{shard}}.lyrics.arrow",
        cover=f"{WORK}/context/{{shard}}.cover.arrow",
        social_tags=f"{WORK}/context/{{shard}}.social_tags.arrow",
    log:
        f"{LOGS}/extract_context/{{shard}}.log",
    benchmark:
        f"{BENCHMARKS}/extract_context/{{shard}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=SETUP.memory(1500, per_input=4),
        runtime=SETUP.runtime(per_song=0.3, shards=len(CONTEXT_SHARDS)),
    params:
        settings=SETUP.uses(CONTEXT, of=CONTEXT_FEATURES),
        features=SETUP.versions(CONTEXT_FEATURES),
        named_files=SETUP.named_files(CONTEXT),
        library=lambda wildcards: SHARDS.digest,
        retry=SETUP.retry("extract_context.{shard}"),
        code=SETUP.code("extract_context"),
    script:
        "../scripts/extract_context.py"
