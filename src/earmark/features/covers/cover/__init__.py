"""The album cover: eight MPEG-7 descriptors, a count of faces and colour histograms (Foucard et al. 2013)."""

from itertools import product

import cv2
import numpy as np

from earmark._util.types import Floats
from earmark.features.covers.cover import colour, faces, shape, texture
from earmark.features.covers.cover.picture import read_picture
from earmark.options import BaseOptions

SOURCE = "cover"
VERSION = 1

_CHANNELS = [f"octave{octave}_{30 * step}deg" for octave, step in np.ndindex(texture.OCTAVES, texture.DIRECTIONS)]
_PARTS = {
    "scalable_colour": [str(index) for index in range(64)],
    "dominant_colour": [
        f"{rank}_{part}" for rank, part in product(range(colour.DOMINANT_COLOURS), ("share", "red", "green", "blue"))
    ],
    "colour_layout": [f"{plane}{index}" for plane, count in (("y", 6), ("cb", 3), ("cr", 3)) for index in range(count)],
    "colour_structure": [str(index) for index in range(64)],
    "homogeneous_texture": ["mean", "std", *map("_".join, product(("energy", "deviation"), _CHANNELS))],
    "edge_histogram": [f"row{y}_col{x}_{kind}" for y, x, kind in product(range(4), range(4), texture.EDGE_KINDS)],
    "contour_shape": list(shape.CONTOUR_COLUMNS),
    "region_shape": [f"m{m}_n{n}" for m, n in np.ndindex(shape.ANGULAR_ORDERS, shape.RADIAL_ORDERS)][1:],
    "face": ["count"],
    "histogram": [f"{name}{index}" for name, index in product(colour.HISTOGRAM_CHANNELS, range(colour.HISTOGRAM_BINS))],
}
COLUMNS = [f"{part}_{name}" for part, names in _PARTS.items() for name in names]


def extract(image: bytes, options: BaseOptions) -> Floats:
    """Return the descriptors of an image file's bytes, or raise `Missing` if they are no picture."""
    cv2.setNumThreads(1)
    rgb = read_picture(image)
    grey = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)
    figure = shape.figure(grey)
    return np.concatenate(
        [
            colour.scalable_colour(rgb),
            colour.dominant_colours(rgb).ravel(),
            colour.colour_layout(rgb),
            colour.colour_structure(rgb),
            texture.homogeneous_texture(grey),
            texture.edge_histogram(rgb),
            shape.contour_shape(figure),
            shape.region_shape(figure),
            [faces.count_faces(grey)],
            colour.histograms(rgb),
        ],
        dtype=np.float32,
    )
