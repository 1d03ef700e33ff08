"""What the rules know before any job runs. Finding it out writes nothing, locks nothing and downloads nothing."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from earmark._util.code import PACKAGE, imports_digest
from earmark._util.digests import digest, stat_digest
from earmark.errors import UserError, exit_on_user_error, nearest
from earmark.features import registry
from earmark.features.reading import reader_versions
from earmark.pipeline import systems
from earmark.pipeline.learners import learner_code
from earmark.pipeline.stages.extract import may_look_up
from earmark.resources import EXAMPLE, ROOT
from earmark.settings import NO_STAGE, Settings, Stage
from earmark.settings.sources import load_settings
from earmark.workflow.shards import Shards
from earmark.workspace import Workspace
from earmark.workspace.results import ResultsFolder

EXAMPLE_SETTINGS = {"songs": EXAMPLE / "songs.csv", "tags": ["use", "kind"], "group_by": "game"}


class Setup:
    """`config` is Snakemake's, and `place` says where a relative path of a rule's output really lies."""

    def __init__(self, config: Mapping[str, Any], place: Callable[[str], str] = str) -> None:
        workspace = Workspace.open(config)
        given = {key: value for key, value in workspace.given.items() if value is not None}
        self.is_example = "songs" not in given
        settings = load_settings(EXAMPLE_SETTINGS | given if self.is_example else given)
        self.results = str(Path(settings.results).expanduser())  # as the rules write it
        self.folder = ResultsFolder(place(f"{self.results}/"))
        self.settings = settings.model_copy(update={"results": str(self.folder.path)})
        workspace.check_run(self.folder)
        self.wanted = systems.wanted_features(self.settings)
        self.shards = Shards(self.settings)
        self._failures = {file.name: file.read_text() for file in self.folder.intermediate.glob("failures/[!.]*")}

    def uses(self, stages: Stage = NO_STAGE, *keys: str, of: Iterable[str] | None = None) -> dict[str, Any]:
        """Return what is set for some stages, and any other `keys`; of options, only those `of` some features."""
        used = self.settings.model_dump(mode="json", include={*Settings.affecting(stages), *keys}, exclude_unset=True)
        used |= {"cache": str(self.settings.cache), "results": self.settings.results}
        if of is not None:
            names = {other for name in of for other in (name, self._definition(name).step)}
            for key in ("features", "networks"):
                used[key] = {name: options for name, options in used.get(key, {}).items() if name in names}
        return used

    @property
    def trains(self) -> bool:
        """Whether a run has a model to train. It has none if there is nothing but `scores` to judge."""
        settings = self.settings
        if not settings.scores:
            return True
        if settings.systems:
            return any(system.features for system in systems.chosen_systems(settings))
        has_files = any(song.path or song.lyrics or song.cover for song in self.shards.songs)
        return bool(has_files or settings.tables or settings.social_tags or may_look_up(settings))

    def features(self, *, audio: bool) -> list[str]:
        """Return the wanted features of audio, or those of the other sources. Networks have a rule of their own."""
        wanted = (name for name, source in self.wanted.items() if (source == "audio") == audio)
        return [name for name in wanted if name not in self.settings.networks]

    def network_shards(self, name: str) -> list[str]:
        """Return the shards in which a network describes its source."""
        return list(self.shards.audio) if self.wanted[name] == "audio" else self.shards.context_shards

    def versions(self, names: Iterable[str]) -> dict[str, str]:
        """Return a digest for each feature of its code and version, its reader's, and the stats of its data files."""
        settings, versions = self.settings, {}
        for name in names:
            definition = self._definition(name)
            files: list[Path] = []
            if definition.is_network:
                files = list(filter(None, [settings.networks[name].local_folder()]))
            elif not definition.is_built_in or {name, definition.step} & settings.features.keys():
                files = registry.configure(name, settings).data_files
            versions[name] = digest(definition.code, reader_versions(definition.source), stat_digest(*files))[:12]
        return versions

    def named_files(self, stages: Stage) -> str:
        """Return a digest of the stats of the files that some stages' settings name, and of where earmark's own lie."""
        values = (getattr(self.settings, key) for key in sorted(Settings.affecting(stages)))
        return digest(PACKAGE, stat_digest(*(value for value in values if isinstance(value, Path))))

    def code(self, script: str) -> str:
        """Return a digest of a script and of all that it imports. A job that reruns for it takes what the cache has."""
        return imports_digest(ROOT / "workflow" / "scripts" / f"{script}.py")

    def learners(self) -> dict[str, str]:
        """Return a digest of the code of each learner. They are imported by name, so `code` does not see them."""
        learners = (system.learner for system in systems.chosen_systems(self.settings) if system.features)
        return {learner: learner_code(learner) for learner in learners}

    def retry(self, job: str) -> Callable[[Mapping[str, str]], tuple[str, str]]:
        """Return a parameter that changes after each run in which a job met a failure that may pass."""
        return lambda wildcards: (name := job.format(**dict(wildcards.items())), self._failures.get(name, ""))

    def stem_paths(self) -> list[str]:
        """Return the audio files of the songs in `stems`."""
        paths = {song.id: song.path for song in self.shards.songs if song.path} if self.settings.stems else {}
        for name in self.settings.stems:
            if name not in paths:
                raise UserError(f"stems: no song with audio has the id {name!r}.{nearest(name, paths)}")
        return [paths[name] for name in self.settings.stems]

    def solo_files(self) -> str:
        """Return a digest of the stats of the table in `solos` and of the recordings that it lists."""
        from earmark.features.audio.instruments.assets import solo_files

        with exit_on_user_error():
            return stat_digest(*solo_files(self.settings.solos)) if self.settings.solos else ""

    def deleted_exports(self) -> list[str]:
        """Return the features that the last run exported and these settings still want, but whose files are gone."""
        listed = self.folder.intermediate / "exported.json"
        names = json.loads(listed.read_bytes()) if listed.exists() else []
        wanted = (name for name in names if name in self.wanted or name in self.settings.tables)
        return [name for name in wanted if not (self.folder.path / "features" / f"{name}.parquet").exists()]

    def check_export(self, name: str) -> None:
        """Exit with a message unless a feature of this name can be exported."""
        with exit_on_user_error():
            self.folder.refuse_foreign(self.folder.path / "features" / f"{name}.parquet")
            if name not in self.settings.tables:
                registry.configure(name, self.settings)

    def memory(self, base: int, *, per_input: float = 0, per_label: int = 0) -> Callable[..., int]:
        """Return the `mem_mb` of a job, from the size of its inputs and bytes per label. Each attempt adds as much."""
        return lambda wildcards, input, attempt: (
            attempt
            * math.ceil(
                base + per_input * input.size_mb + (self._labels() * per_label + len(self.shards.songs) * 5000) / 1e6
            )
        )

    def runtime(self, *, per_song: float, per_label: float = 0, shards: int = 1) -> Callable[..., int]:
        """Return the `runtime` of a job in minutes, from its seconds per song and per label."""
        return lambda wildcards, attempt: (
            attempt
            * (10 + math.ceil((len(self.shards.songs) * per_song + self._labels() * per_label) / max(1, shards) / 60))
        )

    def _labels(self) -> int:
        tags = self.folder.intermediate / "tags.csv"
        return len(self.shards.songs) * (tags.read_bytes().count(b"\n") if tags.exists() else 50)

    def _definition(self, name: str) -> registry.Definition:
        return registry.find(name, self.settings)
