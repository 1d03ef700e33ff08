"""The 50 tag logits of MTT_musicnn (Pons and Serra 2019), which learnt on MagnaTagATune.

It knows the instruments, voices and classical music that `musicnn` does not, and serves the stock tags and search by
words. It has three times the live filters, so it hears only a few evenly spaced patches of 3 s.
"""

from pathlib import Path

import numpy as np
from pydantic import Field

from earmark._util.types import Floats
from earmark.audio.excerpt import Excerpt
from earmark.features.audio._summaries import require_seconds
from earmark.features.audio.musicnn.assets import MTT, fetch
from earmark.features.audio.musicnn.listening import load_network, patches
from earmark.features.base import Asset
from earmark.options import BaseOptions

SOURCE = "audio"
VERSION = 1
ASSETS = {"weights": Asset(lambda given, settings: fetch(given or settings.musicnn_weights, MTT), saved=False)}
FAINT = 0.3  # leaving out the filters that weigh less than this halves the time, and hardly moves the logits
COLUMNS = [f"logit{tag}" for tag in range(50)]


class Options(BaseOptions):
    weights: Path | None = None
    patches: int = Field(2, ge=1, description="How many patches to hear; 30 s have ten.")


def extract(excerpt: Excerpt, options: Options) -> Floats:
    """Return the mean of the logits over the patches."""
    require_seconds(excerpt, 0.1)
    every = patches(excerpt)
    chosen = np.unique(((np.arange(options.patches) + 0.5) * len(every) / options.patches).astype(int))
    return load_network(options.weights, MTT, FAINT)(every[chosen]).logits.mean(axis=0)
