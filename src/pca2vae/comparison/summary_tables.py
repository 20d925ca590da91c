"""The summary's two tables: the scores that decided, and the reconstruction errors."""

from dataclasses import dataclass

import pandas as pd

from pca2vae.comparison.candidates import MEAN_BASELINE, UNTRANSFORMED, Candidate
from pca2vae.comparison.findings import Findings
from pca2vae.comparison.goals.predict import ALL_COLUMNS
from pca2vae.comparison.rules import leading_network
from pca2vae.plots import tables

#: What each model is, for a reader who has not seen the manual.
DESCRIPTIONS = {
    "pca": "PCA",
    "ppca": "factor analysis (a linear model: PCA with a noise level for each column)",
    "pca_augmented": "PCA on shifted and turned copies of the images",
    "masked": "a network that is trained to predict missing values",
    "ae": "an autoencoder",
    "vae": "a variational autoencoder",
    "best": "an autoencoder that starts as PCA",
    "conv": "a convolutional autoencoder",
    "sparse": "a sparse autoencoder",
    "contractive": "a contractive autoencoder",
    "laplacian": "a Laplacian autoencoder",
    "denoising": "a denoising autoencoder",
    "bayesian": "a Bayesian autoencoder",
    "diffusion": "a diffusion autoencoder",
    "recurrent": "a recurrent autoencoder",
}
#: The column headings of the reconstruction table that do not explain themselves.
ABBREVIATED = {"ae": "AE", "vae": "VAE", "best": '"best"'}


@dataclass(frozen=True)
class Table:
    """Cells of text, and the caption that explains them."""

    caption: str
    cells: pd.DataFrame

    def as_text(self) -> str:
        """For a terminal. The first column is aligned to the left, and the numbers to the right."""
        alignment = ["left", *("right" for _ in self.cells.columns[1:])]
        rows = self.cells.to_markdown(index=False, disable_numparse=True, colalign=alignment)
        return f"{self.caption}\n\n{rows}"


def describe(model: str) -> str:
    """A model in words. One that is not listed is the user's own, who knows its name."""
    return DESCRIPTIONS.get(model, model)


def baseline_title(findings: Findings, baseline: Candidate) -> str:
    """A method that reduces nothing, in words."""
    if baseline == MEAN_BASELINE:
        return findings.setup.goal.mean_baseline_title
    if baseline == ALL_COLUMNS:
        return "keeping all columns"
    return baseline.model


def score_table(findings: Findings) -> Table:
    """The baselines, the linear model and the network, all at the recommended K."""
    goal = findings.setup.goal
    rows = []
    for candidate, title in _titles(findings).items():
        if candidate in findings.losses.candidates:  # a fit may have failed
            score = goal.to_score(findings.losses.mean_loss(candidate))
            is_recommended = candidate == findings.verdict.winner and candidate != MEAN_BASELINE
            rows.append([f"{title} (recommended)" if is_recommended else title, f"{score:#.3g}"])
    units = _units(findings)
    if findings.setup.transforms:
        units = "the transformed columns' standardized"
    caption = f"{goal.description} {goal.how_to_read.format(units=units)}"
    heading = f"model, at K={findings.verdict.recommended.k}"
    return Table(caption, pd.DataFrame(rows, columns=[heading, goal.measure]))


def _titles(findings: Findings) -> dict[Candidate, str]:
    losses = findings.losses
    goal = findings.setup.goal
    recommended = findings.verdict.recommended
    k = recommended.k
    baselines = [MEAN_BASELINE, *losses.other_baselines]
    titles = {baseline: baseline_title(findings, baseline) for baseline in baselines}

    linear = Candidate(goal.linear_model, k)
    if findings.setup.transforms:
        titles[Candidate(UNTRANSFORMED, k)] = "linear model"
        titles[linear] = "linear model after the transform"
    else:
        titles[linear] = "linear model" if goal.network_model else describe(linear.model)

    if losses.networks:
        network = Candidate(leading_network(losses, findings.verdict).model, k)
        is_scored_at_k = network in losses.networks
        if not is_scored_at_k:  # where even the best was of no use, no other K is tried
            titles[losses.best(losses.networks)] = "network, with as many numbers as it can use"
        elif goal.network_model is None:
            titles[network] = f"network: {describe(network.model)}"
        elif findings.setup.transforms:
            titles[network] = "network after the transform"
        else:
            titles[network] = "network"
    titles.setdefault(recommended, describe(recommended.model))
    return titles


def reconstruction_table(findings: Findings) -> Table | None:
    """The errors of the models of ``--models`` at each K, and the time that encoding takes."""
    setup = findings.setup
    split = "test" if setup.has_held_out_rows else "train"
    rows = findings.results_table[findings.results_table.split == split]
    if rows.empty:
        return None
    errors = tables.over_seeds(rows)
    seconds = {result.fit.model: result.seconds_per_row for result in findings.requested_results}
    times = [_time_per_thousand(seconds[model]) for model in rows.model.unique()]
    time_row = pd.DataFrame([["to encode 1,000 rows", *times]], columns=errors.columns)

    if setup.goal.has_best_k:
        heading = "Reconstruction errors, which did not decide the verdict."
    else:
        heading = "Reconstruction errors of all the models, at each K."
    measure = f"Mean squared error on {tables.SPLITS[split]} rows, in {_units(findings)} units"
    if rows.seed.nunique() > 1:
        measure += f", ± the standard deviation over {rows.seed.nunique()} fits"
    else:
        measure += ", in one fit"
    abbreviated = [model for model in rows.model.unique() if model in ABBREVIATED]
    legend = [f"{ABBREVIATED[model]} is {describe(model)}." for model in abbreviated]
    return Table(" ".join([heading, f"{measure}.", *legend]), pd.concat([errors, time_row]))


def _units(findings: Findings) -> str:
    return "the data's own" if findings.setup.scale == "none" else "standardized"


def _time_per_thousand(seconds_per_row: float) -> str:
    milliseconds = 1e6 * seconds_per_row
    return f"{milliseconds:,.0f} ms" if milliseconds > 10 else f"{milliseconds:.1f} ms"
