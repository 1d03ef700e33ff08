import os
from urllib.parse import quote

from snakemake.io import IOFile
from snakemake.settings.types import DeploymentMethod

from earmark.errors import exit_on_user_error

with exit_on_user_error():
    from earmark._util.digests import stat_digest
    from earmark.pipeline import systems
    from earmark.pipeline.stages.extract import may_look_up
    from earmark.settings import AUDIO, CONTEXT, EVALUATE, NETWORK, NO_STAGE, PUBLISH, READ, SELECT, SPLIT, STEMS, TRAIN
    from earmark.workflow.handlers import Handlers, share_package
    from earmark.workflow.setup import Setup

    # Validates the settings and lists the library, so that a mistake ends in one message. docs/design.md explains.
    SETUP = Setup(config, lambda path: workflow.modifier.path_modifier.replace_prefix(path, "output"))
    STEM_PATHS = SETUP.stem_paths()

SETTINGS, SHARDS, HANDLERS = SETUP.settings, SETUP.shards, Handlers(SETUP, workflow)
RESULTS = SETUP.results
WORK, LOGS, BENCHMARKS = (f"{RESULTS}/{folder}" for folder in ("intermediate", "logs", "benchmarks"))
ENVIRONMENT, HUB_ENVIRONMENT = "../../envs/earmark.yaml", "../../envs/hub.yaml"

AUDIO_FEATURES, CONTEXT_FEATURES = SETUP.features(audio=True), SETUP.features(audio=False)
AUDIO_SHARDS = list(SHARDS.audio)
CONTEXT_SHARDS = SHARDS.context_shards if CONTEXT_FEATURES else []
NETWORKS = [name for name in SETTINGS.networks if name in SETUP.wanted]
NETWORK_SHARDS = {
    name: [f"{WORK}/networks/{name}/{shard}.arrow" for shard in SETUP.network_shards(name)] for name in NETWORKS
}
CONTEXT_SOURCES = sorted(set(SETUP.wanted.values()) - {"audio"})
LOOKUPS = [f"{WORK}/lookups.pickle"] if CONTEXT_SOURCES and may_look_up(SETTINGS) else []
# Each song's feature values, and what it takes to read them.
VALUES = {
    "corpus": f"{WORK}/corpus.pickle",
    "tables": f"{WORK}/tables.pickle",
    "assets": [
        f"{WORK}/assets/{kind}.pickle" for kind, due in (("audio", AUDIO_SHARDS), ("context", CONTEXT_SHARDS)) if due
    ],
    "network_assets": expand(f"{WORK}/networks/{{network}}/assets.pickle", network=NETWORKS),
    "networks": [file for files in NETWORK_SHARDS.values() for file in files],
    "audio": expand(f"{WORK}/audio/{{shard}}.arrow", shard=AUDIO_SHARDS),
    "lyrics": expand(f"{WORK}/context/{{shard}}.lyrics.arrow", shard=CONTEXT_SHARDS),
    "cover": expand(f"{WORK}/context/{{shard}}.cover.arrow", shard=CONTEXT_SHARDS),
    "social_tags": expand(f"{WORK}/context/{{shard}}.social_tags.arrow", shard=CONTEXT_SHARDS),
}
# The held-out scores, and what it takes to judge them.
SCORES = {
    "corpus": f"{WORK}/corpus.pickle",
    "scores": f"{WORK}/scores.pickle",
    "split": f"{WORK}/split.pickle",
    "folds": expand(f"{WORK}/folds/{{fold}}.npz", fold=range(SHARDS.folds)),
}

if workflow.modifier.is_main_snakefile():
    # A script takes up Ctrl-C once it has started, and can end without a traceback.
    shell.prefix("set -euo pipefail; trap '' INT; ")
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method and not workflow.output_settings.dryrun:
    share_package(SETUP)


wildcard_constraints:
    shard=r"\d+-of-\d+",
    fold=r"\d+",
    feature=r"[^/]+",
    network=r"[^/]+",


def rerun_if_unrecorded(name):
    """An input function of no files. Without its metadata, Snakemake would not notice that `params` have changed."""

    def no_files(wildcards):
        file = IOFile(str(SETUP.folder.path / name.format(**wildcards)))
        if os.path.exists(file) and workflow.is_main_process and workflow.persistence.metadata(file) is None:
            workflow.dag.forcefiles.add(file)
        return []

    return no_files


def own_features(wildcards):
    return [] if wildcards.feature in SETTINGS.tables else [wildcards.feature]


def shards_of_feature(wildcards):
    """A feature that no chosen system uses is in no shard, and is extracted by the job that exports it."""
    SETUP.check_export(wildcards.feature)
    return NETWORK_SHARDS.get(wildcards.feature) or VALUES.get(SETUP.wanted.get(wildcards.feature), [])


def hears_audio(wildcards):
    return SETUP.wanted[wildcards.network] == "audio"
