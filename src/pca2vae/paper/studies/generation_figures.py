"""Figures of the generation study."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pca2vae.data.prepared import Prepared
from pca2vae.metrics.generation import nearest
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.pca import PCA
from pca2vae.plots import style
from pca2vae.plots.pictures import show
from pca2vae.plots.plot_data import shown

SAMPLERS = {
    "pca": ("PCA", "-"),
    "ae_normal": ("AE, N(0, I)", ":"),
    "ae_mixture": ("AE, mixture", "-"),
    "vae": ("VAE", "-"),
    "vae_mixture": ("VAE, mixture", "-."),
    "vae_gaussian": ("VAE, learned variance", "--"),
    "vae_bernoulli": ("VAE, Bernoulli", ":"),
    "diffusion": ("diffusion AE", ""),
}
SCORES = {
    "precision": "precision",
    "recall": "recall",
    "nearest_train": "MSE to the nearest training face",
}
ACROSS = 10  # pictures in a row
PLANE = 8


def scores(table: pd.DataFrame) -> Figure:
    drawn = style.figure(3.1)
    panels = drawn.subplots(1, len(SCORES))
    copies, fits = table[table.model == "real"].iloc[0], table[table.model != "real"]
    for axes, (score, name) in zip(panels, SCORES.items(), strict=True):
        for (model, sampler), own in fits.groupby(["model", "sampler"], sort=False):
            label, dashes = SAMPLERS[sampler]
            mean, spread = own.groupby("k")[score].mean(), own.groupby("k")[score].std().fillna(0)
            axes.errorbar(mean.index, mean, spread, ls=dashes, label=label, **style.look(model))
        real = copies.real_nearest_train if score == "nearest_train" else copies[score]
        axes.axhline(real, color="black", linewidth=0.8, label="real faces")
        style.k_axis(axes, fits.k.astype(int))
        axes.set(ylabel=name, ylim=(0, None))
    drawn.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return drawn


def galleries(
    fitted: Mapping[tuple[str, int], ScaledModel], samples: Mapping[str, np.ndarray], k: int
) -> dict[str, Figure]:
    models, ks = dict.fromkeys(model for model, _ in fitted), sorted(k for _, k in fitted)
    data = fitted["pca", k].data
    drawn = {SAMPLERS[name][0]: rows[:ACROSS] for name, rows in samples.items()}
    beside = {}
    for name, rows in drawn.items():
        beside[name] = rows
        beside[f"nearest face|{name}"] = data.train.X[nearest(rows, data.train.X)[0]]
    ends = data.splits["test"].X[[0, -1]]
    blends = {
        style.title(model): np.concatenate([ends[:1], _blend(fitted[model, k], ends), ends[1:]])
        for model in models
    }
    steps = ["from", *(f"{share:.0%}" for share in np.linspace(0, 1, ACROSS - 1)), "to"]
    units = {style.title(model): _traversal(fitted[model, k]) for model in models}
    planes = {style.title(model): _plane(fitted[model, ks[0]]) for model in models}
    return {
        "samples": _sheets(f"The first samples drawn, K={k}", {"": drawn}, data),
        "nearest": _sheets(f"Samples above their nearest training face, K={k}", {"": beside}, data),
        "interpolations": _sheets(
            f"Between unseen photos of two people, K={k}", {"": blends}, data, steps
        ),
        "traversal": _sheets(
            f"One unit at a time, in deviations from the mean code, K={k}",
            units,
            data,
            ["-2", "-1", "0", "1", "2"],
        ),
        "plane": _sheets(
            f"Decoded over the 2nd to 98th percentile of z1 (across) and z2 (up), K={ks[0]}",
            planes,
            data,
        ),
        "eigenfaces": _eigenfaces(fitted["pca", k]),
    }


def reconstructions(rows: Mapping[str, np.ndarray], k: int, data: Prepared) -> Figure:
    some = {
        style.title(model): X[:: max(1, len(X) // ACROSS)][:ACROSS] for model, X in rows.items()
    }
    return _sheets(f"Unseen photos, rebuilt from K={k} numbers", {"": some}, data)


def _blend(scaled_model: ScaledModel, ends: np.ndarray) -> np.ndarray:
    start, stop = scaled_model.encode(ends)
    return scaled_model.decode(np.linspace(start, stop, ACROSS - 1))


def _traversal(scaled_model: ScaledModel) -> dict[str, np.ndarray]:
    codes = scaled_model.encode(scaled_model.data.train.X)
    steps = np.linspace(-2, 2, 5)[:, None]
    return {
        f"z{unit}": scaled_model.decode(codes.mean(axis=0) + steps * direction)
        for unit, direction in enumerate(np.diag(codes.std(axis=0)), start=1)
    }


def _plane(scaled_model: ScaledModel) -> dict[str, np.ndarray]:
    codes = scaled_model.encode(scaled_model.data.train.X)
    low, high = np.percentile(codes[:, :2], [2, 98], axis=0)
    across, up = np.linspace(low, high, PLANE).T
    rest = np.tile(codes.mean(axis=0)[2:], (PLANE, 1))
    return {
        f"|{row}": scaled_model.decode(np.column_stack([across, np.full(PLANE, z2), rest]))
        for row, z2 in enumerate(up[::-1])
    }


def _sheets(
    heading: str,
    sheets: Mapping[str, Mapping[str, np.ndarray]],
    data: Prepared,
    columns: list[str] | None = None,
) -> Figure:
    first = next(iter(sheets.values()))
    across = len(sheets) * len(next(iter(first.values())))
    labels = 0.06 * len(sheets) * max(len(label.split("|")[0]) for label in first)
    side = (style.WIDTH - labels) / across
    drawn = style.figure(side * len(first) + 0.3 + 0.15 * (bool(columns) + (len(sheets) > 1)))
    panels = drawn.subplots(1, len(sheets), squeeze=False)[0]
    for axes, (title, rows) in zip(panels, sheets.items(), strict=True):
        show(axes, {label: shown(X, data) for label, X in rows.items()}, columns)
        axes.set_title(title)
    drawn.suptitle(heading)
    return drawn


def _eigenfaces(scaled_model: ScaledModel) -> Figure:
    pca, shape = scaled_model.model, scaled_model.data.schema.image_shape
    assert isinstance(pca, PCA)
    assert shape
    axes = pca.components_[:ACROSS]
    images = (127.5 * (1 + axes / np.abs(axes).max(axis=1, keepdims=True))).astype(np.uint8)
    drawn = style.figure(1.25)
    shares = [f"{share:.1%}" for share in pca.explained_variance_ratio_[:ACROSS]]
    show(drawn.subplots(), {"": images.reshape(-1, *shape)}, shares)
    drawn.suptitle("Eigenfaces, and the share of the variance that each explains (grey is zero)")
    return drawn
