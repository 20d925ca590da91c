"""The table and the recommendation, in plain words."""

import numpy as np
import pandas as pd

from pca2vae.evaluation.advice import LEAST_GAIN, NEAR, Contest, choose
from pca2vae.experiments import results
from pca2vae.report.style import title


def table(rows: pd.DataFrame) -> pd.DataFrame:
    """A row per K and a column per model: the mean over seeds, and the deviation if any."""
    summary = results.over_seeds(rows, ["model", "k"])
    summary["text"] = [
        f"{row.mse:.4f}" + (f" ± {row.mse_std:.4f}" if row.mse_std >= 5e-5 else "")
        for row in summary.itertuples()
    ]
    wide = summary.pivot(index="k", columns="model", values="text")[list(rows.model.unique())]
    return wide.rename(columns=title).rename_axis(index="K", columns=None).reset_index()


def recommendation(contests: list[Contest], held_out: int, seeds: int) -> list[str]:
    if not held_out:
        return [
            "No recommendation: no rows were held out, and training error favours whichever "
            "model memorises most. Run again without --holdout 0."
        ]
    if not contests:
        return ["No recommendation: it takes both pca and a network in --models."]
    chosen = choose(contests)
    if chosen.worth_it:
        headline = f"a network is worth it. Use the model `{chosen.network}` at K={chosen.k}."
    else:
        headline = f"PCA is enough. Use the model `{chosen.pca}` at K={chosen.k}."
    sentences = [f"Recommendation: {headline}"]
    if chosen is not contests[-1]:
        sentences.append(f"A larger K would explain at most {NEAR:.0%} more of the variance.")
    sentences += map(_outcome, contests)
    over = f"{seeds} seeds" if seeds > 1 else "one seed, so it leaves out the noise over seeds"
    return [*sentences, f"Noise is a 95% interval from {held_out:,} held-out rows and {over}."]


def _outcome(contest: Contest) -> str:
    start = f"K={contest.k}: "
    if contest.pca_error < 1e-9 * contest.variance:
        return start + "PCA rebuilds the held-out rows exactly."
    gain, noise = contest.saved / contest.pca_error, contest.noise / contest.pca_error
    errors = f"{contest.network_error:.4f} against {contest.pca_error:.4f}"
    if gain < 0.0005:
        return start + f"no network beats PCA (the nearest is `{contest.network}`, {errors})."
    verdict = "within the noise" + (", so more --seeds may tell" if gain >= LEAST_GAIN else "")
    if contest.beyond_noise:
        verdict = "beyond the noise" + ("" if contest.worth_it else ", but too little to matter")
    margin = f" ± {noise:.1%}" if np.isfinite(noise) else ""
    return start + f"`{contest.network}` beats PCA by {gain:.1%}{margin} ({errors}): {verdict}."
