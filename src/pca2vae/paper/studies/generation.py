"""Can only the VAE generate faces? Each model's samples and likelihood, on held-out faces."""

import numpy as np
import pandas as pd

from pca2vae.paper import grids
from pca2vae.paper.studies import common, generation_figures, rule
from pca2vae.paper.studies.fitting.generation import FACES, SCORES, SHOWN_K

GRIDS = ("generation", "diffusion")
BASELINE_SAMPLERS = ("pca", "ae_normal", "ae_mixture")  # the paper's thesis says the VAE beats them


def thesis_verdicts(scores: pd.DataFrame) -> pd.DataFrame:
    """Whether the paper's VAE has a higher F-score than each baseline at each K, by rule.py."""
    rows = []
    for k, scores_at_k in scores[scores.model != "real"].groupby("k"):
        f_scores = scores_at_k.groupby("sampler").f_score
        vae_f_scores = f_scores.get_group("vae").to_numpy()
        for baseline in BASELINE_SAMPLERS:
            baseline_f_scores = f_scores.get_group(baseline).to_numpy()
            baseline_is_lower = rule.is_lower(baseline_f_scores, vae_f_scores)
            rows.append(
                {
                    "k": k,
                    "rival": baseline,
                    "f_score": baseline_f_scores.mean(),
                    "vae_f_score": vae_f_scores.mean(),
                    "verdict": rule.claim_verdict([baseline_is_lower]),
                }
            )
    return pd.DataFrame(rows)


def sharpness_table(scores: pd.DataFrame) -> pd.DataFrame:
    """The MSE and the sharpness of the faces in sharpness.png: the originals, and each model's."""
    originals = scores[scores.model == "real"].assign(model="original", mse=0)
    first_fits = scores[scores.k == SHOWN_K].drop_duplicates("model")
    return pd.concat([originals, first_fits])[["model", "mse", "sharpness"]]


def read_faces() -> dict[str, dict[str, np.ndarray]]:
    """The rows of faces that the jobs have stored, by figure and then by model or sampler."""
    faces: dict[str, dict[str, np.ndarray]] = {}
    for grid in GRIDS:
        (experiment,), models = grids.axes(grid)
        for model in models:
            with np.load(common.FITS / grid / experiment / model / FACES) as stored:
                for key, images in stored.items():
                    figure, row = key.split(".")
                    faces.setdefault(figure, {})[row] = images
    return faces


def write() -> None:
    """Write the study's tables and figures."""
    scores = pd.concat(common.read_fits(grid, SCORES) for grid in GRIDS).drop(columns="experiment")
    # Every job has the same row for the real faces.
    scores = scores.drop_duplicates(["sampler", "k", "seed"], keep="last")
    common.write_table("generation", scores)
    common.write_table("thesis", thesis_verdicts(scores))
    common.write_table("sharpness", sharpness_table(scores))
    common.write_figure("generation", generation_figures.plot_scores(scores))
    for name, figure in generation_figures.galleries(read_faces()).items():
        common.write_figure(name, figure)
