"""Images on the page. All the images of a fit are tiled into one sprite sheet."""

import base64
import io
import math
from typing import Any

import numpy as np
from PIL import Image

from pca2vae.data.resize import downscale
from pca2vae.plots.pictures import tile
from pca2vae.plots.plot_data import GRID_SIDE, INTERPOLATION_STEPS, PRIOR_SAMPLES, PlotData

IMAGES_PER_ROW = 32
JPEG_BLOCK = 8  # pixels: JPEG compresses each square of this side separately
JPEG_QUALITY = 85
MAX_PNG_SIDE = 16  # pixels: images this small take little space, and JPEG would blur them


def image_state(data: PlotData, max_side: int) -> dict[str, Any]:
    """The images, as JSON for images.js.

    A fit's sheet holds their reconstructions, and then its ``FitPlotData.generated``.
    """
    sheets = {}
    for (model, k), fit in data.fits.items():
        if fit.generated is not None:
            images = np.concatenate([fit.reconstructions, fit.generated])
            sheets[f"{model}/{k}"] = _sprite_sheet(images, max_side)
    return {
        "originals": _sprite_sheet(data.originals, max_side),
        "pairs": data.pairs.tolist(),
        "gridSide": GRID_SIDE,
        "interpolationSteps": INTERPOLATION_STEPS,
        "priorSamples": PRIOR_SAMPLES,
        "sheets": sheets,
    }


def _sprite_sheet(images: np.ndarray, max_side: int) -> dict[str, Any]:
    """The tiled images as a data URL, and the sizes that are needed to cut them out again."""
    images = downscale(images, max_side)
    _, height, width, _ = images.shape
    # Each image is padded to whole JPEG blocks, so that it does not bleed into its neighbours.
    cell_width = JPEG_BLOCK * math.ceil(width / JPEG_BLOCK)
    cell_height = JPEG_BLOCK * math.ceil(height / JPEG_BLOCK)
    padding = [(0, 0), (0, cell_height - height), (0, cell_width - width), (0, 0)]
    pixels = tile(np.pad(images, padding, mode="edge"), IMAGES_PER_ROW)

    file_format = "png" if max(cell_width, cell_height) <= MAX_PNG_SIDE else "jpeg"
    buffer = io.BytesIO()
    Image.fromarray(pixels.squeeze()).save(buffer, file_format, quality=JPEG_QUALITY, subsampling=0)
    encoded = base64.b64encode(buffer.getvalue()).decode()
    return {
        "source": f"data:image/{file_format};base64,{encoded}",
        "imagesPerRow": IMAGES_PER_ROW,
        "cellSize": [cell_width, cell_height],
        "imageSize": [width, height],
    }
