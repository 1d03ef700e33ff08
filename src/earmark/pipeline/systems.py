"""The systems: each a set of features and a learner."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from earmark.errors import UserError, nearest
from earmark.features import registry
from earmark.learning.base import Learner
from earmark.pipeline.learners import learner_module, learner_options
from earmark.settings import Settings, SystemEntry

SCORES = "scores"  # in place of the learner of a system that was run elsewhere
FALLBACK = "mfcc"  # for a model that would otherwise have no audio feature
RECORDING = "recording"  # finds duplicates

# The features that each system of the fusion learner is given, where they have data.
_DESCRIPTORS = ("mfcc", "rhythm", "tonality", "contrast", "dynamics", "modulation")

MUSICNN = ("musicnn",)
HANDCRAFTED = (*_DESCRIPTORS, "labrosa_spectral")
# The papers' other audio features add nothing beside the network, and would slow the tagging of new files.
BEST = (*MUSICNN, *_DESCRIPTORS, "cover", "social_words", "lyrics_words", "lyrics_embedding", "lyrics_emotions")


@dataclass(frozen=True)
class System:
    """A set of features, and the learner that is given them."""

    name: str
    features: tuple[str, ...]
    learner: str = "booster"
    arguments: dict[str, Any] = field(default_factory=dict)  # for the learner, beside the user's options
    options: dict[str, Any] = field(default_factory=dict)  # the user's, for this system alone

    def new_learner(self, options: Mapping[str, Any], seed: int) -> Learner:
        """Return the learner, not yet fitted. The system's own options are laid over `options`."""
        checked = learner_options(self.learner, {**options, **self.options}, where=f"systems.{self.name}")
        return learner_module(self.learner).Learner(checked, seed, **self.arguments)

    def only(self, features: Iterable[str]) -> "System":
        """Return the system with some of its features. Its `arguments` are all by feature."""
        kept = tuple(features)
        arguments = {key: {name: by_name[name] for name in kept} for key, by_name in self.arguments.items()}
        return replace(self, features=kept, arguments=arguments)

    def ablations(self) -> list["System"]:
        """Return the system without each of its features in turn."""
        return [
            replace(self.only(name for name in self.features if name != left), name=f"{self.name} without {left}")
            for left in self.features
        ]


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
        System("musicnn", MUSICNN, "fusion"),
        System("best_handcrafted", HANDCRAFTED, "fusion"),
        System(
            "best",
            (*BEST, *settings.tables, *settings.networks, *(each.name for each in own if each.is_savable)),
            "fusion",
        ),
        *(System(name, (), SCORES) for name in settings.scores),
    )
    for name in (*names, *settings.networks, *settings.scores):
        _check_name(name)
        if name in registry.built_in() or sum(system.name == name for system in systems) > 1:
            raise UserError(f"the name {name!r} is taken: give your table, network, scores or feature file another")
    return {system.name: system for system in systems}


def _check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .+-]*", name):
        raise UserError(
            f"{name!r} cannot name a table, a network, a feature or a system: use letters, digits, spaces and _ . + -"
        )
    if name == "chance":
        raise UserError("the name 'chance' is taken: the results use it for a random ranking")


def chosen_systems(settings: Settings) -> list[System]:
    """Return the systems that the settings ask for. Refuse unknown systems, features, learners and options."""
    for name in settings.features:
        if name in settings.networks:
            raise UserError(f"features: give the options of {name!r} under `networks`")
        for variant in (name, *registry.find(name, settings).names):
            registry.configure(variant, settings)
    for name, options in settings.learners.items():
        learner_options(name, options, where=f"learners.{name}")
    known = all_systems(settings)
    chosen = {name: each for name, each in known.items() if not settings.systems or each.learner == SCORES}
    given: dict[str, System] = {}
    for entry in settings.systems or ():
        system = _named(entry, known, settings, "systems") if isinstance(entry, str) else _own(entry, known, settings)
        if given.setdefault(system.name, system) != system:
            raise UserError(f"systems: two different systems have the name {system.name!r}")
    chosen |= given
    for name in settings.ablate:
        chosen[name] = chosen.get(name) or _named(name, known, settings, "ablate")
        if len(chosen[name].features) < 2:
            raise UserError(f"ablate: {name!r} needs two features or more, so that one can be left out")
    return [chosen[name] for name in {**known, **chosen} if name in chosen]


def _named(name: str, known: Mapping[str, System], settings: Settings, key: str) -> System:
    """Return a known system, or a built-in feature alone."""
    if name in known:
        return known[name]
    if name.rstrip("0123456789") not in registry.built_in():
        raise UserError(f"{key}: there is no system {name!r}.{nearest(name, [*known, *registry.built_in()])}")
    return System(name, (registry.configure(name, settings).name,))


def _own(entry: SystemEntry, known: Mapping[str, System], settings: Settings) -> System:
    _check_name(entry.name)
    if entry.name == "best" or entry.name in settings.scores:
        raise UserError(f"systems: the name {entry.name!r} is taken: give your system another")
    if entry.features:
        for name in entry.features:
            if name not in settings.tables:
                registry.configure(name, settings)
        base = System(entry.name, tuple(entry.features))
    else:
        base = _named(entry.name, known, settings, "systems")
    learner = entry.learner or base.learner
    system = System(
        entry.name, base.features, learner, base.arguments if learner == base.learner else {}, entry.options
    )
    system.new_learner(settings.learners.get(learner, {}), settings.seed)  # refuses wrong options before any work
    return system


def model_features(settings: Settings) -> list[str]:
    """Return what the model may learn from. It is `best`, but costs no audio work that the chosen systems do not."""
    used = {name for system in chosen_systems(settings) for name in system.features}
    sources = set(feature_sources(used, settings).values()) - {"audio"}
    free = [name for name, source in feature_sources(BEST, settings).items() if source in sources]
    return [name for name in all_systems(settings)["best"].features if name in used or name in free]


def wanted_features(settings: Settings) -> dict[str, str]:
    """Return the source of each feature that an evaluation and its model need, if the songs have that source."""
    names = [name for system in chosen_systems(settings) for name in system.features]
    wanted = feature_sources([*names, *model_features(settings)], settings)
    return wanted | ({FALLBACK: "audio"} if "audio" in wanted.values() else {}) | {RECORDING: "audio"}


def for_model_only(settings: Settings) -> Settings:
    """Return settings that give the same model, without the work of the other systems where that is possible."""
    has_best = any(system.name == "best" for system in chosen_systems(settings))
    return settings.model_copy(update={"systems": ["best"], "ablate": []}) if has_best else settings


def titled_features(settings: Settings) -> set[str]:
    """Return the features that describe titles even if no song has lyrics: those of systems that were named alone."""
    return {each.features[0] for each in chosen_systems(settings) if settings.systems and len(each.features) == 1}


def feature_sources(names: Iterable[str], settings: Settings) -> dict[str, str]:
    """Return the source of each of these that is a feature, and not a table."""
    return {name: registry.find(name, settings).source for name in names if name not in settings.tables}
