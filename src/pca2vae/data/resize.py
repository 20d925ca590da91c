"""Ways to resize an image. The paper names none, and PCA's error depends on the choice."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from pca2vae.errors import check_choice

PILLOW_FILTERS = {
    "lanczos": Image.Resampling.LANCZOS,
    "bicubic": Image.Resampling.BICUBIC,
    "antialiased": Image.Resampling.BILINEAR,
    "box": Image.Resampling.BOX,
    "nearest": Image.Resampling.NEAREST,
}
METHODS = ("bilinear", *PILLOW_FILTERS, "none")


def resize(image: np.ndarray, height: int, width: int, method: str) -> np.ndarray:
    """Resize one image: (any height, any width, channels) -> float64 (height, width, channels).

    ``bilinear`` works in floats, with half-pixel centres and no antialiasing, as OpenCV and
    torch do. ``none`` keeps the image's size. The other methods are Pillow's.
    """
    check_choice("resize", method, METHODS)
    if method == "none" or image.shape[:2] == (height, width):
        return image.astype(np.float64)
    if method == "bilinear":
        from scipy.ndimage import zoom  # slow to import, and only this method needs it

        factors = (height / image.shape[0], width / image.shape[1], 1)
        return zoom(image.astype(np.float64), factors, order=1, grid_mode=True, mode="nearest")
    return _resize_with_pillow(image, height, width, PILLOW_FILTERS[method])


def resize_grey_images(images: np.ndarray, size: Sequence[int], method: str) -> np.ndarray:
    """Resize (images, any height, any width) to float64 (images, size[0], size[1], 1)."""
    return np.stack([resize(image[..., None], size[0], size[1], method) for image in images])


def downscale(images: np.ndarray, max_side: int) -> np.ndarray:
    """Shrink uint8 images, if need be, so that neither side is longer than ``max_side``."""
    _, height, width, channels = images.shape
    factor = max_side / max(height, width)
    if factor >= 1:
        return images
    size = (max(1, round(width * factor)), max(1, round(height * factor)))
    if channels == 1:
        images = images[..., 0]  # Pillow takes a grey image without a channel axis
    resized = [Image.fromarray(image).resize(size) for image in images]
    return np.stack([np.atleast_3d(np.asarray(image)) for image in resized])


def _resize_with_pillow(
    image: np.ndarray, height: int, width: int, resampling: Image.Resampling
) -> np.ndarray:
    """Resize each channel by itself. Pillow rounds an 8-bit image back to 8 bits."""
    if image.dtype != np.uint8:
        image = image.astype(np.float32)  # Pillow has no float64
    channels = [
        np.asarray(Image.fromarray(channel).resize((width, height), resampling))
        for channel in image.transpose(2, 0, 1)
    ]
    return np.stack(channels, axis=-1).astype(np.float64)
