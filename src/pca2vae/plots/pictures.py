"""Tiling and drawing images. All arrays are uint8 (images, height, width, channels)."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

WHITE = 255
IMAGE_TO_GAP_RATIO = 25  # an image's height over the white space between two images


def tile(images: np.ndarray, columns: int) -> np.ndarray:
    """Join the images into one, row by row. Cells that are left over are white."""
    count, height, width, channels = images.shape
    rows = math.ceil(count / columns)
    cells = np.full((rows * columns, height, width, channels), WHITE, np.uint8)
    cells[:count] = images
    grid = cells.reshape(rows, columns, height, width, channels).swapaxes(1, 2)
    return grid.reshape(rows * height, columns * width, channels)


def draw_image_rows(
    axes: Axes, rows: Mapping[str, np.ndarray], columns: list[str] | None = None
) -> None:
    """Draw a grid of images, with a row for each entry of ``rows``.

    A row's label is its key up to the first "|", so that two rows can have the same label.
    ``columns`` are the labels above the grid.
    """
    images = np.concatenate(list(rows.values()))
    images_per_row = len(images) // len(rows)
    gap = max(1, images.shape[1] // IMAGE_TO_GAP_RATIO)
    padded = np.pad(images, [(0, 0), (0, gap), (0, gap), (0, 0)], constant_values=WHITE)
    _, height, width, _ = padded.shape
    axes.imshow(
        tile(padded, images_per_row),
        "gray",
        vmin=0,
        vmax=WHITE,
        interpolation="nearest",
        # This puts the centre of each image at whole coordinates, where the ticks are.
        extent=(-0.5, images_per_row - 0.5, len(rows) - 0.5, -0.5),
        aspect=height / width,
    )
    column_labels = columns or []
    axes.set_yticks(range(len(rows)), [key.split("|")[0] for key in rows])
    axes.set_xticks(range(len(column_labels)), column_labels)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
