"""Pictures as contact sheets."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes


def tiled(images: np.ndarray, columns: int) -> np.ndarray:
    """One image of all, row by row."""
    rows = -(-len(images) // columns)
    filled = np.full((rows * columns, *images.shape[1:]), 255, np.uint8)
    filled[: len(images)] = images
    height, width, channels = images.shape[1:]
    grid = filled.reshape(rows, columns, height, width, channels).swapaxes(1, 2)
    return grid.reshape(rows * height, columns * width, channels)


def show(axes: Axes, rows: Mapping[str, np.ndarray], columns: list[str] | None = None) -> None:
    """A labelled row of images for each entry. A label is shown up to its first "|"."""
    images = np.concatenate(list(rows.values()))
    gap = max(1, images.shape[1] // 25)
    framed = np.pad(images, [(0, 0), (0, gap), (0, gap), (0, 0)], constant_values=255)
    sheet = tiled(framed, len(images) // len(rows))
    extent = (-0.5, len(images) // len(rows) - 0.5, len(rows) - 0.5, -0.5)
    aspect = framed.shape[1] / framed.shape[2]
    options = {"vmin": 0, "vmax": 255, "interpolation": "nearest"}
    axes.imshow(sheet, "gray", extent=extent, aspect=aspect, **options)  # type: ignore[arg-type]
    axes.set_yticks(range(len(rows)), [label.split("|")[0] for label in rows])
    axes.set_xticks(range(len(columns or [])), columns or [])
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
