"""Timbre: the mean and variance of the first 13 MFCCs on 23 ms frames (Foucard et al. 2013, section 4.2)."""

from pydantic import Field

from earmark._util.types import Floats
from earmark.audio.excerpt import MFCC_RANGE_DB, Excerpt
from earmark.features.base import mean_and_variance, mean_and_variance_columns
from earmark.options import BaseOptions

SOURCE = "audio"
VERSION = 1


class Options(BaseOptions):
    coefficients: int = Field(13, ge=1, le=40)
    range_db: float = Field(MFCC_RANGE_DB, gt=0, le=80)


def columns(options: Options) -> list[str]:
    """Return the names of the means, then of the variances."""
    return mean_and_variance_columns([f"mfcc{index}" for index in range(options.coefficients)])


def extract(excerpt: Excerpt, options: Options) -> Floats:
    """Return each coefficient's mean over frames, then its variance."""
    return mean_and_variance(excerpt.mfcc(options.coefficients, options.range_db))
