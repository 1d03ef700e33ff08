"""From settings to the orders of all jobs."""

import json
import uuid
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from earmark._util.digests import content_digest, digest, stamp
from earmark._util.files import write_atomically
from earmark.corpus.read import read_corpus
from earmark.corpus.songs import UNKNOWN, Corpus, Skipped, Song
from earmark.errors import UserError, nearest
from earmark.experiment.systems import LEARNERS
from earmark.features import registry
from earmark.features.audio.instruments.solo_examples import read_solos
from earmark.features.registry import SOURCES, Feature
from earmark.fingerprints import PACKAGE, code_fingerprint, module_file
from earmark.options import validate
from earmark.pipeline import scanning, sizing
from earmark.pipeline.cache import Cache
from earmark.pipeline.dataset import pack_corpus
from earmark.pipeline.plan import Plan
from earmark.pipeline.selection import check_names, select
from earmark.pipeline.upkeep import claim
from earmark.resources import EXAMPLE
from earmark.settings import Settings

# The module that does each stage's work.
WORKERS = {
    "solos": "earmark.pipeline.solos",
    "audio": "earmark.pipeline.extraction",
    "lookup": "earmark.pipeline.lookups",
    "context": "earmark.pipeline.extraction",
    "split": "earmark.pipeline.splitting",
    "train": "earmark.pipeline.training",
    "final": "earmark.pipeline.final_fit",
    "stems": "earmark.pipeline.stems",
    "report": "earmark.pipeline.reporting",
}
EXAMPLE_NOTE = "`songs` is not set, so this is the bundled example: a demonstration, not a benchmark."


def make_plan(config: Mapping[str, Any], results: str) -> tuple[Plan, list[str | Path], bool]:
    """Write the orders. Return the plan, all that was read for it, and whether it holds while that stays the same."""
    planner = Planner(validate(Settings, config), results)
    planner.order_jobs()
    return planner.plan, planner.watched, planner.selection.is_final


class Planner:
    def __init__(self, settings: Settings, results: str) -> None:
        self.plan = Plan(results)
        notes = []
        if settings.songs is None:
            example = {"songs": EXAMPLE / "songs.csv"} | {
                key: value
                for key, value in {"tags": ["use", "kind"], "group_by": "game"}.items()
                if key not in settings.model_fields_set
            }
            settings, notes = settings.model_copy(update=example), [EXAMPLE_NOTE]
        self.settings = settings
        systems = check_names(settings)

        with Cache(settings.cache / "tags", "tags") as cache:
            corpus = read_corpus(settings, lambda paths: scanning.read_tags(paths, cache, settings.decode_seconds))
        self.songs = corpus.songs
        notes += corpus.notes
        self.tables = {
            name: self._write_data("table", scanning.feature_table(file, self.songs, notes))
            for name, file in settings.tables.items()
        }
        self.social = scanning.social_tags(settings.social_tags, self.songs, notes) if settings.social_tags else {}
        self.may_look_up = settings.online or (settings.cache / "lookups").is_dir()
        self.selection = select(settings, systems, self._sources(), has_titles=any(song.title for song in self.songs))
        self.plan.notes = notes + self.selection.notes

        left_out = [Skipped(name, "", "system", reason) for name, reason in self.selection.left_out.items()]
        self.corpus = replace(corpus, skipped=corpus.skipped + left_out, notes=self.plan.notes)
        self.corpus_file = self._write_data("corpus", pack_corpus(self.corpus))
        claim(settings.cache, Path(self.corpus_file), cache.used)
        named = settings.social_tags, settings.lexicon, settings.solos, *settings.tables.values()
        self.watched = [*corpus.watched, *filter(None, named), *settings.feature_files]
        self.watched += [file for feature in self.selection.features.values() for file in feature.data_files]
        self.watched += PACKAGE.glob("report/templates/*")

    def order_jobs(self) -> None:
        settings, chosen = self.settings, self.selection
        self._order_solos()
        lookup = self._order_lookup()
        shards = {source: self._order_shards(source, lookup) for source in SOURCES if self._features(source)}
        features = [self._spec(feature) for feature in chosen.features.values()]
        dataset = {"corpus": self.corpus_file, "features": features, "tables": self.tables, "shards": shards}
        size = sizing.Size(len(self.songs), len(self.corpus.labels.tags), self._dimensions(), len(chosen.systems))

        split = {
            "dataset": dataset,
            "systems": list(map(asdict, chosen.systems)),
            "named": settings.systems or [],
            "model_features": chosen.model_features,
            "unread": [source for source in SOURCES if source not in shards],
            **settings.model_dump(include={"folds", "group_by", "seed"}),
        }
        fits = {
            "dataset": dataset,
            "split": self._order("split", "split", split, sizing.splitting(size)),
            "seed": settings.seed,
            "learners": chosen.learners,
            "learner_code": [code_fingerprint(module_file(module)) for module in LEARNERS.values()],
        }
        needs = sizing.training(size)
        folds = [
            self._order("train", f"fold{fold}", {**fits, "fold": fold}, needs)
            for fold in range(_fold_count(self.corpus, settings))
        ]
        report = {
            "corpus": self.corpus_file,
            "split": fits["split"],
            "folds": folds,
            "final": self._order("final", "final", {**fits, "excerpt": settings.excerpt}, needs),
            "lookup": lookup,
            "stems": self._order_stems(),
            "settings": settings.model_dump(mode="json"),
            "templates": content_digest(PACKAGE / "report" / "templates"),
        }
        self._order("report", "report", report, sizing.reporting(size))

    def _sources(self) -> set[str]:
        local = {"audio": "path", "lyrics": "lyrics", "cover": "cover"}
        sources = {source for source, key in local.items() if any(getattr(song, key) for song in self.songs)}
        return sources | ({"social_tags"} if self.social else set()) | set(self._lacking())

    def _lacking(self) -> dict[str, list[Song]]:
        """Return, for each source that a service may be asked for, the songs that lack it."""
        if not self.may_look_up:
            return {}
        services, songs = self.settings.services, [song for song in self.songs if song.title and song.artist]
        lacking = {
            "lyrics": [song for song in songs if services.lyrics != "none" and not song.lyrics],
            "cover": [song for song in songs if services.covers != "none" and not song.cover],
            "social_tags": [song for song in songs if services.social_tags != "none" and song.id not in self.social],
        }
        return {source: songs for source, songs in lacking.items() if songs}

    def _features(self, source: str) -> list[Feature]:
        """Return one feature for each per-song step of a source."""
        return list({f.step: f for f in self.selection.features.values() if f.source == source}.values())

    def _dimensions(self) -> int:
        tables = sum(Path(file).stat().st_size for file in self.tables.values()) // (4 * len(self.songs))
        return tables + sum(256 if f.is_fitted else len(f.columns) for f in self.selection.features.values())

    def _spec(self, feature: Feature) -> dict[str, Any]:
        # A file that an earlier job makes is named by that job's order, and may not exist yet.
        files = [stamp(file) for file in feature.data_files if self.plan.work.absolute() not in file.parents]
        return {**feature.to_json(), "code": code_fingerprint(feature.file), "files": files}

    def _order_solos(self) -> None:
        features = self.selection.features
        if self.settings.solos and "instruments" in features:
            files: list[str | Path] = [self.settings.solos, *(solo.path for solo in read_solos(self.settings.solos))]
            self.watched += files
            order = {"table": self.settings.solos, "stamps": list(map(stamp, files))}
            output = self._order("solos", "instruments", order, sizing.extraction("audio", len(files)))
            features["instruments"] = features["instruments"].with_files(parameters=Path(output).absolute())

    def _order_lookup(self) -> str | None:
        lacking = {source: songs for source, songs in self._lacking().items() if self._features(source)}
        if not lacking:
            return None
        asked = {song.id: song for songs in lacking.values() for song in songs}
        cover = registry.find("cover")
        assert cover is not None
        order = {
            "songs": [_some_fields(song, "title", "artist", "album") for song in asked.values()],
            "wanted": {source: [song.id for song in songs] for source, songs in lacking.items()},
            "cover": self._spec(registry.configure("cover", cover, self.settings.features)),
            "retry": self.plan.retry_marker.read_text() if self.plan.retry_marker.exists() else "",
            "store": self._store_identity(),
            **self.settings.model_dump(mode="json", include={"services", "online"}),
        }
        return self._order("lookup", "lookup", order, sizing.looking_up(sum(map(len, lacking.values()))))

    def _store_identity(self) -> str:
        """Answers point at files in the store, so a store that was deleted must not pass for the old one."""
        file = self.settings.cache / "lookups" / "identity"
        _write_once(file, uuid.uuid4().hex.encode())
        self.watched.append(file)
        return file.read_text()

    def _order_shards(self, source: str, lookup: str | None) -> list[str]:
        key = "path" if source == "audio" else source
        asked = {song.id for song in self._lacking().get(source, ())}
        items = []
        for song in self.songs:
            file, given = getattr(song, key, ""), self.social.get(song.id) if source == "social_tags" else None
            if file or given or song.id in asked or (source == "lyrics" and song.title):
                names = ("path",) if source == "audio" else ("path", "title", "lyrics", "cover")
                items.append((_some_fields(song, *names), stamp(file) if file else None, given))
        bits = sizing.shard_bits(source, len(items))
        shards: dict[int, list[Any]] = {}
        for item in items:
            shards.setdefault(int(digest(item[0]["id"])[:8], 16) >> (32 - bits), []).append(item)
        common = {
            "source": source,
            "features": list(map(self._spec, self._features(source))),
            "lookup": lookup if asked else None,
            **self.settings.model_dump(include={"excerpt", "decode_seconds"}),
        }
        stage = "audio" if source == "audio" else "context"
        return [
            self._order(stage, f"{source}{shard}", {**common, "songs": songs}, sizing.extraction(source, len(songs)))
            for shard, songs in sorted(shards.items())
        ]

    def _order_stems(self) -> str | None:
        paths = {song.id: song.path for song in self.songs if song.path}
        for name in self.settings.stems:
            if name not in paths:
                raise UserError(f"stems: no song with audio has the id {name!r}.{nearest(name, paths)}")
        if not self.settings.stems:
            return None
        songs = [(name, paths[name], stamp(paths[name])) for name in self.settings.stems]
        order = {"songs": songs, **self.settings.model_dump(include={"excerpt", "decode_seconds"})}
        return self._order("stems", "stems", order, sizing.extraction("audio", len(songs)))

    def _order(self, stage: str, name: str, order: dict[str, Any], needs: dict[str, int]) -> str:
        """Write a job's order unless it is there already, and return the path of its output."""
        code = code_fingerprint(module_file(WORKERS[stage]))
        content = json.dumps({**order, "cache": self.settings.cache, "code": code}, default=str).encode()
        job = f"{name}.{digest(content)[:16]}"
        self.plan.jobs.setdefault(stage, {})[job] = needs
        _write_once(Path(self.plan.order(stage, job)), content)
        return self.plan.output(stage, job)

    def _write_data(self, name: str, content: bytes) -> str:
        file = self.plan.work / "data" / f"{name}.{digest(content)[:16]}.npz"
        _write_once(file, content)
        self.plan.data.append(str(file))
        return str(file)


def _write_once(file: Path, content: bytes) -> None:
    if not file.exists():
        write_atomically(file, content)


def _some_fields(song: Song, *names: str) -> dict[str, str]:
    return {name: value for name in ("id", *names) if (value := getattr(song, name))}


def _fold_count(corpus: Corpus, settings: Settings) -> int:
    """Return the most folds that there can be. Unusable songs and duplicates may yet make them fewer."""
    labelled = (corpus.labels.truth != UNKNOWN).any(axis=1)
    songs = [song for song, is_labelled in zip(corpus.songs, labelled, strict=True) if is_labelled]
    if songs[0].fold:
        count, advice = len({song.fold for song in songs}), "the `fold` column has one value: give two or more"
    else:
        count = min(settings.folds, len({song.group or (song.id,) for song in songs}))
        advice = f"all labelled songs have the same {settings.group_by}: set `group_by` to `album` or `none`"
    if count < 2:
        raise UserError(f"there is nothing to test on, as {advice}")
    return count
