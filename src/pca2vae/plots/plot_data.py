"""What figures and the page show of fitted models, as arrays, so that they need run none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from pca2vae.data.prepared import Prepared
from pca2vae.data.preprocessing import chunks
from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample
from pca2vae.metrics.scaled_model import ScaledModel

MAX_ROWS = 500
PLANE = 12  # the decoded grid is PLANE x PLANE
PAIRS = 3
BLENDS = 11  # steps from one row of a pair to the other
DRAWS = 32
LARGEST_SIDE = 128  # pixels


@dataclass(frozen=True)
class FitPlotData:
    """One fit. What it decodes is given as ``shown`` gives it."""

    codes: np.ndarray  # (rows, k)
    points: np.ndarray  # (rows, 2): the codes on a map
    bounds: np.ndarray  # of the map: (x and y, low and high)
    errors: np.ndarray  # (rows,)
    reconstructions: np.ndarray
    history: dict[str, np.ndarray]  # each term of the loss, by epoch
    #: Of images alone: the map's cells from its top left, then the blends, then new draws.
    generated: np.ndarray | None


@dataclass(frozen=True)
class PlotData:
    """Some of the rows, and what each fit makes of them."""

    schema: Schema
    split: str
    total: int  # the rows that there were to choose from
    rows: np.ndarray  # the places of those chosen
    names: np.ndarray
    labels: np.ndarray | None
    originals: np.ndarray
    pairs: np.ndarray  # (PAIRS, 2) among the chosen
    fits: dict[tuple[str, int], FitPlotData]  # by model and K

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(model for model, _ in self.fits))

    @property
    def ks(self) -> list[int]:
        return sorted({k for _, k in self.fits})


def make_plot_data(
    scaled_models: Mapping[tuple[str, int], ScaledModel], also: Sequence[int] = ()
) -> PlotData:
    """Of random rows from the split that counts, and ``also`` these."""
    data = next(iter(scaled_models.values())).data
    part = data.splits[data.scored_split]
    rows = np.union1d(subsample(len(part.X), MAX_ROWS), np.array(also, int))
    X, labels = part.X[rows], None if part.labels is None else part.labels[rows]
    pairs = np.linspace(0, len(X) - 1, 2 * PAIRS).round().astype(int).reshape(2, PAIRS).T
    fits = {key: _exhibit(scaled_model, X, pairs) for key, scaled_model in scaled_models.items()}
    about = (data.schema, data.scored_split, len(part.X), rows, part.names[rows], labels)
    return PlotData(*about, shown(X, data), pairs, fits)


def _exhibit(scaled_model: ScaledModel, X: np.ndarray, pairs: np.ndarray) -> FitPlotData:
    codes = scaled_model.encode(X)
    centre, points, axes = _mapped(scaled_model, codes, X.shape[1])
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, 0.05 * (high - low), 1.0)
    low, high = low - margin, high + margin

    def decoded(z: np.ndarray) -> np.ndarray:
        parts = (z[part].astype(np.float32) for part in chunks(len(z), X.shape[1]))
        return np.concatenate(
            [shown(scaled_model.decode(part), scaled_model.data) for part in parts]
        )

    generated = None
    if scaled_model.data.schema.image_shape:
        middles = (np.arange(PLANE) + 0.5) / PLANE
        cells = np.stack(np.meshgrid(middles, middles[::-1]), axis=-1).reshape(-1, 2)
        plane = (low + cells * (high - low)) @ axes + centre
        blends = [np.linspace(codes[a], codes[b], BLENDS) for a, b in pairs]
        drawn = scaled_model.data.preprocessing.transform(scaled_model.sample(DRAWS, 0))
        generated = np.concatenate(
            [decoded(np.concatenate([plane, *blends])), shown(drawn, scaled_model.data)]
        )
    curves = getattr(scaled_model.model, "history_", np.empty((0, 0))).T
    history = dict(zip(scaled_model.model.terms_, curves, strict=False))
    return FitPlotData(
        codes,
        points,
        np.stack([low, high], axis=1),
        scaled_model.row_errors(X, codes),
        decoded(codes),
        history,
        generated,
    )


def _mapped(
    scaled_model: ScaledModel, codes: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The map's centre, the codes' places on it, and its two axes as codes.

    Past two units, it is the plane along which the codes spread most. Each unit is first weighed by
    how far it moves the output, since a network's units have no scale of their own.
    """
    if codes.shape[1] <= 2 or len(codes) == 1:
        axes = np.eye(2, codes.shape[1])
        return np.zeros(codes.shape[1]), codes @ axes.T, axes
    centre, spread = codes.mean(axis=0), codes.std(axis=0)
    steps = (np.diag(spread)[part] for part in chunks(len(spread), width))
    moves = (
        scaled_model.decode(centre + step) - scaled_model.decode(centre - step) for step in steps
    )
    reach = np.concatenate([np.linalg.norm(move, axis=1) / 2 for move in moves])
    weighed = (codes - centre) * reach / np.where(spread > 0, spread, 1)
    points = weighed @ np.linalg.svd(weighed, full_matrices=False).Vh[:2].T
    return centre, points, np.linalg.lstsq(points, codes - centre, rcond=None)[0]


def shown(X: np.ndarray, data: Prepared) -> np.ndarray:
    """Standardized rows in their own units, or as small uint8 (rows, height, width, channels)."""
    values, schema = data.preprocessing.inverse_transform(X), data.schema
    if not schema.image_shape:
        return values
    return downscale(
        schema.to_pixel_levels(np.nan_to_num(values))
        .astype(np.uint8)
        .reshape(-1, *schema.image_shape)
    )


def downscale(images: np.ndarray, side: int = LARGEST_SIDE) -> np.ndarray:
    height, width, channels = images.shape[1:]
    if (factor := side / max(height, width)) >= 1:
        return images
    size = max(1, round(width * factor)), max(1, round(height * factor))
    pictures = (Image.fromarray(one[..., 0] if channels == 1 else one) for one in images)
    return np.stack([np.atleast_3d(np.asarray(picture.resize(size))) for picture in pictures])
