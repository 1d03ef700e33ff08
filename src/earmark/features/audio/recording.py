"""What identifies a recording across formats and gains. It finds duplicates, and no system learns from it."""

import numpy as np

from earmark._util.types import Floats
from earmark.audio.excerpt import Excerpt
from earmark.audio.spectra import cepstrum
from earmark.features.base import mean_and_variance

SOURCE = "audio"
VERSION = 1
FRAMES_PER_STEP = 8  # 93 ms
STEPS = 320
BANDS_BELOW_5_KHZ = 30
RANGE_DB = 50
START, STATISTICS, CONTOUR = 0, slice(1, 25), slice(25, None)
COLUMNS = [
    "start_seconds",
    *(f"mfcc{index}_{moment}" for moment in ("mean", "std") for index in range(1, 13)),
    *(f"level{step}" for step in range(STEPS)),
]


def extract(excerpt: Excerpt, options: object) -> Floats:
    """Return the excerpt's start, MFCC statistics less the level, and the level's course, padded with zeros."""
    # Codecs drop the highest bands and the quietest cells, so neither may count.
    levels = excerpt.mel_levels()[:, :BANDS_BELOW_5_KHZ]
    mfcc = cepstrum(np.maximum(levels, levels.max() - RANGE_DB), 13)
    mean, variance = mean_and_variance(mfcc[:, 1:]).reshape(2, -1)
    steps = min(STEPS, len(mfcc) // FRAMES_PER_STEP)
    contour = np.zeros(STEPS)
    if steps:
        course = mfcc[: steps * FRAMES_PER_STEP, 0].reshape(steps, -1).mean(axis=1)
        # Ranks, since the fades that shops put on all their clips would outweigh the music in levels.
        ranks = np.searchsorted(np.sort(course), course)
        contour[:steps] = ranks - ranks.mean()
    return np.concatenate([[excerpt.start_seconds], mean, np.sqrt(variance), contour]).astype(np.float32)
