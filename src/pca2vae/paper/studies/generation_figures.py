"""Figures of the generation study."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pca2vae.paper.studies.fitting.generation import INTERPOLATION_STEPS, PLANE_SIDE, SHOWN_K
from pca2vae.plots import figures, names, pictures, style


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
PLANE_HEIGHT = 2.8  # inches, at which its three square panels fill the width


def plot_scores(scores: pd.DataFrame) -> Figure:
    """A panel for each score of generation.csv, with a line for what real faces score."""
    fits = scores[scores.model != "real"].astype({"k": int})
    looks = {}
    for fit in fits.drop_duplicates("sampler").itertuples():
        label, linestyle = SAMPLER_STYLES[fit.sampler]
        looks[label] = names.model_style(fit.model) | {"linestyle": linestyle}
    labels = [SAMPLER_STYLES[sampler].label for sampler in fits.sampler]
    by_sampler = fits.assign(model=labels, split="test")  # so that each gets a model's curve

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
        figures.curves(axes, by_sampler, score, looks)
        axes.axhline(scores_of_real_faces[score], color="black", linewidth=0.8, label="real faces")
        axes.set(ylabel=label, ylim=(0, None))
    style.legend(figure, columns=4)
    return figure


def galleries(faces: Mapping[str, Mapping[str, np.ndarray]]) -> dict[str, Figure]:
    """The figures of faces by their names, from the rows of each by model or sampler."""
    samples = []
    with_nearest = []
    for sampler, images in faces["samples"].items():
        row = (SAMPLER_STYLES[sampler].label, images)
        samples.append(row)
        with_nearest += [row, ("nearest face", faces["nearest"][sampler])]

    planes = {}
    for title, images in _with_titles(faces["plane"]):
        planes[title] = [("", row) for row in np.split(images, PLANE_SIDE)]
    plane = pictures.gallery(planes, style.WIDTH / len(planes))
    plane.suptitle("Decoded over the 2nd to 98th percentile of z1 (across) and z2 (up), K=2")
    plane.set_figheight(PLANE_HEIGHT)

    rebuilt = _with_titles(faces["sharpness"])
    between = _with_titles(faces["interpolations"])
    percents = [f"{share:.0%}" for share in np.linspace(0, 1, INTERPOLATION_STEPS)]
    return {
        "samples": pictures.gallery({f"The first samples drawn, K={SHOWN_K}": samples}),
        "nearest": pictures.gallery(
            {f"Samples above their nearest training face, K={SHOWN_K}": with_nearest}
        ),
        "sharpness": pictures.gallery(
            {f"Unseen photos, rebuilt from K={SHOWN_K} numbers": rebuilt}
        ),
        "interpolations": pictures.gallery(
            {f"Between unseen photos of two people, K={SHOWN_K}": between},
            columns=["from", *percents, "to"],
        ),
        "plane": plane,
    }


def _with_titles(by_model: Mapping[str, np.ndarray]) -> pictures.ImageRows:
    return [(names.title(model), images) for model, images in by_model.items()]
