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

# Pillow's modes: "1" is black and white, "L" is grey, "A" adds transparency, "F" is floating
# point, and those that start with "I" are grey integers of 16 bits or more.
GREY_MODES = ("1", "L", "LA")
WHITE_IS_ZERO = 0  # a TIFF's photometric interpretation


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


def read_pixels(file: Path, name: str) -> tuple[np.ndarray, float]:
    """The upright image, (height, width, 1 or 3), and its value for white.

    ``name`` is what messages call the file. Grey that was saved as colour has one channel.
    """
    with _open_image(file, name) as stored:
        if stored.mode == "F":
            raise _unsupported_error(name, "has floating-point pixels")
        # A camera's JPEG, which Pillow calls MPO, may hold a preview as a second picture.
        if getattr(stored, "is_animated", False) and stored.format != "MPO":
            raise _unsupported_error(name, "has several pages or frames")
        photometric = getattr(stored, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation)
        image = ImageOps.exif_transpose(stored)
        if not image.mode.startswith("I"):
            pixels = np.atleast_3d(np.asarray(_to_opaque_8_bit(image)))
            is_grey = (pixels == pixels[..., :1]).all()
            return pixels[..., :1] if is_grey else pixels, WHITE_8_BIT
        pixels = np.atleast_3d(np.asarray(image, np.float32))
    if pixels.min() < 0 or pixels.max() > WHITE_16_BIT:
        span = f"{pixels.min():,.0f} to {pixels.max():,.0f}"
        raise _unsupported_error(name, f"runs from {span}, beyond 16 bits without a sign")
    # Pillow inverts only up to 8 bits.
    return WHITE_16_BIT - pixels if photometric == WHITE_IS_ZERO else pixels, WHITE_16_BIT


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


def _to_opaque_8_bit(image: Image.Image) -> Image.Image:
    """The image in grey or RGB, on a white background where it is transparent."""
    mode = "L" if image.mode in GREY_MODES else "RGB"
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return image.convert(mode)


def _unsupported_error(name: str, problem: str) -> UserError:
    return UserError(f"{quoted(name)} {problem}. Save such images as one .npy array.")
