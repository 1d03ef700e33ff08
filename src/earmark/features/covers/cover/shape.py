"""The two shape descriptors of MPEG-7, and the figure of a picture that they describe."""

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from earmark.features.covers.cover.picture import Pixels

Mask = NDArray[np.bool_]

ANGULAR_ORDERS = 12
RADIAL_ORDERS = 3
CONTOUR_PEAKS = 10
CONTOUR_COLUMNS = (
    "circularity",
    "eccentricity",
    "smoothed_circularity",
    "smoothed_eccentricity",
    "peaks",
    *(f"height{rank}" for rank in range(CONTOUR_PEAKS)),
    *(f"position{rank}" for rank in range(1, CONTOUR_PEAKS)),
)

# fmt: off
_REGION_CODE_EDGES = (
    0.003585473, 0.007418411, 0.011535520, 0.015982337, 0.020816302, 0.026111312, 0.031964674, 0.038508176,
    0.045926586, 0.054490513, 0.064619488, 0.077016351, 0.092998687, 0.115524524, 0.154032694,
)
# fmt: on
_CONTOUR_POINTS = 256
# The standard's measure of smoothing: 3.8 (passes / points^2)^0.6, where a pass adds a variance of half a point.
_HEIGHTS = np.linspace(0.02, 1, 50)
_VARIANCES = (_HEIGHTS / 3.8) ** (1 / 0.6) / 2
_LOWEST_TOP_PEAK = 0.09


def figure(grey: Pixels) -> Mask:
    """Split the picture into dark and light by Otsu's threshold, and return the side that has less of the border."""
    light = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1].astype(bool)
    border = np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]])
    return ~light if border.mean() > 0.5 else light


def region_shape(mask: Mask) -> NDArray[np.intp]:
    """Return 35 codes from 0 to 15: the angular radial transform by angular order, then radial order, less (0, 0)."""
    rows, columns = np.nonzero(mask)
    if len(rows) < 2:
        return np.zeros(ANGULAR_ORDERS * RADIAL_ORDERS - 1, np.intp)
    points = (columns - columns.mean()).astype(np.float32) + 1j * (rows - rows.mean()).astype(np.float32)
    radii = np.abs(points)
    # The disc reaches the far edge of the farthest pixel.
    radial = np.cos(np.arange(RADIAL_ORDERS, dtype=np.float32)[:, None] * (np.pi * radii / (radii.max() + 0.5)))
    turn = points / np.maximum(radii, 1e-6)
    terms, moments = radial.astype(np.complex64), []
    for _ in range(ANGULAR_ORDERS):
        moments.append(np.abs(terms.mean(axis=1)))
        terms *= turn
    return np.searchsorted(_REGION_CODE_EDGES, np.ravel(moments)[1:], side="right")


def contour_shape(mask: Mask) -> NDArray[np.floating]:
    """Return `CONTOUR_COLUMNS` for the outline of the mask's largest piece, or zeros if it has none.

    A peak of the curvature scale space is a hollow in the outline. Its height is the smoothing that fills it, and its
    position is the share of the outline that lies between the highest peak and it.
    """
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outline = max(outlines, key=cv2.contourArea, default=None)
    if outline is None or cv2.contourArea(outline) < 4:
        return np.zeros(len(CONTOUR_COLUMNS))
    corners = np.append(outline[:, 0], outline[0], axis=0) @ np.array([1, 1j])
    along = np.append(0, np.abs(np.diff(corners)).cumsum())
    points = np.interp(np.linspace(0, along[-1], _CONTOUR_POINTS, endpoint=False), along, corners)

    frequencies = 2 * np.pi * scipy.fft.fftfreq(_CONTOUR_POINTS, 1 / _CONTOUR_POINTS)
    smoothed = scipy.fft.fft(points) * np.exp(-np.minimum(np.outer(_VARIANCES, np.square(frequencies)) / 2, 100))
    velocity, acceleration = (
        scipy.fft.ifft(1j * frequencies * smoothed),
        scipy.fft.ifft(-np.square(frequencies) * smoothed),
    )
    turning = (velocity.conj() * acceleration).imag / np.maximum(np.square(np.abs(velocity)), 1e-12)
    # OpenCV's outlines turn one way, which makes this negative where they bulge. A circle has 2 pi; the margin keeps
    # the pixel steps of a straight side from counting as hollows.
    levels, positions = _peaks(turning > 0.1)

    heights, offsets = np.zeros((2, CONTOUR_PEAKS))
    heights[: len(levels)], offsets[: len(levels)] = _HEIGHTS[levels], (positions - positions[:1]) % 1
    convex = scipy.fft.ifft(smoothed[levels[0]]) if len(levels) else points
    return np.concatenate([_proportions(points), _proportions(convex), [len(levels)], heights, offsets[1:]])


def _peaks(hollow: Mask) -> tuple[NDArray[np.intp], NDArray[np.floating]]:
    """Return the top level and position of the highest arches in a (levels, points) scale space, highest first."""
    # Cut the closed outline where no arch is.
    hollow = np.roll(hollow, -hollow.sum(axis=0).argmin(), axis=1)
    _, arches, boxes, _ = cv2.connectedComponentsWithStats(hollow.astype(np.uint8))
    tops = boxes[:, cv2.CC_STAT_TOP] + boxes[:, cv2.CC_STAT_HEIGHT] - 1
    highest = 1 + np.argsort(-tops[1:], kind="stable")[:CONTOUR_PEAKS]
    if len(highest) and _HEIGHTS[tops[highest[0]]] < _LOWEST_TOP_PEAK:
        highest = highest[:0]
    positions = [np.flatnonzero(arches[tops[arch]] == arch).mean() for arch in highest]
    return tops[highest], np.array(positions) / hollow.shape[1]


def _proportions(points: NDArray[np.complexfloating]) -> tuple[float, float]:
    """Return an outline's squared perimeter over its area, and the ratio of its principal axes."""
    polygon = np.column_stack([points.real, points.imag]).astype(np.float32)
    circularity = cv2.arcLength(polygon, closed=True) ** 2 / max(cv2.contourArea(polygon), 1)
    # A pixel's own variance keeps the ratio finite for a line.
    minor, major = np.linalg.eigvalsh(np.cov(polygon.T)) + 1 / 12
    return circularity, np.sqrt(major / minor)
