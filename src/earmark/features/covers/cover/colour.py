"""The four colour descriptors of MPEG-7, and plain histograms. Each takes (height, width, 3) RGB."""

from functools import cache

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from earmark.features.covers.cover.picture import Pixels

DOMINANT_COLOURS = 8
HISTOGRAM_CHANNELS = ("red", "green", "blue", "hue", "saturation", "value")
HISTOGRAM_BINS = 8

# Colour structure cuts the HMMD space by max - min, from grey to vivid, and then each part by hue and brightness.
_DIFFERENCE_FLOORS = np.array([0, 6, 20, 60, 110])
_HUE_LEVELS = {256: (1, 4, 16, 16, 16), 64: (1, 4, 4, 8, 8)}
_SUM_LEVELS = {256: (32, 8, 4, 4, 4), 64: (8, 4, 4, 2, 1)}
_STRUCTURE_CODES = (0, 0.037, 0.08, 0.195, 0.32, 1), (1, 26, 46, 81, 116, 256)

_YCBCR = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]) / 255
_ZIGZAG = (0, 0, 1, 2, 1, 0), (0, 1, 0, 0, 1, 2)
_LUMA_DC_CODES = (0, 64, 96, 160, 192, 256), (0, 8, 16, 48, 56, 64)
_CHROMA_DC_CODES = (64, 96, 112, 144, 160, 192), (0, 8, 16, 48, 56, 63.9)
_AC_CODES = (-256, -128, -64, 64, 128, 256), (0.5, 4.5, 8.5, 24.5, 28.5, 31.9)

# Dominant colours that are closer than this in CIE LUV are one colour.
_SAME_COLOUR = 16


def histograms(rgb: Pixels) -> NDArray[np.floating]:
    """Return the share of pixels in 8 equal bins of each of `HISTOGRAM_CHANNELS`."""
    spaces = [rgb, cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)]
    counts = [cv2.calcHist(spaces, [channel], None, [HISTOGRAM_BINS], [0, 256]) for channel in range(6)]
    return np.ravel(counts) / rgb[..., 0].size


def scalable_colour(rgb: Pixels) -> NDArray[np.floating]:
    """Return the 64 Haar coefficients that describe the HSV histogram at 8 hues, 2 saturations and 4 values."""
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)
    shares = cv2.calcHist([hsv], [0, 1, 2], None, [16, 4, 4], [0, 256] * 3) / rgb[..., 0].size
    codes = np.rint(15 * (np.rint(2047 * shares) / 2047) ** 0.4)
    differences = []
    # Each step halves hue, saturation or value, and keeps what the sums lose.
    for axis in (0, 1, 2, 0, 1, 2, 0, 0):
        even, odd = (codes.take(range(start, codes.shape[axis], 2), axis) for start in (0, 1))
        codes = even + odd
        differences.append((odd - even).ravel())
    return np.concatenate([codes.ravel(), *reversed(differences)])[:64]


def colour_layout(rgb: Pixels) -> NDArray[np.floating]:
    """Return the codes of the first 6, 3 and 3 cosine coefficients of Y, Cb and Cr in an 8 x 8 thumbnail."""
    thumbnail = cv2.resize(rgb, (8, 8), interpolation=cv2.INTER_AREA) @ _YCBCR.T + (16, 128, 128)
    luma, blue, red = scipy.fft.dctn(thumbnail, axes=(0, 1), norm="ortho")[_ZIGZAG].T.round(6)
    codes = [np.interp(luma[:1] / 8, *_LUMA_DC_CODES), np.interp(luma[1:] / 2, *_AC_CODES)]
    for chroma in (blue, red):
        codes += [np.interp(chroma[:1] / 8, *_CHROMA_DC_CODES), np.interp(chroma[1:3], *_AC_CODES)]
    return np.floor(np.concatenate(codes))


def colour_structure(rgb: Pixels, *, bins: int = 64) -> NDArray[np.floating]:
    """Return 64 or 256 codes from 0 to 255, for the share of 8 x 8 windows in which each colour appears."""
    red, green, blue = cv2.split(rgb)
    high, low = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    part = (np.searchsorted(_DIFFERENCE_FLOORS, np.arange(256), side="right") - 1).take(high - low)
    degrees = np.rint(cv2.cvtColor(rgb.astype(np.float32), cv2.COLOR_RGB2HSV)[..., 0]).astype(np.int16)
    colours = _structure_cells()[part, degrees % 360 * 16 // 360, (high.astype(np.int16) + low + 1) // 2]

    shares, window = np.zeros(256), np.ones((8, 8), np.uint8)
    for colour in np.flatnonzero(np.bincount(colours.ravel())).tolist():
        windows = cv2.dilate((colours == colour).view(np.uint8), window, anchor=(0, 0))[:-7, :-7]
        shares[colour] = cv2.countNonZero(windows) / windows.size
    # The standard makes a shorter descriptor by adding up the shares of the longest.
    merged = np.bincount(_merged_bins(bins), shares)
    return np.minimum(np.floor(np.interp(merged, *_STRUCTURE_CODES)), 255) * (merged > 0)


def dominant_colours(rgb: Pixels) -> NDArray[np.floating]:
    """Return (8, 4): the share and the mean R, G and B of each main colour, commonest first, then rows of zeros.

    Clusters in CIE LUV are split until there are eight, and those that are alike are then merged.
    """
    sample = cv2.resize(rgb, (40, 40), interpolation=cv2.INTER_NEAREST_EXACT)
    luv = cv2.cvtColor(sample.astype(np.float32) / 255, cv2.COLOR_RGB2Luv).reshape(-1, 3).astype(np.float64)
    clusters = np.zeros(len(luv), np.intp)
    for _ in range(DOMINANT_COLOURS - 1):
        offsets = luv - _means(luv, clusters)[clusters]
        errors = np.square(offsets).sum(axis=1)
        widest = clusters == np.bincount(clusters, errors).argmax()
        if errors[widest].max() < 1e-3:
            break
        axis = np.linalg.eigh(offsets[widest].T @ offsets[widest])[1][:, -1]
        clusters[widest & (offsets @ axis > 0)] = clusters.max() + 1
        for _ in range(3):
            centres = _means(luv, clusters)
            clusters = _renumber((np.square(centres).sum(axis=1) - luv @ (2 * centres.T)).argmin(axis=1))
    while True:
        centres = _means(luv, clusters)
        distances = np.linalg.norm(centres[:, None] - centres, axis=2) + _SAME_COLOUR * np.eye(len(centres))
        if distances.min() >= _SAME_COLOUR:
            break
        kept, merged = divmod(distances.argmin(), len(centres))
        clusters = _renumber(np.where(clusters == merged, kept, clusters))
    colours = np.column_stack([np.bincount(clusters) / len(luv), _means(sample.reshape(-1, 3), clusters)])
    return np.pad(colours[np.argsort(-colours[:, 0], kind="stable")], ((0, DOMINANT_COLOURS - len(colours)), (0, 0)))


@cache
def _structure_cells() -> Pixels:
    """Return the bin out of 256 by a colour's part of the HMMD space, hue in 16ths and (max + min) / 2."""
    part, hue, middle = np.ogrid[:5, :16, :256]
    floor = _DIFFERENCE_FLOORS[part]
    return _structure_bin(part, hue / 16, (middle - floor / 2) / (255 - floor), 256).astype(np.uint8)


@cache
def _merged_bins(bins: int) -> NDArray[np.intp]:
    """Return the bin out of `bins` that holds each of the 256."""
    merged = np.zeros(256, np.intp)
    for part, (hues, sums) in enumerate(zip(_HUE_LEVELS[256], _SUM_LEVELS[256], strict=True)):
        centre = np.array(part), np.arange(hues)[:, None] / hues, np.arange(sums) / sums
        merged[_structure_bin(*centre, 256)] = _structure_bin(*centre, bins)
    return merged


def _structure_bin(
    part: NDArray[np.intp], hue: NDArray[np.floating], brightness: NDArray[np.floating], bins: int
) -> NDArray[np.intp]:
    """Number the cells of the HMMD space, vivid ones first. Hue and brightness run from 0 to 1."""
    hues, sums = np.array(_HUE_LEVELS[bins]), np.array(_SUM_LEVELS[bins])
    first = (bins - np.cumsum(hues * sums))[part]
    hues, sums = hues[part], sums[part]
    return first + (hue * hues).astype(np.intp) * sums + np.clip((brightness * sums).astype(np.intp), 0, sums - 1)


def _means(points: NDArray[np.number], clusters: NDArray[np.intp]) -> NDArray[np.floating]:
    return np.column_stack([np.bincount(clusters, axis) for axis in points.T]) / np.bincount(clusters)[:, None]


def _renumber(clusters: NDArray[np.intp]) -> NDArray[np.intp]:
    """Close the gaps that empty clusters leave."""
    return (np.cumsum(np.bincount(clusters) > 0) - 1)[clusters]
