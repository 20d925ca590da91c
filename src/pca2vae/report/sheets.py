"""Images on the page, as one sheet of small pictures for each fit."""

import base64
import io
import math
from typing import Any

import numpy as np
from PIL import Image

from pca2vae.plots.pictures import tiled
from pca2vae.plots.plot_data import BLENDS, DRAWS, PLANE, PlotData, downscale

SHEET_WIDTH = 32  # pictures


def state(shown: PlotData, kept: np.ndarray, side: int) -> dict[str, Any]:
    """A fit's sheet holds the rows ``kept``, the plane's cells, the blends, and the new draws."""
    sheets = {
        f"{model}/{k}": _sheet(np.concatenate([fit.reconstructions[kept], fit.generated]), side)
        for (model, k), fit in shown.fits.items()
        if fit.generated is not None
    }
    return {
        "names": shown.names[kept].tolist(),
        "originals": _sheet(shown.originals[kept], side),
        "pairs": np.searchsorted(kept, shown.pairs).tolist(),
        "plane": PLANE,
        "blends": BLENDS,
        "draws": DRAWS,
        "sheets": sheets,
    }


def _sheet(images: np.ndarray, side: int) -> dict[str, Any]:
    images = downscale(images, side)
    height, width = images.shape[1:3]
    # JPEG works in blocks of 8, so cells of whole blocks do not bleed into one another.
    cell = [8 * math.ceil(width / 8), 8 * math.ceil(height / 8)]
    padding = [(0, 0), (0, cell[1] - height), (0, cell[0] - width), (0, 0)]
    sheet = Image.fromarray(tiled(np.pad(images, padding, mode="edge"), SHEET_WIDTH).squeeze())
    kind, buffer = "png" if max(cell) <= 16 else "jpeg", io.BytesIO()
    sheet.save(buffer, kind, quality=85, subsampling=0)
    source = f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return {"source": source, "across": SHEET_WIDTH, "cell": cell, "size": [width, height]}
