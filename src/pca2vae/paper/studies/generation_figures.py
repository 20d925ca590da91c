"""Figures of the generation study."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pca2vae.paper.studies import common
from pca2vae.paper.studies.fitting.generation import INTERPOLATION_STEPS, PLANE_SIDE, SHOWN_K
from pca2vae.plots import pictures, style

#: Rows of faces by label, each (faces, height, width, 1). A label is printed up to its first "|",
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


def galleries(faces: Mapping[str, FaceRows]) -> dict[str, Figure]:
    """The figures of faces by their names, from the rows of each by model or sampler."""
    samples = {}
    with_nearest = {}
    for sampler, images in faces["samples"].items():
        label = SAMPLER_STYLES[sampler].label
        samples[label] = with_nearest[label] = images
        with_nearest[f"nearest face|{label}"] = faces["nearest"][sampler]

    planes = {}
    for title, images in _by_title(faces["plane"]).items():
        planes[title] = {f"|{n}": row for n, row in enumerate(np.split(images, PLANE_SIDE))}

    percents = [f"{share:.0%}" for share in np.linspace(0, 1, INTERPOLATION_STEPS)]
    return {
        "samples": _plot_faces(f"The first samples drawn, K={SHOWN_K}", {"": samples}),
        "nearest": _plot_faces(
            f"Samples above their nearest training face, K={SHOWN_K}", {"": with_nearest}
        ),
        "sharpness": _plot_faces(
            f"Unseen photos, rebuilt from K={SHOWN_K} numbers", {"": _by_title(faces["sharpness"])}
        ),
        "interpolations": _plot_faces(
            f"Between unseen photos of two people, K={SHOWN_K}",
            {"": _by_title(faces["interpolations"])},
            column_labels=["from", *percents, "to"],
        ),
        "plane": _plot_faces(
            "Decoded over the 2nd to 98th percentile of z1 (across) and z2 (up), K=2", planes
        ),
    }


def _by_title(rows: FaceRows) -> FaceRows:
    return {style.title(model): images for model, images in rows.items()}


def _plot_faces(
    heading: str, panels: Mapping[str, FaceRows], column_labels: list[str] | None = None
) -> Figure:
    """Grids of faces side by side. ``panels`` holds the rows of each grid by its title."""
    figure = style.figure(height=_figure_height(panels, has_column_labels=bool(column_labels)))
    all_axes = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, rows) in zip(all_axes, panels.items(), strict=True):
        pictures.draw_image_rows(axes, rows, column_labels)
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
