"""Decoding one image file with Pillow."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from pca2vae.errors import UserError, quoted
from pca2vae.io import limits

WHITE_8_BIT = 255.0
WHITE_16_BIT = 65535.0

# Pillow's modes: "1" is black and white, "L" is grey, "P" has a palette, "A" adds transparency,
# "F" is floating point, and those that start with "I" are grey integers of 16 bits or more.
GREY_MODES = ("1", "L", "LA")
PALETTE_MODES = ("P", "PA")
WHITE_IS_ZERO = 0  # a TIFF's photometric interpretation
SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)  # the EXIF orientations that swap height and width


class Size(NamedTuple):
    """An image's size in pixels. It prints as ``--size`` takes it: width x height."""

    height: int
    width: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

    def describe(self) -> str:
        """The size in words and, where their order matters, as the flag and the argument."""
        if self.width == self.height:
            return str(self)
        in_words = f"{self.width} wide by {self.height} high"
        return f"{in_words} (--size {self}, or size=({self.height}, {self.width}))"


class ImageInfo(NamedTuple):
    """What a file says about its image, without the pixels being decoded."""

    size: Size  # once it is upright
    is_grey: bool
    is_16_bit: bool


def read_info(file: Path, name: str) -> ImageInfo:
    """Read an image's size and type. ``name`` is what messages call the file."""
    with _open_image(file, name) as image:
        if image.mode == "F":
            raise _unsupported_error(name, "has floating-point pixels")
        # A camera's JPEG, which Pillow calls MPO, may hold a preview as a second picture.
        if getattr(image, "is_animated", False) and image.format != "MPO":
            raise _unsupported_error(name, "has several pages or frames")
        size = Size(image.height, image.width)
        if _is_sideways(image):
            size = Size(height=image.width, width=image.height)
        is_grey = image.mode not in PALETTE_MODES and Image.getmodebase(image.mode) == "L"
        return ImageInfo(size, is_grey, _is_16_bit(image))


def read_pixels(file: Path, name: str, white: float) -> np.ndarray:
    """The upright image, scaled so that white has the given value: (height, width, 1 or 3)."""
    with _open_image(file, name) as stored:
        image = ImageOps.exif_transpose(stored)
        if _is_16_bit(image):
            _check_16_bit_range(image, name)
            file_white = WHITE_16_BIT
        else:
            image = _to_opaque_8_bit(image)
            file_white = WHITE_8_BIT
        pixels = np.atleast_3d(np.asarray(image, dtype=np.float32))
        photometric = getattr(stored, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation)
        if _is_16_bit(image) and photometric == WHITE_IS_ZERO:  # Pillow inverts only up to 8 bits
            pixels = WHITE_16_BIT - pixels
    # Both branches use the ratio 65535 / 255 = 257, which is exact where its inverse is not.
    if file_white > white:
        return pixels / (file_white / white)
    return pixels * (white / file_white)


@contextmanager
def _open_image(file: Path, name: str) -> Iterator[Image.Image]:
    """Open an image, and turn Pillow's errors in the block into messages that name the file."""
    too_large = f"{quoted(name)} has over {limits.MAX_PIXELS:,} pixels. Shrink it first."
    try:
        # Given a path, Pillow maps an uncompressed TIFF into memory, which garbles a rotated one.
        with warnings.catch_warnings(action="ignore"), file.open("rb") as stream:
            image = Image.open(stream)
            if image.width * image.height > limits.MAX_PIXELS:
                raise UserError(too_large)
            yield image
    except UserError:
        raise
    except Image.DecompressionBombError:
        raise UserError(too_large) from None
    except (OSError, ValueError, SyntaxError):
        message = f"{quoted(name)} is damaged, or is not an image. Replace or remove it."
        raise UserError(message) from None


def _is_16_bit(image: Image.Image) -> bool:
    return image.mode.startswith("I")


def _is_sideways(image: Image.Image) -> bool:
    if image.format == "TIFF":  # Pillow turns a TIFF upright by itself
        return False
    return image.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS_ORIENTATIONS


def _check_16_bit_range(image: Image.Image, name: str) -> None:
    pixels = np.asarray(image)
    lowest = float(pixels.min())
    highest = float(pixels.max())
    if lowest < 0 or highest > WHITE_16_BIT:
        problem = f"runs from {lowest:,.0f} to {highest:,.0f}, beyond 16 bits without a sign"
        raise _unsupported_error(name, problem)


def _to_opaque_8_bit(image: Image.Image) -> Image.Image:
    """The image in grey or RGB, on a white background where it is transparent."""
    mode = "L" if image.mode in GREY_MODES else "RGB"
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return image.convert(mode)


def _unsupported_error(name: str, problem: str) -> UserError:
    return UserError(f"{quoted(name)} {problem}. Save such images as one .npy array.")
