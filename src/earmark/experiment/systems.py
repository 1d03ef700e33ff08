"""The systems: each a set of features and a learner."""

import importlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from earmark._util.code import PACKAGE, code_digest
from earmark.errors import UserError, nearest
from earmark.experiment import recipes
from earmark.features import registry
from earmark.learning.base import Learner
from earmark.options import validate
from earmark.settings import Settings

LEARNERS = {"booster": "earmark.learning.boosting", "svm": "earmark.learning.svm", "fusion": "earmark.learning.fusion"}
FALLBACK = "mfcc"  # for a model that would otherwise have no audio feature
RECORDING = "recording"  # finds duplicates


@dataclass(frozen=True)
class System:
    """A set of features, and the learner that is given them."""

    name: str
    features: tuple[str, ...]
    learner: str = "booster"
    arguments: dict[str, Any] = field(default_factory=dict)  # for the learner, beside the user's options

    def new_learner(self, options: Mapping[str, Any], seed: int) -> Learner:
        """Return the learner, not yet fitted."""
        module = learner_module(self.learner)
        return module.Learner(validate(module.Options, options), seed, **self.arguments)


def learner_module(learner: str) -> ModuleType:
    """Import a learner."""
    return importlib.import_module(LEARNERS[learner])


def learner_code(learner: str) -> str:
    """Return the digest of a learner's own code, which holds its `VERSION`."""
    path = PACKAGE.joinpath(*LEARNERS[learner].split(".")[1:])
    return code_digest(path if path.is_dir() else path.with_suffix(".py"), ("earmark.learning.",))


def _labrosa(name: str, **weights: int) -> System:
    """The weights are those of Table 1 in Mandel and Ellis 2008."""
    named = {f"labrosa_{block}": weight for block, weight in weights.items()}
    return System(name, tuple(named), "svm", {"weights": named})


_FOUCARD = (
    *("mfcc", "mfcc_hmm32", "mfcc_hmm64", "drums", "instruments", "psychoacoustic"),
    *("social_tags", "lyrics_topics16", "lyrics_topics32", "lyrics_emotions", "cover"),
)
PAPERS = (
    *(System(name, (name,)) for name in _FOUCARD),
    System("concatenated", ("mfcc", "drums", "psychoacoustic", "social_tags", "lyrics_topics16")),
    _labrosa("labrosa_v1", spectral=1),
    _labrosa("labrosa_v2", spectral=2, temporal=1),
    _labrosa("labrosa_v3", spectral=2, temporal=1, stereo=1),
)


def all_systems(settings: Settings) -> dict[str, System]:
    """Return every system that these settings know, in the order in which they are shown."""
    own = [
        registry.configure(name, settings) for file in settings.feature_files for name in registry.own_file(file).names
    ]
    names = (*settings.tables, *(feature.name for feature in own))
    systems = (
        *PAPERS,
        *(System(name, (name,)) for name in names),
        *(System(name, (name,), "fusion") for name in settings.networks),
        System("lyrics_embedding", ("lyrics_embedding",), "fusion"),
        System("musicnn", recipes.MUSICNN, "fusion"),
        System("best_handcrafted", recipes.HANDCRAFTED, "fusion"),
        System(
            "best",
            (*recipes.BEST, *settings.tables, *settings.networks, *(each.name for each in own if each.is_savable)),
            "fusion",
        ),
    )
    for name in (*names, *settings.networks):
        if not re.fullmatch(r"\w[\w .+-]*", name):
            raise UserError(
                f"{name!r} cannot name a table, a network or a feature: use letters, digits, spaces and _ . + -"
            )
        if name in registry.built_in() or sum(system.name == name for system in systems) > 1:
            raise UserError(f"the name {name!r} is taken: give your table, network or feature file another")
    return {system.name: system for system in systems}


def chosen_systems(settings: Settings) -> list[System]:
    """Return the systems that the settings ask for. Refuse unknown systems, features, learners and options."""
    for name in settings.features:
        if name in settings.networks:
            raise UserError(f"features: give the options of {name!r} under `networks`")
        for variant in (name, *registry.find(name, settings).names):
            registry.configure(variant, settings)
    for name, options in settings.learners.items():
        if name not in LEARNERS:
            raise UserError(f"learners: there is no learner {name!r}.{nearest(name, LEARNERS)}")
        validate(learner_module(name).Options, options, where=f"learners.{name}")
    systems = all_systems(settings)
    for name in settings.systems or ():
        if name not in systems:
            raise UserError(f"systems: there is no system {name!r}.{nearest(name, systems)}")
    return [system for system in systems.values() if not settings.systems or system.name in settings.systems]


def model_features(settings: Settings) -> list[str]:
    """Return what the model may learn from. It is `best`, but costs no audio work that the chosen systems do not."""
    used = {name for system in chosen_systems(settings) for name in system.features}
    sources = set(feature_sources(used, settings).values()) - {"audio"}
    free = [name for name, source in feature_sources(recipes.BEST, settings).items() if source in sources]
    return [name for name in all_systems(settings)["best"].features if name in used or name in free]


def wanted_features(settings: Settings) -> dict[str, str]:
    """Return the source of each feature that an evaluation and its model need, if the songs have that source."""
    names = [name for system in chosen_systems(settings) for name in system.features]
    wanted = feature_sources([*names, *model_features(settings)], settings)
    return wanted | ({FALLBACK: "audio"} if "audio" in wanted.values() else {}) | {RECORDING: "audio"}


def for_model_only(settings: Settings) -> Settings:
    """Return settings that give the same model, without the work of the other systems where that is possible."""
    has_best = any(system.name == "best" for system in chosen_systems(settings))
    return settings.model_copy(update={"systems": ["best"]}) if has_best else settings


def titled_features(settings: Settings) -> set[str]:
    """Return the features that describe titles even if no song has lyrics: those of systems that were named alone."""
    return {each.features[0] for each in chosen_systems(settings) if settings.systems and len(each.features) == 1}


def feature_sources(names: Iterable[str], settings: Settings) -> dict[str, str]:
    """Return the source of each of these that is a feature, and not a table."""
    return {name: registry.find(name, settings).source for name in names if name not in settings.tables}
