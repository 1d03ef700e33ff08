"""Learn music tags from audio, lyrics, covers and social tags, and tag new songs."""

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from earmark.experiment.tagging import Tagger

__version__ = "0.1.0"


def load(
    model: str | PathLike[str],
    *,
    musicnn_weights: str | PathLike[str] | None = None,
    feature_files: Iterable[str | PathLike[str]] = (),
) -> "Tagger":
    """Open a `model.earmark`. The keywords mean what the settings of the same names do."""
    from earmark.experiment.tagging import Tagger  # here, as every start of the workflow imports this package

    return Tagger(model, musicnn_weights=musicnn_weights, feature_files=feature_files)
