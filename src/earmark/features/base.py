"""The form of a feature file.

A feature is a module that defines:

`SOURCE`
    What it describes, and so what `extract` is given: "audio" (an `Excerpt`), "lyrics" (text as it was found),
    "cover" (the bytes of an image file) or "social_tags" (a dict of tag to relevance).
`extract(source, options)`
    The per-song step, a pure function. It returns a finite vector, or raises `earmark.errors.Missing` with the reason.
`COLUMNS`, or `columns(options)`
    The name of each dimension.

and may define:

`VERSION`
    Built-in features only. It rises whenever the numbers move, through shared code too; a test holds it to that.
`extract_batch(sources, options)`, with `BATCH`
    In place of `extract`: it is given up to `BATCH` (16) songs, and returns a vector or a `Missing` for each.
`ASSETS`
    The weights or data that it needs from outside: an `Asset` for each of the options that will hold their paths.
`Options`
    A `BaseOptions` class with the options of `extract`, which users set under `features: {name: {...}}`.
    The content of a file or folder in an option of type `Path` is part of the feature's cache key.
`FILES`
    Paths of data files that `extract` reads, whose content is part of the key too.
`TITLES`
    If true, a song that has no lyrics is described by its title.
`Fitted`, with `FitOptions`
    A step that learns from the training songs (`FittedStep`). `extract` may then return an array of any shape or a
    dict of text to number, and the step names the columns. To go into a model, it also needs `arrays()`, its
    fitted state as a dict of arrays, and `restore(arrays)`, which takes that back and returns the step.
`VARIANTS`
    Names under which the feature appears in place of the file's, each with its values for `FitOptions`.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from earmark._util.types import Floats

Value = Floats | dict[str, float]
Arrays = dict[str, NDArray[Any]]


class Asset(NamedTuple):
    """`fetch(given, settings)` is given the option's path, if it has one, and the run's `Settings`.

    It returns the path to use, or raises `Missing`; `Failed` if another try may work. It runs on the submitting host
    first, so that nodes need no network. A model holds the bytes of an asset that is `saved`, and fetches any other.
    """

    fetch: Callable[[Path | None, Any], Path]
    saved: bool = True


class FittedStep(Protocol):
    """Sees what `extract` returned, for songs that are not missing. Never sees a label."""

    def __init__(self, options: Any, seed: int) -> None: ...

    def fit(self, values: Sequence[Any]) -> Self:
        """Learn from the training songs, or raise `Missing` if they are too few. `values` may load on access."""

    def transform(self, values: Sequence[Any]) -> Floats:
        """Return (songs, columns), with a row of NaN for a song that has nothing to describe."""

    def get_feature_names_out(self) -> Sequence[str]: ...


def mean_and_variance(frames: NDArray[np.floating]) -> Floats:
    """Integrate (frames, descriptors) over time: all means, then all variances."""
    moments = frames.mean(axis=0, dtype=np.float64), frames.var(axis=0, dtype=np.float64)
    return np.concatenate(moments).astype(np.float32)


def mean_and_variance_columns(descriptors: Sequence[str]) -> list[str]:
    """Name what `mean_and_variance` returns."""
    return [f"{descriptor}_{moment}" for moment in ("mean", "var") for descriptor in descriptors]
