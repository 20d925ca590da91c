"""Tiling and drawing images. All arrays are uint8 (images, height, width, channels)."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pca2vae.plots import style

#: The label and the images of each row of a grid.
ImageRows = Sequence[tuple[str, np.ndarray]]

WHITE = 255
IMAGE_TO_GAP_RATIO = 25  # an image's height over the white space between two images

PANELS_PER_LINE = 3
IMAGES_SHARE = 0.85  # of a panel's width. The labels of its rows take the rest
TITLE_HEIGHT = 0.35  # inches


def tile(images: np.ndarray, columns: int) -> np.ndarray:
    """Join the images into one, row by row. Cells that are left over are white."""
    count, height, width, channels = images.shape
    rows = math.ceil(count / columns)
    cells = np.full((rows * columns, height, width, channels), WHITE, np.uint8)
    cells[:count] = images
    grid = cells.reshape(rows, columns, height, width, channels).swapaxes(1, 2)
    return grid.reshape(rows * height, columns * width, channels)


def draw_image_rows(axes: Axes, rows: ImageRows, columns: Sequence[str] = ()) -> None:
    """Draw a grid of images. ``columns`` are the labels above it."""
    labels, row_images = zip(*rows, strict=True)
    images = np.concatenate(row_images)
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
    axes.set_yticks(range(len(rows)), labels)
    axes.set_xticks(range(len(columns)), columns)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)


def gallery(
    panels: Mapping[str, ImageRows], panel_width: float = style.WIDTH, columns: Sequence[str] = ()
) -> Figure:
    """A figure with a grid of images under each title. A panel may have no rows."""
    grids = list(panels.values())
    per_line = min(PANELS_PER_LINE, len(grids))
    lines = [grids[start : start + per_line] for start in range(0, len(grids), per_line)]
    n_rows = [max(1, *map(len, line)) for line in lines]
    shapes = [images.shape for rows in grids for _, images in rows]
    row_aspect = max((height / (count * width) for count, height, width, _ in shapes), default=0.1)
    images_height = sum(n_rows) * row_aspect * IMAGES_SHARE * panel_width

    figure = style.figure(images_height + TITLE_HEIGHT * len(lines), per_line * panel_width)
    places = figure.add_gridspec(len(lines), per_line, height_ratios=n_rows)
    for position, (title, rows) in enumerate(panels.items()):
        axes = figure.add_subplot(places[position], anchor="N", title=title)
        if rows:
            draw_image_rows(axes, rows, columns)
        else:
            axes.set_axis_off()
    return figure
