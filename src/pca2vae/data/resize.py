"""Ways to resize an image. The paper names none, and PCA's error depends on the choice."""

import numpy as np
from PIL import Image
from scipy.ndimage import zoom

from pca2vae.errors import check_choice

PILLOW = {
    "lanczos": Image.Resampling.LANCZOS,
    "bicubic": Image.Resampling.BICUBIC,
    "antialiased": Image.Resampling.BILINEAR,
    "box": Image.Resampling.BOX,
    "nearest": Image.Resampling.NEAREST,
}
METHODS = ("bilinear", *PILLOW, "none")


def resize(image: np.ndarray, height: int, width: int, method: str) -> np.ndarray:
    """(h, w, channels) -> float32 (height, width, channels).

    ``bilinear`` works in floats, with half-pixel centres and no antialiasing, as OpenCV and
    torch do. The others are Pillow's, which rounds an 8-bit image back to 8 bits.
    """
    check_choice("resize", method, METHODS)
    if method == "none" or image.shape[:2] == (height, width):
        return image.astype(np.float32)
    if method == "bilinear":
        factors = (height / image.shape[0], width / image.shape[1], 1)
        return zoom(image.astype(np.float32), factors, order=1, grid_mode=True, mode="nearest")
    if image.dtype != np.uint8:
        image = image.astype(np.float32)
    planes = [
        np.asarray(Image.fromarray(plane).resize((width, height), PILLOW[method]))
        for plane in image.transpose(2, 0, 1)
    ]
    return np.stack(planes, axis=-1).astype(np.float32)
