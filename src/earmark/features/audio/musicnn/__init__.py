"""A pretrained embedding: MSD_musicnn (Pons and Serra 2019), which learnt 50 Last.fm tags on the Million Song Dataset.

The 200-wide layer and the 50 logits are averaged over 3 s patches.
"""

from pathlib import Path

import numpy as np

from earmark._util.types import Floats
from earmark.audio.excerpt import Excerpt
from earmark.features.audio._summaries import require_seconds
from earmark.features.audio.musicnn.assets import MSD, fetch
from earmark.features.audio.musicnn.listening import load_network, patches
from earmark.features.base import Asset
from earmark.options import BaseOptions

SOURCE = "audio"
VERSION = 1
ASSETS = {"weights": Asset(lambda given, settings: fetch(given or settings.musicnn_weights), saved=False)}
COLUMNS = [f"penultimate{unit}" for unit in range(200)] + [f"logit{tag}" for tag in range(50)]


class Options(BaseOptions):
    weights: Path | None = None


def extract(excerpt: Excerpt, options: Options) -> Floats:
    """Return the 200-wide layer, then the 50 logits."""
    require_seconds(excerpt, 0.1)
    outputs = load_network(options.weights, MSD)(patches(excerpt))
    return np.concatenate([outputs.penultimate.mean(axis=0), outputs.logits.mean(axis=0)])
