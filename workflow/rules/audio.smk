rule fetch_audio_assets:
    """Fetch the weights that audio features need, on the submitting host, so that nodes need no network."""
    input:
        rerun_if_unrecorded("intermediate/assets/audio.pickle"),
        instruments=f"{RESULTS}/instruments.json" if SETTINGS.solos and "instruments" in AUDIO_FEATURES else [],
    output:
        f"{WORK}/assets/audio.pickle",
    log:
        f"{LOGS}/fetch_audio_assets/all.log",
    benchmark:
        f"{BENCHMARKS}/fetch_audio_assets/all.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=SETUP.uses(AUDIO, of=AUDIO_FEATURES),
        features=SETUP.versions(AUDIO_FEATURES),
        named_files=SETUP.named_files(AUDIO),
        retry=SETUP.retry("fetch_audio_assets"),
        code=SETUP.code("fetch_assets"),
    script:
        "../scripts/fetch_assets.py"


rule extract_audio:
    """Decode one shard's new songs, and compute the audio features that the cache lacks."""
    input:
        assets=f"{WORK}/assets/audio.pickle",
    output:
        f"{WORK}/audio/{{shard}}.arrow",
    log:
        f"{LOGS}/extract_audio/{{shard}}.log",
    benchmark:
        f"{BENCHMARKS}/extract_audio/{{shard}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=SETUP.memory(1500),
        runtime=SETUP.runtime(per_song=2, shards=len(AUDIO_SHARDS)),
    params:
        settings=SETUP.uses(AUDIO, of=AUDIO_FEATURES),
        features=SETUP.versions(AUDIO_FEATURES),
        named_files=SETUP.named_files(AUDIO),
        files=lambda wildcards: SHARDS.audio_digest(wildcards.shard),
        # Not inputs, as a brace in a name would be a wildcard. Taking `output` keeps the list out of the metadata.
        paths=lambda wildcards, output: SHARDS.audio[wildcards.shard],
        retry=SETUP.retry("extract_audio.{shard}"),
        code=SETUP.code("extract_audio"),
    script:
        "../scripts/extract_audio.py"


rule train_instruments:
    """Retrain the instrument classifiers on the table in `solos`."""
    input:
        rerun_if_unrecorded("instruments.json"),
    output:
        f"{RESULTS}/instruments.json",
    log:
        f"{LOGS}/train_instruments/all.log",
    benchmark:
        f"{BENCHMARKS}/train_instruments/all.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=SETUP.memory(2500),
        runtime=SETUP.runtime(per_song=0.1),
    params:
        settings=SETUP.uses(NO_STAGE, "solos"),
        files=lambda wildcards: SETUP.solo_files(),
        features=SETUP.versions(["instruments"]),
        code=SETUP.code("train_instruments"),
    script:
        "../scripts/train_instruments.py"


rule write_stems:
    """Write the excerpt, drums and rest of the songs in `stems`."""
    input:
        assets=f"{WORK}/assets/audio.pickle",
    output:
        [
            f"{RESULTS}/stems/{quote(song, safe=' ')}.{part}.flac"
            for song in SETTINGS.stems
            for part in ("excerpt", "drums", "rest")
        ],
    log:
        f"{LOGS}/write_stems/all.log",
    benchmark:
        f"{BENCHMARKS}/write_stems/all.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=SETUP.memory(1500),
        runtime=SETUP.runtime(per_song=0.1),
    params:
        settings=SETUP.uses(STEMS),
        paths=lambda wildcards: STEM_PATHS,
        files=stat_digest(*map(Path, STEM_PATHS)),
        code=SETUP.code("write_stems"),
    script:
        "../scripts/write_stems.py"
