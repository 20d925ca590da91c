"""Figures of the generation study."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pca2vae.data.prepared import Prepared
from pca2vae.experiments.previews import for_display
from pca2vae.metrics.generation import nearest_training_rows
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.pca import PCA
from pca2vae.paper.studies import common
from pca2vae.plots import pictures, style

#: Rows of faces by label, each of shape (faces, pixels). A label is printed up to its first "|",
#: so that several rows can have the same printed label.
FaceRows = Mapping[str, np.ndarray]


class SamplerStyle(NamedTuple):
    """How a sampler appears in figures and tables. Its colour is that of its model."""

    label: str
    linestyle: str


SAMPLER_STYLES = {
    "pca": SamplerStyle("PCA", "-"),
    "ae_normal": SamplerStyle("AE, N(0, I)", ":"),
    "ae_mixture": SamplerStyle("AE, mixture", "-"),
    "vae": SamplerStyle("VAE", "-"),
    "vae_mixture": SamplerStyle("VAE, mixture", "-."),
    "vae_gaussian": SamplerStyle("VAE, learned variance", "--"),
    "vae_bernoulli": SamplerStyle("VAE, Bernoulli", ":"),
    "diffusion": SamplerStyle("diffusion AE", ""),
}
SCORE_LABELS = {
    "precision": "precision",
    "recall": "recall",
    "nearest_train": "MSE to the nearest training face",
}

FACES_PER_ROW = 10
INTERPOLATION_STEPS = 9  # an odd number, so that one step lies halfway
TRAVERSAL_STEPS = (-2, -1, 0, 1, 2)  # in standard deviations
PLANE_SIDE = 8  # faces along each side of the plane of z1 and z2

# Room for the text around the faces, in inches.
CHARACTER_WIDTH = 0.06
HEADING_HEIGHT = 0.3
LINE_HEIGHT = 0.15


def plot_scores(scores: pd.DataFrame) -> Figure:
    """A panel for each score of generation.csv, with a line for what real faces score."""
    fits = scores[scores.model != "real"]
    copies = scores[scores.model == "real"].iloc[0]
    # A training face is its own nearest, so that score is taken from the held-out faces.
    scores_of_real_faces = {
        "precision": copies.precision,
        "recall": copies.recall,
        "nearest_train": copies.real_nearest_train,
    }
    figure = style.figure(height=3.1)
    panels = figure.subplots(1, len(SCORE_LABELS))
    for axes, (score, label) in zip(panels, SCORE_LABELS.items(), strict=True):
        _draw_sampler_curves(axes, fits, score)
        axes.axhline(scores_of_real_faces[score], color="black", linewidth=0.8, label="real faces")
        style.k_axis(axes, fits.k.astype(int))
        axes.set(ylabel=label, ylim=(0, None))
    common.add_legend_below(figure, panels[0], columns=4)
    return figure


def _draw_sampler_curves(axes: Axes, fits: pd.DataFrame, score: str) -> None:
    """Each sampler's score over K: the mean over seeds, with bars of one standard deviation."""
    for (model, sampler), sampler_fits in fits.groupby(["model", "sampler"], sort=False):
        by_k = sampler_fits.groupby("k")[score]
        mean = by_k.mean()
        std = by_k.std().fillna(0)
        label, linestyle = SAMPLER_STYLES[sampler]
        axes.errorbar(
            mean.index, mean, std, linestyle=linestyle, label=label, **style.model_style(model)
        )


def plot_reconstructions(reconstructions: FaceRows, k: int, data: Prepared) -> Figure:
    """A row per model, with its reconstructions of evenly spaced held-out faces."""
    rows = {}
    for model, X in reconstructions.items():
        stride = max(1, len(X) // FACES_PER_ROW)
        rows[style.title(model)] = X[::stride][:FACES_PER_ROW]
    return _plot_faces(f"Unseen photos, rebuilt from K={k} numbers", {"": rows}, data)


def galleries(
    models: Mapping[tuple[str, int], ScaledModel], samples: Mapping[str, np.ndarray], k: int
) -> dict[str, Figure]:
    """The figures of faces, by file name. All are at this K, but the plane is at the smallest."""
    data = models["pca", k].data
    smallest_k = min(model_k for _, model_k in models)
    first_samples = {
        SAMPLER_STYLES[sampler].label: X[:FACES_PER_ROW] for sampler, X in samples.items()
    }
    return {
        "samples": _plot_faces(f"The first samples drawn, K={k}", {"": first_samples}, data),
        "nearest": _plot_nearest(first_samples, k, data),
        "interpolations": _plot_interpolations(_models_by_title(models, k), k, data),
        "traversal": _plot_traversals(_models_by_title(models, k), k, data),
        "plane": _plot_planes(_models_by_title(models, smallest_k), smallest_k, data),
        "eigenfaces": _plot_eigenfaces(models["pca", k]),
    }


def _models_by_title(
    models: Mapping[tuple[str, int], ScaledModel], k: int
) -> dict[str, ScaledModel]:
    """The models at one K, by the names that figures give them."""
    return {style.title(model): models[model, k] for model, _ in models}


def _plot_nearest(samples: FaceRows, k: int, data: Prepared) -> Figure:
    rows = {}
    for label, X in samples.items():
        nearest_rows, _ = nearest_training_rows(X, data.train.X)
        rows[label] = X
        rows[f"nearest face|{label}"] = data.train.X[nearest_rows]
    return _plot_faces(f"Samples above their nearest training face, K={k}", {"": rows}, data)


def _plot_interpolations(models: Mapping[str, ScaledModel], k: int, data: Prepared) -> Figure:
    """Faces decoded along the straight line between the codes of two held-out faces."""
    two_faces = data.splits["test"].X[[0, -1]]
    first_face, last_face = two_faces
    rows = {}
    for title, scaled_model in models.items():
        first_code, last_code = scaled_model.encode(two_faces)
        between = scaled_model.decode(np.linspace(first_code, last_code, INTERPOLATION_STEPS))
        rows[title] = np.vstack([first_face, between, last_face])
    percents = [f"{share:.0%}" for share in np.linspace(0, 1, INTERPOLATION_STEPS)]
    heading = f"Between unseen photos of two people, K={k}"
    return _plot_faces(heading, {"": rows}, data, column_labels=["from", *percents, "to"])


def _plot_traversals(models: Mapping[str, ScaledModel], k: int, data: Prepared) -> Figure:
    panels = {title: _decode_traversal(scaled_model) for title, scaled_model in models.items()}
    heading = f"One unit at a time, in deviations from the mean code, K={k}"
    return _plot_faces(heading, panels, data, [str(step) for step in TRAVERSAL_STEPS])


def _decode_traversal(scaled_model: ScaledModel) -> FaceRows:
    """A row per unit of the code, in which that unit varies and the others stay at their mean."""
    codes = scaled_model.encode(scaled_model.data.train.X)
    directions = np.diag(codes.std(axis=0))  # row i is one standard deviation along unit i
    rows = {}
    for unit, direction in enumerate(directions, start=1):
        offsets = np.outer(TRAVERSAL_STEPS, direction)  # (steps, k)
        rows[f"z{unit}"] = scaled_model.decode(codes.mean(axis=0) + offsets)
    return rows


def _plot_planes(models: Mapping[str, ScaledModel], k: int, data: Prepared) -> Figure:
    panels = {title: _decode_plane(scaled_model) for title, scaled_model in models.items()}
    heading = f"Decoded over the 2nd to 98th percentile of z1 (across) and z2 (up), K={k}"
    return _plot_faces(heading, panels, data)


def _decode_plane(scaled_model: ScaledModel) -> FaceRows:
    """Faces on a grid of the first two units, with any further units at their mean."""
    codes = scaled_model.encode(scaled_model.data.train.X)
    low, high = np.percentile(codes[:, :2], [2, 98], axis=0)
    z1_values, z2_values = np.linspace(low, high, PLANE_SIDE).T
    further_units = np.tile(codes.mean(axis=0)[2:], (PLANE_SIDE, 1))
    rows = {}
    for row, z2 in enumerate(reversed(z2_values)):  # the top row has the highest z2
        row_codes = np.column_stack([z1_values, np.full(PLANE_SIDE, z2), further_units])
        rows[f"|{row}"] = scaled_model.decode(row_codes)
    return rows


def _plot_eigenfaces(scaled_model: ScaledModel) -> Figure:
    pca = scaled_model.model
    image_shape = scaled_model.data.schema.image_shape
    assert isinstance(pca, PCA)
    assert image_shape
    components = pca.components_[:FACES_PER_ROW]
    # Each component is scaled into [-1, 1], and that range onto the grey levels 0 to 255.
    scaled = components / np.abs(components).max(axis=1, keepdims=True)
    images = (255 / 2 * (1 + scaled)).astype(np.uint8).reshape(-1, *image_shape)
    shares = [f"{share:.1%}" for share in pca.explained_variance_ratio_[:FACES_PER_ROW]]

    figure = style.figure(height=1.25)
    pictures.draw_image_rows(figure.subplots(), {"": images}, shares)
    figure.suptitle("Eigenfaces, and the share of the variance that each explains (grey is zero)")
    return figure


def _plot_faces(
    heading: str,
    panels: Mapping[str, FaceRows],
    data: Prepared,
    column_labels: list[str] | None = None,
) -> Figure:
    """Grids of faces side by side. ``panels`` holds the rows of each grid by its title."""
    figure = style.figure(height=_figure_height(panels, has_column_labels=bool(column_labels)))
    all_axes = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, rows) in zip(all_axes, panels.items(), strict=True):
        images = {label: for_display(X, data) for label, X in rows.items()}
        pictures.draw_image_rows(axes, images, column_labels)
        axes.set_title(title)
    figure.suptitle(heading)
    return figure


def _figure_height(panels: Mapping[str, FaceRows], has_column_labels: bool) -> float:
    """The height in inches at which square faces fill the page's width. Panels are of one size."""
    rows = next(iter(panels.values()))
    first_row = next(iter(rows.values()))
    longest_label = max(len(label.split("|")[0]) for label in rows)
    labels_width = CHARACTER_WIDTH * len(panels) * longest_label
    face_size = (style.WIDTH - labels_width) / (len(panels) * len(first_row))

    text_lines = 0
    if has_column_labels:
        text_lines += 1
    if len(panels) > 1:  # each has a title
        text_lines += 1
    return face_size * len(rows) + HEADING_HEIGHT + LINE_HEIGHT * text_lines
