"""What the page's explorer shows, computed ahead: codes, reconstructions, planes and blends."""

import base64
import io
import math
from typing import Any

import numpy as np
from PIL import Image

from pca2vae.data.prepared import Prepared
from pca2vae.evaluation.latent import thinned
from pca2vae.evaluation.scores import Standardized
from pca2vae.models.pca import PCA
from pca2vae.report.figures import Fitted, axes_of, label_groups
from pca2vae.report.pictures import pictures, tiled

PLANE = 12  # the decoded grid is PLANE x PLANE
PAIRS = 3
BLENDS = 11  # steps from one sample of a pair to the other
LARGEST_SIDE = 64  # pixels
MOST_COLUMNS = 8  # of a table, shown for a sample
SHEET_WIDTH = 32  # pictures


def explorer(fitted: Fitted, samples: int, side: int = LARGEST_SIDE) -> dict[str, Any]:
    """For each fit, one list of views: the samples, then the plane's cells, then the blends."""
    _, _, data = axes_of(fitted)
    part = data.parts[data.scored]
    shown = thinned(len(part.X), samples)
    X, labels = part.X[shown], None if part.labels is None else part.labels[shown]
    spaced = np.linspace(0, len(X) - 1, 2 * PAIRS).round().astype(int)
    pairs = spaced.reshape(2, PAIRS).T
    fits = {f"{model}/{k}": _fit(view, X, pairs, side) for (model, k), view in fitted.items()}
    return {
        "names": part.names[shown].tolist(),
        "labels": None if labels is None else labels.tolist(),
        "groups": label_groups(labels, len(X))[1].tolist(),
        "total": len(part.X),
        "columns": data.layout.columns[:MOST_COLUMNS],
        "originals": _views(X, data, side),
        "pairs": pairs.tolist(),
        "plane": PLANE,
        "blends": BLENDS,
        "fits": fits,
    }


def _fit(view: Standardized, X: np.ndarray, pairs: np.ndarray, side: int) -> dict[str, Any]:
    codes = view.encode(X)
    k = codes.shape[1]
    # Past two units, the map is the plane along which the codes spread most.
    centre, axes = np.zeros(k), np.eye(2, k)
    if k > 2 and len(codes) > 1:
        widest = PCA(2).fit(codes)
        centre, axes = widest.mean_, widest.components_
    points = (codes - centre) @ axes.T
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, 0.05 * (high - low), 1.0)
    low, high = low - margin, high + margin
    middles = (np.arange(PLANE) + 0.5) / PLANE
    cells = np.stack(np.meshgrid(middles, middles[::-1]), axis=-1).reshape(-1, 2)
    plane = (low + cells * (high - low)) @ axes + centre
    share = np.linspace(0, 1, BLENDS)[:, None]
    blends = [(1 - share) * codes[a] + share * codes[b] for a, b in pairs]
    decoded = view.decode(np.concatenate([codes, plane, *blends], dtype=np.float32))
    return {
        "points": _rounded(points.T),
        "range": _rounded(np.stack([low, high], axis=1)),
        "errors": _rounded(np.square(decoded[: len(X)] - X).mean(axis=1)),
        "views": _views(decoded, view.data, side),
    }


def _views(X: np.ndarray, data: Prepared, side: int) -> dict[str, Any]:
    """Rows in their own units: a table's first columns, or one sheet of small pictures."""
    if not data.layout.image_shape:
        return {"values": _rounded(data.preprocessing.inverse_transform(X)[:, :MOST_COLUMNS], 8)}
    images = pictures(X, data)
    height, width, channels = data.layout.image_shape
    if (factor := side / max(height, width)) < 1:
        height, width = max(1, round(height * factor)), max(1, round(width * factor))
        images = np.stack([np.asarray(_image(one).resize((width, height))) for one in images])
        images = images.reshape(-1, height, width, channels)
    # JPEG works in blocks of 8, so cells of whole blocks do not bleed into one another.
    cell = [8 * math.ceil(width / 8), 8 * math.ceil(height / 8)]
    padding = [(0, 0), (0, cell[1] - height), (0, cell[0] - width), (0, 0)]
    sheet = _image(tiled(np.pad(images, padding, mode="edge"), SHEET_WIDTH))
    kind, buffer = "png" if max(cell) <= 16 else "jpeg", io.BytesIO()
    sheet.save(buffer, kind, quality=85, subsampling=0)
    source = f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return {"sheet": source, "across": SHEET_WIDTH, "cell": cell, "size": [width, height]}


def _image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)


def _rounded(values: np.ndarray, digits: int = 4) -> list[Any]:
    return np.vectorize(lambda value: float(f"{value:.{digits}g}"))(values).tolist()
