"""Can only the VAE generate? Likelihoods and samples, judged on held-out faces."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.data.prepared import Prepared
from pca2vae.errors import UserError
from pca2vae.experiments import results
from pca2vae.metrics.generation import nearest, precision_and_recall, sharpness
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.pca import PCA
from pca2vae.models.vae import VAE
from pca2vae.paper.studies import common, generation_figures, rule

SETS = 5  # of samples, each as large as the held-out set, since precision and recall depend on size
THESIS = "vae"


def samplers(row: Any, scaled_model: ScaledModel, count: int) -> Iterator[tuple[str, np.ndarray]]:
    """Each way to sample from a model, without noise on the pixels, in standardized units."""
    ways: dict[str, dict[str, Any]] = {
        "pca": {"pca": {"noise": False}},
        "ae": {f"ae_{prior}": {"prior": prior} for prior in ("normal", "mixture")},
        "diffusion": {"diffusion": {}},
        "vae": {"vae": {}, "vae_mixture": {"prior": "mixture"}},
    }
    if row.variation != results.DEFAULT:
        ways["vae"] = {f"vae_{row.variation}": {}}
    for name, options in ways[row.model].items():
        yield name, scaled_model.output(scaled_model.model.sample(count, row.seed, **options))


def judged(samples: np.ndarray, data: Prepared) -> dict[str, float]:
    real = data.splits["test"].X
    sets = np.split(samples, len(samples) // len(real))
    precision, recall = np.mean([precision_and_recall(one, real) for one in sets], axis=0)
    return {
        "precision": precision,
        "recall": recall,
        "f_score": 2 * precision * recall / ((precision + recall) or 1),
        "nearest_train": nearest(samples, data.train.X)[1].mean(),
        "real_nearest_train": nearest(real, data.train.X)[1].mean(),
    }


def likelihood(scaled_model: ScaledModel) -> dict[str, Any]:
    """Bernoulli figures are probabilities of other numbers, so they get a column of their own."""
    if not isinstance(scaled_model.model, PCA | VAE):
        return {}
    column = (
        "bernoulli_log_likelihood" if scaled_model.model.needs_unit_interval else "log_likelihood"
    )
    try:
        return {
            column: scaled_model.model.log_likelihood(
                scaled_model.input(scaled_model.data.splits["test"].X)
            ).mean()
        }
    except UserError:  # PCA has no density where K covers the whole of the training rows
        return {}


def details(rebuilt: dict[str, np.ndarray], data: Prepared) -> pd.DataFrame:
    """How near each model's reconstructions are to the originals, in error and in sharpness."""
    rows = []
    for model, X in rebuilt.items():
        images = data.preprocessing.inverse_transform(X).reshape(-1, *data.schema.image_shape or ())
        mse = np.square(X - rebuilt["original"]).mean()
        rows.append({"model": model, "mse": mse, "sharpness": sharpness(images)})
    return pd.DataFrame(rows)


def thesis(table: pd.DataFrame) -> pd.DataFrame:
    """Whether the paper's VAE has a higher F-score than each rival, by the rule for claims."""
    rows = []
    for k, own in table[table.model != "real"].groupby("k"):
        scores = {name: those.f_score.to_numpy() for name, those in own.groupby("sampler")}
        for rival in ("pca", "ae_normal", "ae_mixture"):
            verdict = rule.claim_verdict([rule.is_lower(scores[rival], scores[THESIS])])
            means = {"f_score": scores[rival].mean(), "vae_f_score": scores[THESIS].mean()}
            rows.append({"k": k, "rival": rival, **means, "verdict": verdict})
    return pd.DataFrame(rows)


def main() -> None:
    grids = (common.fits(study).assign(study=study) for study in ("generation", "diffusion"))
    fits = pd.concat(grids).query("split == 'test'")
    data = common.data("generation", fits.iloc[0])
    size, shown_k = len(data.splits["test"].X), sorted(set(fits.k))[fits.k.nunique() // 2]
    rows, shown, fitted = [], {}, {}
    for row in fits.itertuples():
        scaled_model = ScaledModel(common.model(row.study, row), data)
        fit = {name: getattr(row, name) for name in ("model", "k", "seed", "split", "mse")}
        first = row.seed == fits.seed.min()
        if first and row.variation == results.DEFAULT:
            fitted[row.model, row.k] = scaled_model
        for sampler, samples in samplers(row, scaled_model, SETS * size):
            # The likelihood is that of the N(0, I) prior, and says nothing of a mixture.
            density = {} if sampler.endswith("mixture") else likelihood(scaled_model)
            rows.append({**fit, **density, "sampler": sampler, **judged(samples, data)})
            if first and row.k == shown_k:
                shown[sampler] = samples
    # What a generator would score that handed back real faces: the training faces themselves.
    copies = np.random.default_rng(0).permutation(data.train.X)[: len(data.train.X) // size * size]
    rows.append({"model": "real", "split": "test", "sampler": "copies", **judged(copies, data)})
    leading = ["model", "sampler", "k", "seed", "split", "mse"]
    table = pd.DataFrame(rows).set_index(leading).reset_index()
    common.write("generation", table, generation_figures.scores(table))
    common.write("thesis", thesis(table))
    rebuilt = {"original": data.splits["test"].X}
    rebuilt |= {
        model: v.decode(v.codes("test")) for (model, k), v in fitted.items() if k == shown_k
    }
    common.write(
        "sharpness",
        details(rebuilt, data),
        generation_figures.reconstructions(rebuilt, shown_k, data),
    )
    del fitted["diffusion", shown_k]  # the galleries are of the paper's models, at every K
    for name, figure in generation_figures.galleries(fitted, shown, shown_k).items():
        common.write(name, figure=figure)


if __name__ == "__main__":
    main()
