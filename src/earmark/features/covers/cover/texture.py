"""The two texture descriptors of MPEG-7."""

from functools import cache

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from earmark.features.covers.cover.picture import Pixels

EDGE_KINDS = ("vertical", "horizontal", "diagonal45", "diagonal135", "nondirectional")
OCTAVES = 5
DIRECTIONS = 6
TEXTURE_SIDE = 128

_ROOT2 = np.sqrt(2)
# Weights of a block's top left, top right, bottom left and bottom right quarters.
_EDGE_FILTERS = np.array(
    [[1, -1, 1, -1], [1, 1, -1, -1], [_ROOT2, 0, 0, -_ROOT2], [0, _ROOT2, -_ROOT2, 0], [2, -2, -2, 2]]
)
_WEAKEST_EDGE = 11
_EDGE_LEVELS = np.array(
    [
        [0.010867, 0.057915, 0.099526, 0.144849, 0.195573, 0.260504, 0.358031, 0.530128],
        [0.012266, 0.069934, 0.125879, 0.182307, 0.243396, 0.314563, 0.411728, 0.564319],
        [0.004193, 0.025852, 0.046860, 0.068519, 0.093286, 0.123490, 0.161505, 0.228960],
        [0.004174, 0.025924, 0.046232, 0.067163, 0.089655, 0.115391, 0.151904, 0.217745],
        [0.006778, 0.051667, 0.108650, 0.166257, 0.224226, 0.285691, 0.356375, 0.450972],
    ]
)


def edge_histogram(rgb: Pixels) -> NDArray[np.intp]:
    """Return 80 codes from 0 to 7: in each of 4 x 4 regions, the share of blocks that hold each of `EDGE_KINDS`."""
    height, width = rgb.shape[:2]
    half = max(1, int(np.sqrt(height * width / 1100)) // 2)
    rows, columns = height // (2 * half), width // (2 * half)
    grey = (rgb[..., 0].astype(np.uint16) + rgb[..., 1] + rgb[..., 2]) // 3
    blocks = grey[: 2 * half * rows, : 2 * half * columns].reshape(rows, 2, half, columns, 2, half)
    quarters = blocks.mean(axis=(2, 5)).transpose(0, 2, 1, 3).reshape(-1, 4)
    strengths = np.abs(quarters @ _EDGE_FILTERS.T)
    regions = np.add.outer(4 * (8 * half * np.arange(rows) // height), 8 * half * np.arange(columns) // width).ravel()
    counts = np.bincount(5 * regions + strengths.argmax(axis=1), strengths.max(axis=1) >= _WEAKEST_EDGE, minlength=80)
    shares = counts.reshape(16, 5) / np.bincount(regions)[:, None]
    return np.abs(shares[..., None] - _EDGE_LEVELS).argmin(axis=2).ravel()


def homogeneous_texture(grey: Pixels) -> NDArray[np.floating]:
    """Return the mean and deviation of grey, then the log energy of 30 frequency channels, then its log deviation.

    Channels run from the coarsest octave to the finest, and within each by steps of 30 degrees from horizontal stripes.
    """
    square = cv2.resize(grey, (TEXTURE_SIDE, TEXTURE_SIDE), interpolation=cv2.INTER_AREA).astype(np.float64)
    # The standard takes its spectrum from projections, which see only the inscribed disc.
    offsets = np.arange(TEXTURE_SIDE) - (TEXTURE_SIDE - 1) / 2
    disc = np.hypot(offsets[:, None], offsets) < TEXTURE_SIDE / 2
    power = np.square(np.abs(scipy.fft.rfft2((square - square.mean()) * disc, norm="ortho"))).ravel()
    gains = _channel_gains()
    energies = gains @ power / len(power)
    deviations = np.sqrt(np.maximum(np.square(gains) @ np.square(power) / len(power) - np.square(energies), 0))
    return np.concatenate([[square.mean(), square.std()], np.log10(1 + energies), np.log10(1 + deviations)])


@cache
def _channel_gains() -> NDArray[np.floating]:
    """Return (30, frequencies) power gains: Gaussians in radius and angle, which cross at half their height."""
    down, across = np.meshgrid(2 * scipy.fft.fftfreq(TEXTURE_SIDE), 2 * scipy.fft.rfftfreq(TEXTURE_SIDE), indexing="ij")
    radius, degrees = np.hypot(down, across).ravel(), np.degrees(np.arctan2(across, down)).ravel()
    octave = 2.0 ** np.arange(1 - OCTAVES, 1)[:, None, None]
    radial = (radius - 0.75 * octave) / (0.25 * octave)
    angular = ((degrees - 30 * np.arange(DIRECTIONS)[:, None] + 90) % 180 - 90) / 15
    # Widths are in half widths at half height. The floor keeps denormal numbers out.
    return np.exp2(-2 * np.minimum(np.square(radial) + np.square(angular), 100)).reshape(OCTAVES * DIRECTIONS, -1)
