"""Stereo image: the mean and covariance of the difference of the two channels' MFCCs (Mandel and Ellis 2008, 1.1).

That difference is the cepstrum of the interaural level difference. All mono songs have one and the same vector.
"""

from pydantic import Field

from earmark._util.types import Floats
from earmark.audio.excerpt import Excerpt
from earmark.features.audio._labrosa import BANDS, channel_mfccs, mean_and_covariance, mean_and_covariance_columns
from earmark.options import BaseOptions

SOURCE = "audio"
VERSION = 1


class Options(BaseOptions):
    coefficients: int = Field(20, ge=1, le=BANDS)


def columns(options: Options) -> list[str]:
    """Return the names of the means, log variances and covariances."""
    return mean_and_covariance_columns("difference_mfcc", options.coefficients)


def extract(excerpt: Excerpt, options: Options) -> Floats:
    """Return the means, log variances and covariances of the left channel's MFCCs less the right's."""
    left, right = channel_mfccs(excerpt, options.coefficients)
    return mean_and_covariance(left - right)
