"""The arrays that the page shows, computed beforehand so that it runs no model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pca2vae.data.prepared import NO_ROWS
from pca2vae.data.preprocessing import chunks
from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample
from pca2vae.experiments.previews import MAX_ROWS, for_display
from pca2vae.metrics.scaled_model import ScaledModel

MAP_MARGIN = 0.05  # the space around a map's points, as a share of their range
GRID_SIDE = 12  # a map is decoded at GRID_SIDE x GRID_SIDE points
INTERPOLATION_PAIRS = 3
INTERPOLATION_STEPS = 11  # from 0% to 100% in steps of 10%
PRIOR_SAMPLES = 32

FitKey = tuple[str, int]  # a model's name and its K


@dataclass(frozen=True)
class FitPlotData:
    """The output of one fitted model. Decoded rows are in the form that ``for_display`` gives."""

    points: np.ndarray  # (rows, 2): the codes on a two-dimensional map
    bounds: np.ndarray  # (2, 2): the map's lowest and highest x, and then y
    errors: np.ndarray  # (rows,): the mean squared error of each reconstruction
    reconstructions: np.ndarray
    # For images only: the decoded grid over the map, then the interpolations, then the samples.
    generated: np.ndarray | None


@dataclass(frozen=True)
class PlotData:
    """A subsample of the rows of one split, and the output of each fitted model for it."""

    schema: Schema
    total: int  # the number of rows in the split
    rows: np.ndarray  # the subsample's indices in the split
    names: np.ndarray
    labels: np.ndarray | None
    originals: np.ndarray  # in the form that ``for_display`` gives
    pairs: np.ndarray  # (pairs, 2) indices in the subsample: the ends of each interpolation
    fits: dict[FitKey, FitPlotData]
    is_held_out: dict[FitKey, np.ndarray]  # (rows,): whether that fit never saw the row

    @property
    def models(self) -> list[str]:
        """The names of the models, in the order of their first fits."""
        return list(dict.fromkeys(model for model, _ in self.fits))

    @property
    def ks(self) -> list[int]:
        """The code sizes at which any model was fitted, in increasing order."""
        return sorted({k for _, k in self.fits})


class CodeMap(NamedTuple):
    """A plane in the space of codes. Its point p stands for the code ``p @ axes + centre``."""

    centre: np.ndarray  # (k,)
    axes: np.ndarray  # (2, k)
    points: np.ndarray  # (rows, 2): the rows' codes, projected on the plane

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lower left and the upper right corner of a box around the points."""
        low = self.points.min(axis=0)
        high = self.points.max(axis=0)
        margin = np.where(high > low, MAP_MARGIN * (high - low), 1.0)
        return low - margin, high + margin

    def grid_codes(self) -> np.ndarray:
        """The codes at the centres of a grid's cells over the box, by rows from the top left."""
        low, high = self.bounds()
        centres = (np.arange(GRID_SIDE) + 0.5) / GRID_SIDE
        unit_grid = np.stack(np.meshgrid(centres, centres[::-1]), axis=-1).reshape(-1, 2)
        return (low + unit_grid * (high - low)) @ self.axes + self.centre


def make_plot_data(
    scaled_models: Mapping[FitKey, ScaledModel],
    extra_rows: np.ndarray = NO_ROWS,
    training_rows: Mapping[FitKey, np.ndarray] | None = None,
) -> PlotData:
    """Run each model on a random subsample of the scored split, and on ``extra_rows``.

    ``training_rows`` are the rows of that split which each model was fitted to, if not all or none.
    """
    data = next(iter(scaled_models.values())).data  # all the models have the same
    split = data.splits[data.scored_split]
    rows = np.union1d(subsample(len(split.X), MAX_ROWS), extra_rows)
    if training_rows is None:
        training_rows = dict.fromkeys(scaled_models, rows if split is data.train else NO_ROWS)
    is_held_out = {key: ~np.isin(rows, training_rows[key]) for key in scaled_models}

    # Of some evenly spaced rows, each in the first half is paired with one in the second.
    # A model may know its training rows by heart, so these are held-out ones if there are any.
    unseen = np.flatnonzero(np.all(list(is_held_out.values()), axis=0))
    candidates = unseen if len(unseen) > 1 else np.arange(len(rows))
    ends = np.linspace(0, len(candidates) - 1, 2 * INTERPOLATION_PAIRS).round().astype(int)
    pairs = candidates[ends].reshape(2, INTERPOLATION_PAIRS).T
    return PlotData(
        schema=data.schema,
        total=len(split.X),
        rows=rows,
        names=split.names[rows],
        labels=None if split.labels is None else split.labels[rows],
        originals=for_display(split.X[rows], data),
        pairs=pairs,
        fits={key: _run_model(model, rows, pairs) for key, model in scaled_models.items()},
        is_held_out=is_held_out,
    )


def _run_model(scaled_model: ScaledModel, rows: np.ndarray, pairs: np.ndarray) -> FitPlotData:
    data = scaled_model.data
    features = len(data.preprocessing.mean)
    parts = []
    for chunk in chunks(len(rows), features):  # large images are never all in memory at full size
        result = scaled_model.reconstruct_rows(rows[chunk])
        shown = result.values
        if data.schema.image_shape:
            shown = for_display(data.preprocessing.transform(shown), data)
        parts.append((result.codes, result.errors, shown))
    codes, errors, reconstructions = map(np.concatenate, zip(*parts, strict=True))
    code_map = _map_codes(scaled_model, codes, features)

    generated = None
    if data.schema.image_shape:
        paths = [np.linspace(codes[start], codes[end], INTERPOLATION_STEPS) for start, end in pairs]
        new_codes = np.concatenate([code_map.grid_codes(), *paths])
        decoded = _decode_for_display(scaled_model, new_codes, features)
        samples = for_display(scaled_model.sample(PRIOR_SAMPLES, 0), data)
        generated = np.concatenate([decoded, samples])

    bounds = np.stack(code_map.bounds(), axis=1)
    return FitPlotData(code_map.points, bounds, errors, reconstructions, generated)


def _decode_for_display(scaled_model: ScaledModel, codes: np.ndarray, features: int) -> np.ndarray:
    """Decode in chunks, so that large images are never all in memory at their full size."""
    parts = []
    for chunk in chunks(len(codes), features):
        X = scaled_model.decode(codes[chunk].astype(np.float32))
        parts.append(for_display(X, scaled_model.data))
    return np.concatenate(parts)


def _map_codes(scaled_model: ScaledModel, codes: np.ndarray, features: int) -> CodeMap:
    """Project (rows, k) codes on a plane.

    Up to two units are used as they are. With more, the plane is that of the codes' first two
    principal components. The scale of a network's unit is arbitrary, so each unit is first
    rescaled by how far it moves the decoder's output.
    """
    rows, k = codes.shape
    if k <= 2 or rows == 1:
        axes = np.eye(2, k)
        return CodeMap(np.zeros(k), axes, codes @ axes.T)

    centre = codes.mean(axis=0)
    std = codes.std(axis=0)
    effects = _unit_effects(scaled_model, centre, std, features)
    rescaled = (codes - centre) * effects / np.where(std > 0, std, 1)
    components = np.linalg.svd(rescaled, full_matrices=False).Vh[:2]
    points = rescaled @ components.T
    # codes - centre = points @ axes, by least squares
    axes, *_ = np.linalg.lstsq(points, codes - centre, rcond=None)
    return CodeMap(centre, axes, points)


def _unit_effects(
    scaled_model: ScaledModel, centre: np.ndarray, std: np.ndarray, features: int
) -> np.ndarray:
    """How far the output moves when each unit moves by one standard deviation: (k,)."""
    steps = np.diag(std)
    effects = []
    for chunk in chunks(len(steps), features):
        # |g(centre + step) - g(centre - step)| / 2, where g is the decoder
        above = scaled_model.decode(centre + steps[chunk])
        below = scaled_model.decode(centre - steps[chunk])
        effects.append(np.linalg.norm(above - below, axis=1) / 2)
    return np.concatenate(effects)
