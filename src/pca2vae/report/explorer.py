"""What the page's explorer shows, as JSON: codes, reconstructions, planes and blends."""

import base64
import io
import math
from typing import Any

import numpy as np
from PIL import Image

from pca2vae.data.split import thinned
from pca2vae.evaluation.exhibits import BLENDS, PLANE, Exhibit, Exhibition, shrunk
from pca2vae.report.figures import label_groups
from pca2vae.report.pictures import tiled

MOST_COLUMNS = 8  # of a table, shown for a sample
SHEET_WIDTH = 32  # pictures


def explorer(shown: Exhibition, samples: int, side: int) -> dict[str, Any]:
    """For each fit, one list of views: the samples, then the plane's cells, then the blends."""
    rows = np.union1d(thinned(len(shown.names), samples), shown.pairs)
    labels = None if shown.labels is None else shown.labels[rows]

    def fit(own: Exhibit) -> dict[str, Any]:
        return {
            "points": _rounded(own.points[rows].T),
            "range": _rounded(own.bounds),
            "errors": _rounded(own.errors[rows]),
            "views": _views(np.concatenate([own.rebuilt[rows], own.plane, own.blends]), side),
        }

    return {
        "names": shown.names[rows].tolist(),
        "labels": None if labels is None else labels.tolist(),
        "groups": label_groups(labels, len(rows))[1].tolist(),
        "total": shown.total,
        "columns": shown.layout.columns[:MOST_COLUMNS],
        "originals": _views(shown.originals[rows], side),
        "pairs": np.searchsorted(rows, shown.pairs).tolist(),
        "plane": PLANE,
        "blends": BLENDS,
        "fits": {f"{model}/{k}": fit(own) for (model, k), own in shown.fits.items()},
    }


def _views(rows: np.ndarray, side: int) -> dict[str, Any]:
    """A table's first columns, or one sheet of small pictures."""
    if rows.ndim == 2:
        return {"values": _rounded(rows[:, :MOST_COLUMNS], 8)}
    images = shrunk(rows, side)
    height, width = images.shape[1:3]
    # JPEG works in blocks of 8, so cells of whole blocks do not bleed into one another.
    cell = [8 * math.ceil(width / 8), 8 * math.ceil(height / 8)]
    padding = [(0, 0), (0, cell[1] - height), (0, cell[0] - width), (0, 0)]
    sheet = Image.fromarray(tiled(np.pad(images, padding, mode="edge"), SHEET_WIDTH).squeeze())
    kind, buffer = "png" if max(cell) <= 16 else "jpeg", io.BytesIO()
    sheet.save(buffer, kind, quality=85, subsampling=0)
    source = f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return {"sheet": source, "across": SHEET_WIDTH, "cell": cell, "size": [width, height]}


def _rounded(values: np.ndarray, digits: int = 4) -> list[Any]:
    return np.vectorize(lambda value: float(f"{value:.{digits}g}"))(values).tolist()
