"""Can only the VAE generate faces? Each model's samples and likelihood, on held-out faces."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.data.prepared import Prepared
from pca2vae.errors import UserError
from pca2vae.experiments import results
from pca2vae.metrics.generation import nearest_training_rows, precision_and_recall, sharpness
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.pca import PCA
from pca2vae.models.vae import VAE
from pca2vae.paper.studies import common, generation_figures, rule

GRIDS = ("generation", "diffusion")

# Precision and recall depend on the sizes of the two sets. They are therefore averaged over several
# sets of samples, each as large as the held-out set.
SAMPLE_SETS = 5

# A sampler is one way to sample from a model. SAMPLERS[model][sampler] holds the arguments of
# ``model.sample``. None of them adds noise to the pixels.
SAMPLERS: dict[str, dict[str, dict[str, Any]]] = {
    "pca": {"pca": {"noise": False}},
    "ae": {"ae_normal": {"prior": "normal"}, "ae_mixture": {"prior": "mixture"}},
    "vae": {"vae": {}, "vae_mixture": {"prior": "mixture"}},
    "diffusion": {"diffusion": {}},
}
BASELINE_SAMPLERS = ("pca", "ae_normal", "ae_mixture")  # the paper's thesis says the VAE beats them


@dataclass
class Illustrations:
    """The models and samples that the figures show, all from the first seed."""

    seed: int
    k: int  # of the samples and reconstructions
    models: dict[tuple[str, int], ScaledModel] = field(default_factory=dict)  # by model and K
    samples: dict[str, np.ndarray] = field(default_factory=dict)  # by sampler

    def keep(self, fit: Any, scaled_model: ScaledModel, samples: Mapping[str, np.ndarray]) -> None:
        """Keep a fit's model and its samples if a figure needs them."""
        if fit.seed != self.seed:
            return
        if fit.variation == results.DEFAULT:
            self.models[fit.model, fit.k] = scaled_model
        if fit.k == self.k:
            self.samples.update(samples)


def draw_samples(fit: Any, scaled_model: ScaledModel, count: int) -> dict[str, np.ndarray]:
    """``count`` samples from each of a fit's samplers, in standardized units."""
    samplers = SAMPLERS[fit.model]
    if fit.model == "vae" and fit.variation != results.DEFAULT:
        samplers = {f"vae_{fit.variation}": {}}
    return {
        sampler: scaled_model.from_model_units(
            scaled_model.model.sample(count, fit.seed, **arguments)
        )
        for sampler, arguments in samplers.items()
    }


def score_samples(samples: np.ndarray, data: Prepared) -> dict[str, float]:
    """Precision and recall against the held-out faces, and the MSE to the nearest training face."""
    held_out = data.splits["test"].X
    sample_sets = np.split(samples, len(samples) // len(held_out))
    scores = [precision_and_recall(sample_set, held_out) for sample_set in sample_sets]
    precision, recall = np.mean(scores, axis=0)
    f_score = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    return {
        "precision": precision,
        "recall": recall,
        "f_score": f_score,
        "nearest_train": _mse_to_nearest_training_face(samples, data),
        "real_nearest_train": _mse_to_nearest_training_face(held_out, data),
    }


def _mse_to_nearest_training_face(X: np.ndarray, data: Prepared) -> float:
    _, errors = nearest_training_rows(X, data.train.X)
    return errors.mean()


def score_likelihood(scaled_model: ScaledModel) -> dict[str, float]:
    """The mean held-out log-likelihood under its column's name, or nothing if a model has none."""
    model = scaled_model.model
    if not isinstance(model, PCA | VAE):
        return {}
    # A Bernoulli likelihood is of pixels in [0, 1], and cannot be compared with a Gaussian one.
    column = "bernoulli_log_likelihood" if model.data_range else "log_likelihood"
    held_out = scaled_model.to_model_units(scaled_model.data.splits["test"].X)
    try:
        return {column: model.log_likelihood(held_out).mean()}
    except UserError:  # PCA has no density if its K components span all the training rows
        return {}


def score_fit(
    fit: Any, scaled_model: ScaledModel, samples: Mapping[str, np.ndarray]
) -> list[dict[str, Any]]:
    """A row of generation.csv for each of a fit's samplers."""
    rows = []
    for sampler, X in samples.items():
        row = {
            "model": fit.model,
            "sampler": sampler,
            "k": fit.k,
            "seed": fit.seed,
            "split": fit.split,
            "mse": fit.mse,
        }
        # The likelihood assumes the N(0, I) prior, so it says nothing about a mixture prior.
        if not sampler.endswith("mixture"):
            row |= score_likelihood(scaled_model)
        row |= score_samples(X, scaled_model.data)
        rows.append(row)
    return rows


def score_copies(data: Prepared) -> dict[str, Any]:
    """The row of generation.csv for a generator that returns the training faces themselves."""
    set_size = len(data.splits["test"].X)
    whole_sets = len(data.train.X) // set_size
    copies = np.random.default_rng(0).permutation(data.train.X)[: whole_sets * set_size]
    return {"model": "real", "sampler": "copies", "split": "test", **score_samples(copies, data)}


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


def sharpness_table(reconstructions: Mapping[str, np.ndarray], data: Prepared) -> pd.DataFrame:
    """The MSE and the sharpness of each model's reconstructions, and of the "original" faces."""
    image_shape = data.schema.image_shape or ()
    rows = []
    for model, X in reconstructions.items():
        images = data.preprocessing.inverse_transform(X).reshape(-1, *image_shape)
        mse = np.square(X - reconstructions["original"]).mean()
        rows.append({"model": model, "mse": mse, "sharpness": sharpness(images)})
    return pd.DataFrame(rows)


def write_sharpness(illustrations: Illustrations, data: Prepared) -> None:
    """Write sharpness.csv and sharpness.png, from reconstructions of the held-out faces."""
    reconstructions = {"original": data.splits["test"].X}
    for (model, k), scaled_model in illustrations.models.items():
        if k == illustrations.k:
            reconstructions[model] = scaled_model.decode(scaled_model.codes("test"))
    common.write_table("sharpness", sharpness_table(reconstructions, data))
    figure = generation_figures.plot_reconstructions(reconstructions, illustrations.k, data)
    common.write_figure("sharpness", figure)


def write_galleries(illustrations: Illustrations) -> None:
    """Write the figures of samples, and of the latent spaces of the paper's three models."""
    paper_models = {
        (model, k): scaled_model
        for (model, k), scaled_model in illustrations.models.items()
        if model != "diffusion"
    }
    galleries = generation_figures.galleries(paper_models, illustrations.samples, illustrations.k)
    for name, figure in galleries.items():
        common.write_figure(name, figure)


def main() -> None:
    """Score every fit's samples, and write the study's tables and figures."""
    fits = pd.concat(common.read_fits(grid).assign(grid=grid) for grid in GRIDS)
    fits = fits.query("split == 'test'")
    data = common.load_data("generation", fits.iloc[0])
    sample_count = SAMPLE_SETS * len(data.splits["test"].X)
    ks = sorted(set(fits.k))
    illustrations = Illustrations(seed=fits.seed.min(), k=ks[len(ks) // 2])

    rows = []
    for fit in fits.itertuples():
        scaled_model = ScaledModel(common.load_model(fit.grid, fit), data)
        samples = draw_samples(fit, scaled_model, sample_count)
        rows += score_fit(fit, scaled_model, samples)
        illustrations.keep(fit, scaled_model, samples)
    rows.append(score_copies(data))
    scores = pd.DataFrame(rows)

    common.write_table("generation", scores)
    common.write_figure("generation", generation_figures.plot_scores(scores))
    common.write_table("thesis", thesis_verdicts(scores))
    write_sharpness(illustrations, data)
    write_galleries(illustrations)


if __name__ == "__main__":
    main()
