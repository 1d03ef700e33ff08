"""The five instrument SVMs as arrays, and their file."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np
from numpy.typing import NDArray

from earmark._util.files import atomic
from earmark._util.types import Floats
from earmark.errors import UserError
from earmark.features.audio.instruments.solo_descriptors import DIMENSIONS

INSTRUMENTS = ("double_bass", "drums", "guitar", "piano", "voice")
# Support vectors are whole numbers of this fraction of a deviation, so that each dimension takes one byte.
STEPS_PER_DEVIATION = 16


class Model(NamedTuple):
    """Gaussian-kernel SVMs that share their support vectors. Platt's sigmoid is folded into `weights` and `biases`."""

    centre: Floats  # (DIMENSIONS,)
    step: Floats  # (DIMENSIONS,)
    vectors: NDArray[np.int8]  # (vectors, DIMENSIONS), in steps from the centre
    weights: Floats  # (vectors, instruments)
    biases: Floats  # (instruments,)

    def probabilities(self, descriptors: Floats) -> Floats:
        """Return (segments, instruments). They need not sum to 1, since instruments play together."""
        log_odds = kernel((descriptors - self.centre) / self.step, self.vectors) @ self.weights + self.biases
        return (0.5 + 0.5 * np.tanh(0.5 * log_odds)).astype(np.float32)

    def save(self, path: Path) -> None:
        """Write the parameters as an .npz file."""
        with atomic(path) as partial, partial.open("wb") as file:
            np.savez_compressed(file, **self._asdict())


def kernel(points: NDArray[np.number], vectors: NDArray[np.number]) -> Floats:
    """Return (points, vectors): exp(-d), where d is the mean squared difference in deviations."""
    left, right = points.astype(np.float32), vectors.astype(np.float32)
    distances = np.vecdot(left, left)[:, None] + np.vecdot(right, right) - 2 * (left @ right.T)
    return np.exp(distances / -(DIMENSIONS * STEPS_PER_DEVIATION**2))


def load(path: Path) -> Model:
    """Read a model, once for as long as its file stays the same."""
    try:
        status = path.stat()
        return _load(path, status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise UserError(f"{path}: cannot read the instrument parameters: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, EOFError, BadZipFile, ZlibError):
        raise UserError(f"{path}: not instrument parameters of this version; train them again from `solos`") from None


@lru_cache(maxsize=1)
def _load(path: Path, *_version: int) -> Model:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        model = Model(*(arrays[name] for name in Model._fields))
    vectors, instruments = len(model.vectors), len(INSTRUMENTS)
    shapes = [(DIMENSIONS,), (DIMENSIONS,), (vectors, DIMENSIONS), (vectors, instruments), (instruments,)]
    if [array.shape for array in model] != shapes or not all(np.isfinite(array).all() for array in model):
        raise ValueError("wrong shapes or values")
    return model
