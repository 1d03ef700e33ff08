"""Learn music tags from audio, lyrics, covers and social tags, and tag new songs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from earmark.api import evaluate, extract, read_corpus, train
    from earmark.pipeline.tagger import load

__all__ = ["evaluate", "extract", "load", "read_corpus", "train"]
__version__ = "0.3.0"


def __getattr__(name: str) -> Any:
    """Import a call when it is first used, as every command and worker imports this package."""
    if name not in __all__:
        raise AttributeError(f"module 'earmark' has no attribute {name!r}")
    return getattr(import_module("earmark.pipeline.tagger" if name == "load" else "earmark.api"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
