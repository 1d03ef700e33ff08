"""From the bytes of an image file to the picture that a viewer would show, at one working size."""

import struct
import warnings
from contextlib import suppress
from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps

from earmark.errors import Missing

Pixels = NDArray[np.uint8]

MAX_PIXELS = 8000 * 8000
MAX_SIDE = 30_000
LONG_SIDE = 256
# The descriptors need this much, so a thinner strip is stretched.
SHORTEST_SIDE = 64
# Pillow opens more, but some of the others run outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")


def read_picture(data: bytes) -> Pixels:
    """Return upright (height, width, 3) sRGB on a white ground, with a long side of 256, or raise `Missing`."""
    too_large = Missing(f"the cover is over the limit of {MAX_PIXELS:,} pixels, or {MAX_SIDE:,} on a side")
    try:
        # Pillow warns of damaged metadata, which we can do without, and of sizes that we refuse.
        with warnings.catch_warnings(action="ignore"), Image.open(BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
                raise too_large
            image.draft(None, (2 * LONG_SIDE, 2 * LONG_SIDE))
            image.load()
            with suppress(SyntaxError, TypeError, struct.error):  # Damaged EXIF data costs only the orientation.
                ImageOps.exif_transpose(image, in_place=True)
            return np.asarray(_to_srgb(_resize(_to_8_bits(image)), image.info.get("icc_profile")))
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise Missing(f"the cover is not a picture in a known format ({', '.join(FORMATS)})") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise Missing(f"the cover is damaged: {error}") from None


def _to_8_bits(image: Image.Image) -> Image.Image:
    """Return the image in a mode that can be resized smoothly."""
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey at 255.
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    mode = "RGBA" if image.has_transparency_data else image.mode if image.mode in ("L", "CMYK") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _resize(image: Image.Image) -> Image.Image:
    width, height = (max(SHORTEST_SIDE, round(side * LONG_SIDE / max(image.size))) for side in image.size)
    return image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3)


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    if profile and image.mode != "L":
        with suppress(ImageCms.PyCMSError):  # Viewers too ignore a profile that is broken or for another mode.
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")
