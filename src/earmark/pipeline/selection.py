"""Which systems a run can hold, and the features that they need."""

import re
from collections.abc import Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from earmark.errors import Missing, UserError, nearest
from earmark.experiment import recipes
from earmark.experiment.systems import LEARNERS, System, all_systems, learner_module
from earmark.features import registry
from earmark.features.audio.musicnn import weights as musicnn_weights
from earmark.features.lyrics.lyrics_emotions.glasgow import fetch_lexicon
from earmark.features.lyrics.lyrics_emotions.norms import read_norms
from earmark.features.registry import Feature
from earmark.options import validate
from earmark.settings import Settings

NO_LEXICON = "it needs a lexicon: set `lexicon` to a table of word norms, or `online: true` to fetch the Glasgow Norms"


@dataclass
class Selection:
    systems: list[System] = field(default_factory=list)
    features: dict[str, Feature] = field(default_factory=dict)
    model_features: list[str] = field(default_factory=list)
    learners: dict[str, dict[str, Any]] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # system: why
    notes: list[str] = field(default_factory=list)
    is_final: bool = True  # false if a download failed, which the next run tries again


def check_names(settings: Settings) -> dict[str, System]:
    """Refuse unknown systems, features, learners and options, and return every system that these settings know."""
    own = {
        name: registry.configure(name, module, settings.features)
        for module in map(registry.load_file, settings.feature_files)
        for name in registry.names(module)
    }
    ours = all_systems((), ())
    features = {name for system in ours.values() for name in system.features}
    for name in (*own, *settings.tables):
        if not re.fullmatch(r"\w[\w .+-]*", name):
            raise UserError(f"{name!r} cannot name a table or a feature: use letters, digits, spaces and _ . + -")
        if name in ours or registry.find(name) or (name in own and name in settings.tables):
            raise UserError(f"the name {name!r} is taken: give your table or feature file another")
    for name in settings.features:
        if (module := registry.find(name, settings.feature_files)) is None:
            raise UserError(f"features: there is no feature {name!r}.{nearest(name, [*features, *own])}")
        for variant in registry.names(module):
            registry.configure(variant, module, settings.features)
    for name, options in settings.learners.items():
        if name not in LEARNERS:
            raise UserError(f"learners: there is no learner {name!r}.{nearest(name, LEARNERS)}")
        validate(learner_module(name).Options, options, where=f"learners.{name}")
    savable = (name for name, feature in own.items() if feature.is_savable)
    systems = all_systems((*settings.tables, *own), (*settings.tables, *savable))
    for name in settings.systems or ():
        if name not in systems:
            raise UserError(f"systems: there is no system {name!r}.{nearest(name, systems)}")
    if settings.lexicon:
        read_norms(settings.lexicon)
    return systems


def select(settings: Settings, systems: dict[str, System], sources: Set[str], *, has_titles: bool) -> Selection:
    """Return what to run, given the sources that some song has or may get by a look-up."""
    chosen = Selection(learners={name: settings.learners.get(name, {}) for name in LEARNERS})
    reasons: dict[str, str] = {}

    def has(name: str, *, titles: bool = False) -> bool:
        if name in settings.tables or name in chosen.features:
            return True
        module = registry.find(name, settings.feature_files)
        assert module is not None
        feature = registry.configure(name, module, settings.features)
        if feature.source not in sources and not (titles and feature.takes_titles):
            reasons.setdefault(name, f"no song has {feature.source.replace('_', ' ').replace('cover', 'a cover')}")
            return False
        if name in reasons and feature.source in sources:
            return False
        try:
            chosen.features[name] = _equip(feature, settings)
        except Missing as missing:
            reasons[name] = str(missing)
            chosen.notes.append(f"{name} is left out: {missing}")
            chosen.is_final &= str(missing) == NO_LEXICON
        return name in chosen.features

    for system in systems.values():
        if not settings.systems or system.name in settings.systems:
            titles = has_titles and bool(settings.systems) and len(system.features) == 1
            if features := tuple(name for name in system.features if has(name, titles=titles)):
                chosen.systems.append(replace(system, features=features))
            else:
                chosen.left_out[system.name] = reasons[system.features[0]]
    if not chosen.systems:
        why = "; ".join(f"{name}: {reason}" for name, reason in chosen.left_out.items()) if settings.systems else ""
        raise UserError(
            f"no system can run ({why or 'no song has audio, lyrics, a cover, social tags or a table row'})"
        )

    # The model is `best`. Where that system is not run, it costs no audio work beyond the MFCCs.
    used = {name for system in chosen.systems for name in system.features}
    used_sources = {feature.source for feature in chosen.features.values()}
    chosen.model_features = [
        name
        for name in systems["best"].features
        if name in used or (name in recipes.BEST and _source(name) in used_sources - {"audio"} and has(name))
    ]
    if "audio" in used_sources and not any(_source(name) == "audio" for name in chosen.model_features) and has("mfcc"):
        chosen.model_features.append("mfcc")
    has("recording")
    return chosen


def _source(name: str) -> str | None:
    return getattr(registry.find(name), "SOURCE", None)


def _equip(feature: Feature, settings: Settings) -> Feature:
    """Give a feature the file that it needs from outside, or raise `Missing`."""
    files: dict[str, Path] = {}
    if feature.name == "musicnn":
        files["weights"] = musicnn_weights.fetch(settings.musicnn_weights)
    elif feature.name == "lyrics_emotions":
        lexicon = settings.lexicon or fetch_lexicon(
            settings.services, settings.cache / "lookups", online=settings.online
        )
        if lexicon is None:
            raise Missing(NO_LEXICON)
        files["lexicon"] = lexicon
    feature = feature.with_files(**files)
    for file in feature.data_files:
        if not file.exists():
            raise UserError(f"features.{feature.name}: there is no file at {file}")
    return feature
