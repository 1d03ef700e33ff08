"""Standardisation of columns that may have missing values."""

from typing import NamedTuple

import numpy as np

from earmark._util.types import Floats


class Scaler(NamedTuple):
    """Each column's mean, and the inverse of its standard deviation, which is 0 for one that does not vary."""

    mean: Floats
    gain: Floats

    @classmethod
    def fit(cls, values: Floats) -> "Scaler":
        """Measure the finite cells of (songs, dimensions) values."""
        finite = np.isfinite(values)
        count = np.maximum(finite.sum(axis=0), 1)
        mean = (values.sum(axis=0, where=finite, dtype=np.float64) / count).astype(np.float32)
        spread = np.sqrt(np.square(values - mean).sum(axis=0, where=finite, dtype=np.float64) / count)
        varies = spread > 1e-6 * np.abs(mean)
        return cls(mean, np.divide(1, spread, out=np.zeros_like(mean), where=varies))

    def transform(self, values: Floats) -> Floats:
        """Return standardised values. A missing one takes the mean, which is 0."""
        standard = np.subtract(values, self.mean, out=np.zeros(values.shape, np.float32), where=np.isfinite(values))
        standard *= self.gain
        return standard
