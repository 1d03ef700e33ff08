"""The systems: each a set of features and a learner."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from earmark.experiment import recipes
from earmark.learning.base import Learner
from earmark.options import validate

LEARNERS = {"booster": "earmark.learning.boosting", "svm": "earmark.learning.svm", "fusion": "earmark.learning.fusion"}


@dataclass(frozen=True)
class System:
    name: str
    features: tuple[str, ...]
    learner: str = "booster"
    arguments: dict[str, Any] = field(default_factory=dict)  # for the learner, beside the user's options

    def new_learner(self, options: Mapping[str, Any], seed: int) -> Learner:
        module = learner_module(self.learner)
        return module.Learner(validate(module.Options, options), seed, **self.arguments)


def learner_module(learner: str) -> ModuleType:
    return importlib.import_module(LEARNERS[learner])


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


def all_systems(own: tuple[str, ...], own_savable: tuple[str, ...]) -> dict[str, System]:
    """Return the systems in the order in which they are shown, given the names of a user's tables and features."""
    systems = (
        *PAPERS,
        *(System(name, (name,)) for name in own),
        System("musicnn", recipes.MUSICNN, "fusion"),
        System("best_handcrafted", recipes.HANDCRAFTED, "fusion"),
        System("best", (*recipes.BEST, *own_savable), "fusion"),
    )
    return {system.name: system for system in systems}
