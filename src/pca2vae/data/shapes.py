"""Generated images of one square, whose position, size and brightness are known and independent."""

import numpy as np

from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.schema import Schema
from pca2vae.errors import check_count

# Each factor is uniform between these ends. Lengths are shares of the image's side, and even the
# largest square stays inside it.
FACTORS = {"x": (0.25, 0.75), "y": (0.25, 0.75), "size": (0.2, 0.5), "brightness": (0.4, 1.0)}


def load(rows: int = 6000, side: int = 24, seed: int = 0) -> Dataset:
    """So many grey images of ``side`` by ``side`` pixels, from 0 for black to 1 for white."""
    check_count("rows", rows)
    check_count("side", side)
    low, high = np.transpose(list(FACTORS.values()))
    factors = np.random.default_rng(seed).uniform(low, high, (rows, len(FACTORS)))
    x, y, size, brightness = factors.T
    vertical = _covered_share(y, size, side)
    horizontal = _covered_share(x, size, side)
    images = brightness[:, None, None] * vertical[:, :, None] * horizontal[:, None, :]
    schema = Schema(image_shape=(side, side, 1), white=1.0)
    return Dataset(images.reshape(rows, -1), schema, row_numbers(rows), factors=factors)


def _covered_share(centre: np.ndarray, size: np.ndarray, side: int) -> np.ndarray:
    """How much of each pixel along one axis the square covers: (rows, side)."""
    start = side * (centre - size / 2)[:, None]
    end = side * (centre + size / 2)[:, None]
    pixels = np.arange(side)
    return (np.minimum(end, pixels + 1) - np.maximum(start, pixels)).clip(0, 1)
