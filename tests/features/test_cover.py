import struct
import subprocess
import sys
import zlib
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, features

from earmark.errors import Missing
from earmark.features.covers import cover
from earmark.features.covers.cover.picture import FORMATS, read_picture
from earmark.options import BaseOptions

TILES = Image.fromarray(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8))
PICTURE = TILES.resize((320, 240), Image.Resampling.NEAREST)
GREY = PICTURE.convert("L")


def saved(image, format="PNG", **options):
    file = BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def extract(data):
    return cover.extract(data, BaseOptions())


def described(image):
    return dict(zip(cover.COLUMNS, extract(saved(image)), strict=True))


def orientation(value):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = value
    return exif


def blank_png(width, height):
    """A whole, valid one-bit PNG, made without holding its pixels."""
    packer, line = zlib.compressobj(1), bytes(1 + (width + 7) // 8)
    pixels = b"".join(packer.compress(line) for _ in range(height)) + packer.flush()
    chunks = b"IHDR" + struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0), b"IDAT" + pixels, b"IEND"
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def test_columns_name_what_they_hold():
    assert len(set(cover.COLUMNS)) == len(cover.COLUMNS)
    red = described(Image.new("RGB", (50, 50), "red"))
    assert (red["dominant_colour_0_share"], red["dominant_colour_0_red"], red["dominant_colour_0_blue"]) == (1, 255, 0)
    assert red["histogram_red7"] == red["histogram_blue0"] == red["histogram_saturation7"] == 1
    assert (red["colour_layout_cr0"], red["colour_structure_0"], red["face_count"]) == (63, 255, 0)

    stripes = described(Image.fromarray(np.tile(np.where(np.arange(256) % 11 < 5, 0, 255).astype(np.uint8), (256, 1))))
    assert stripes["edge_histogram_row1_col2_vertical"] > stripes["edge_histogram_row1_col2_horizontal"] == 0
    energies = {name: value for name, value in stripes.items() if "_energy_" in name}
    assert max(energies, key=energies.get) == "homogeneous_texture_energy_octave3_90deg"


@pytest.mark.parametrize(
    ("plain", "data"),
    [
        pytest.param(PICTURE, saved(PICTURE.convert("CMYK"), "TIFF"), id="cmyk"),
        pytest.param(PICTURE, saved(PICTURE.quantize()), id="palette"),
        pytest.param(PICTURE, saved(PICTURE.quantize(), "GIF"), id="gif"),
        pytest.param(PICTURE, saved(PICTURE.convert("RGBA")), id="alpha"),
        pytest.param(PICTURE, saved(PICTURE.rotate(90, expand=True), exif=orientation(6)), id="rotated"),
        pytest.param(PICTURE, saved(PICTURE.rotate(90, expand=True), "TIFF", exif=orientation(6)), id="rotated tiff"),
        pytest.param(PICTURE, saved(PICTURE, icc_profile=b"broken"), id="broken profile"),
        pytest.param(PICTURE, saved(PICTURE, exif=b"Exif\0\0broken"), id="broken exif"),
        pytest.param(GREY.convert("RGB"), saved(GREY), id="grey"),
        pytest.param(GREY.convert("RGB"), saved(GREY.convert("LA")), id="grey and alpha"),
        pytest.param(GREY.convert("RGB"), saved(Image.fromarray(np.asarray(GREY) * np.uint16(257))), id="16-bit"),
    ],
)
def test_the_same_picture_gives_the_same_values(plain, data):
    np.testing.assert_array_equal(extract(data), extract(saved(plain)))


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_a_large_rotated_jpeg_is_the_same_picture(mode):
    large = PICTURE.resize((1600, 1200))
    data = saved(large.convert(mode).rotate(90, expand=True), "JPEG", quality=95, exif=orientation(6))
    assert np.abs(read_picture(data).astype(int) - read_picture(saved(large, "BMP"))).mean() < 2


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_for_blue = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    data = saved(Image.new("RGB", (9, 9), (200, 100, 0)), icc_profile=red_for_blue)
    np.testing.assert_allclose(read_picture(data)[0, 0], (0, 100, 200), atol=2)


@pytest.mark.parametrize(
    "data", [saved(Image.new("RGBA", (9, 9), (9, 99, 9, 0))), saved(Image.new("P", (9, 9)), transparency=0)]
)
def test_what_is_transparent_is_white(data):
    assert (read_picture(data) == 255).all()


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (1, 5000), (3000, 20), (255, 97)])
@pytest.mark.parametrize("source", [TILES, Image.new("L", (1, 1))], ids=["tiles", "black"])
def test_tiny_and_oblong_pictures_are_finite(source, size):
    assert np.isfinite(list(described(source.resize(size)).values())).all()


@pytest.mark.parametrize(
    "data",
    [b"", b"<!doctype html><p>Not found", saved(TILES, "PDF"), saved(TILES, "EPS")],
    ids=["empty", "html", "pdf", "eps"],
)
def test_what_is_no_picture_is_missing(data):
    with pytest.raises(Missing, match="not a picture"):
        extract(data)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"])
def test_a_cut_off_file_is_missing(format):
    data = saved(PICTURE, format)
    with pytest.raises(Missing):
        extract(data[: len(data) * 2 // 3])


@given(
    st.sampled_from([name for name in FORMATS if name != "AVIF" or features.check("avif")]),
    st.dictionaries(st.integers(0, 200), st.integers(0, 255), max_size=4),
)
def test_a_damaged_file_is_read_or_missing(format, damage):
    data = bytearray(saved(TILES, format, exif=orientation(6)))
    for place, byte in damage.items():
        data[place % len(data)] = byte
    try:
        picture = read_picture(bytes(data))
    except Missing as reason:
        assert str(reason).startswith("the cover is")
    else:
        assert (max(picture.shape), picture.shape[2]) == (256, 3)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's size from /proc")
def test_too_many_pixels_are_refused_under_a_memory_cap(tmp_path):
    # Just over our limit; where Pillow only warns; where Pillow refuses; few pixels, but too long.
    sizes = [(8001, 8000), (12000, 12000), (20000, 20000), (1_000_000, 2)]
    paths = [tmp_path / f"{width}.png" for width, _ in sizes]
    for path, size in zip(paths, sizes, strict=True):
        path.write_bytes(blank_png(*size))
    script = """
import resource, sys
from pathlib import Path
from earmark.features.covers.cover.picture import Missing
from earmark.features.covers.cover.picture import read_picture

cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + 50_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        read_picture(Path(path).read_bytes())
    except Missing as reason:
        print(reason)
"""
    done = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True, check=False)
    assert done.stderr == ""
    assert done.stdout.count("over the limit of 64,000,000 pixels") == len(sizes)
