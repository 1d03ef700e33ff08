import json
from itertools import combinations

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr

from earmark.features.covers.cover import colour, faces, shape, texture


@pytest.fixture(scope="module")
def reference(shared):
    """For a descriptor's name, the images that have it and mpeg7fex's values."""
    folder = shared / "reference/mpeg7"
    values = json.loads((folder / "mpeg7fex_values.json").read_text())["images"]
    images = {name: np.asarray(Image.open(folder / "images" / name)) for name in values}
    return lambda key: zip(*[(images[name], known[key]) for name, known in values.items() if key in known], strict=True)


def grey(rgb):
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def rank_agreement(ours, theirs, *, standardise=False):
    """The rank correlation between two descriptors' L1 distances over all pairs of images."""
    sides = [np.array(side, float) for side in (ours, theirs)]
    distances = [pdist(side / side.std(axis=0) if standardise else side, "cityblock") for side in sides]
    return spearmanr(*distances).statistic


@pytest.mark.parametrize(
    ("key", "describe", "codes"),
    [
        ("edge_histogram_80", texture.edge_histogram, 0),
        ("color_structure_64", colour.colour_structure, 2),
        ("color_structure_256", lambda rgb: colour.colour_structure(rgb, bins=256), 2),
        ("color_layout_6_3_3", colour.colour_layout, 1),
        ("region_shape_35", lambda mask: shape.region_shape(mask > 127), 1),
    ],
)
def test_codes_match_the_reference(reference, key, describe, codes):
    images, expected = reference(key)
    np.testing.assert_allclose([describe(image) for image in images], expected, atol=codes, rtol=0)


def test_colour_layout_ranks_distances_as_the_reference(reference):
    images, expected = reference("color_layout_6_3_3")
    assert rank_agreement([colour.colour_layout(image) for image in images], expected) > 0.99


def test_scalable_colour_ranks_distances_as_the_reference(reference):
    # The reference's own 64-coefficient output is the same for flat red and flat grey, so we take its longest.
    images, expected = reference("scalable_color_256")
    assert rank_agreement([colour.scalable_colour(image) for image in images], np.array(expected)[:, :64]) > 0.95


def test_homogeneous_texture_ranks_distances_as_the_reference(reference):
    images, expected = reference("homogeneous_texture_62")
    # The reference sees only the top left 128 x 128 pixels.
    ours = [texture.homogeneous_texture(grey(image)[:128, :128]) for image in images]
    assert rank_agreement(ours, expected, standardise=True) > 0.95


def test_dominant_colours_rank_distances_as_the_reference(reference):
    def distances(palettes):
        def overlap(one, other):
            return one[:, 0] @ np.maximum(0, 1 - cdist(one[:, 1:], other[:, 1:]) / 100) @ other[:, 0]

        return [overlap(a, a) + overlap(b, b) - 2 * overlap(a, b) for a, b in combinations(palettes, 2)]

    images, expected = reference("dominant_color")
    theirs = [np.array([[each["percent"] / 100, *each["rgb"]] for each in palette]) for palette in expected]
    ours = [colour.dominant_colours(image) for image in images]
    assert spearmanr(distances(ours), distances(theirs)).statistic > 0.95


def test_contour_shape_ranks_distances_as_the_reference(reference):
    masks, expected = reference("contour_shape")
    names = ("circularity", "eccentricity", "peaks", "height0")
    ours = np.array([shape.contour_shape(mask > 127) for mask in masks])[:, [*map(shape.CONTOUR_COLUMNS.index, names)]]
    keys = ("global_circularity", "global_eccentricity", "n_peaks", "highest_peak_y")
    assert rank_agreement(ours, [[each[key] for key in keys] for each in expected], standardise=True) > 0.95


def test_faces_are_counted_as_the_reference_counts_them(shared):
    def picture(name):
        return np.asarray(Image.open(shared / f"reference/mpeg7/images/{name}_256.png").convert("L"))

    expected = json.loads((shared / "reference/mpeg7/face_counts.json").read_text())["counts"]
    for name in ("astronaut", "camera", "chelsea", "coffee", "rocket", "brick", "grass"):
        assert faces.count_faces(picture(name)) == expected[name]["haar_alt2"]
    tiled = np.tile(picture("astronaut")[:128, 50:178], (2, 2))
    assert faces.count_faces(tiled) == expected["astronaut_face_2x2"]["haar_alt2"]


def test_a_star_has_five_equal_hollows_evenly_spaced():
    y, x = np.mgrid[-128:128, -128:128]
    star = np.hypot(x, y) < 80 + 35 * np.cos(5 * np.arctan2(y, x))
    values = dict(zip(shape.CONTOUR_COLUMNS, shape.contour_shape(star), strict=True))
    assert values["peaks"] == 5
    assert values["height4"] == pytest.approx(values["height0"], abs=0.021)
    assert sorted(values[f"position{rank}"] for rank in range(1, 5)) == pytest.approx([0.2, 0.4, 0.6, 0.8], abs=0.02)


def test_a_disc_is_round_and_is_the_figure_on_either_ground():
    y, x = np.mgrid[-128:128, -128:128]
    disc = np.hypot(x, y) < 90
    for picture in (np.where(disc, 30, 200), np.where(disc, 200, 30)):
        np.testing.assert_array_equal(shape.figure(picture.astype(np.uint8)), disc)
    assert shape.contour_shape(disc)[:5] == pytest.approx([4 * np.pi, 1, 4 * np.pi, 1, 0], rel=0.03)


def test_dominant_colours_are_those_of_a_flag():
    flag = np.zeros((80, 80, 3), np.uint8)
    flag[:, :40], flag[:, 40:70], flag[:, 70:] = (200, 0, 0), (255, 255, 255), (0, 0, 150)
    expected = [[0.5, 200, 0, 0], [0.375, 255, 255, 255], [0.125, 0, 0, 150]] + 5 * [[0, 0, 0, 0]]
    np.testing.assert_allclose(colour.dominant_colours(flag), expected)
