rule fetch_network:
    """Fetch one of `networks` on the submitting host, pin its revision, and try it out."""
    input:
        rerun_if_unrecorded("intermediate/networks/{network}/assets.pickle"),
    output:
        f"{WORK}/networks/{{network}}/assets.pickle",
    log:
        f"{LOGS}/fetch_network/{{network}}.log",
    benchmark:
        f"{BENCHMARKS}/fetch_network/{{network}}.tsv"
    localrule: True
    conda:
        HUB_ENVIRONMENT
    params:
        settings=lambda wildcards: SETUP.uses(NETWORK, of=[wildcards.network]),
        features=lambda wildcards: SETUP.versions([wildcards.network]),
        named_files=SETUP.named_files(NETWORK),
        retry=SETUP.retry("fetch_network.{network}"),
        code=SETUP.code("fetch_assets"),
    script:
        "../scripts/fetch_assets.py"


rule extract_network:
    """Run one network over one shard's audio, lyrics or covers, for what the cache lacks."""
    input:
        assets=f"{WORK}/networks/{{network}}/assets.pickle",
        corpus=lambda wildcards: [] if hears_audio(wildcards) else f"{WORK}/corpus.pickle",
        lookups=lambda wildcards: [] if hears_audio(wildcards) else LOOKUPS,
    output:
        f"{WORK}/networks/{{network}}/{{shard}}.arrow",
    log:
        f"{LOGS}/extract_network/{{network}}.{{shard}}.log",
    benchmark:
        f"{BENCHMARKS}/extract_network/{{network}}.{{shard}}.tsv"
    conda:
        HUB_ENVIRONMENT
    resources:
        mem_mb=SETUP.memory(6000),
        runtime=SETUP.runtime(per_song=10, shards=len(SHARDS.context_shards)),
        gpu=lambda wildcards: int(SETTINGS.networks[wildcards.network].gpu),
    params:
        settings=lambda wildcards: SETUP.uses(NETWORK, of=[wildcards.network]),
        files=lambda wildcards: SHARDS.audio_digest(wildcards.shard) if hears_audio(wildcards) else SHARDS.digest,
        paths=lambda wildcards, output: SHARDS.audio[wildcards.shard] if hears_audio(wildcards) else [],
        retry=SETUP.retry("extract_network.{network}.{shard}"),
        code=SETUP.code("extract_network"),
    script:
        "../scripts/extract_network.py"
