"""Score the samples of a job's models on held-out faces, and store the faces that figures show."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.data.prepared import Prepared
from pca2vae.errors import UserError
from pca2vae.experiments import results
from pca2vae.experiments.previews import for_display
from pca2vae.metrics.generation import nearest_training_rows, precision_and_recall, sharpness
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.pca import PCA
from pca2vae.models.vae import VAE
from pca2vae.paper.studies.fitting import fitted_models

SCORES = "samples.csv"
FACES = "faces.npz"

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

SHOWN_K = 10  # of every figure but the plane
FACES_PER_ROW = 10
INTERPOLATION_STEPS = 9  # an odd number, so that one step lies halfway
PLANE_SIDE = 8  # faces along each side of the plane of z1 and z2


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
) -> Iterator[dict[str, Any]]:
    """Yield a row for each of a fit's samplers."""
    data = scaled_model.data
    reconstructions = scaled_model.decode(scaled_model.codes("test"))
    of_reconstructions = {
        "mse": np.square(reconstructions - data.splits["test"].X).mean(),
        "sharpness": _sharpness(reconstructions, data),
    }
    for sampler, X in samples.items():
        row = {"model": fit.model, "sampler": sampler, "k": fit.k, "seed": fit.seed}
        # The likelihood assumes the N(0, I) prior, so it says nothing about a mixture prior.
        if not sampler.endswith("mixture"):
            row |= score_likelihood(scaled_model)
        yield row | of_reconstructions | score_samples(X, data)


def _sharpness(X: np.ndarray, data: Prepared) -> float:
    pixels = data.preprocessing.inverse_transform(X)
    return sharpness(pixels.reshape(-1, *data.schema.image_shape or ()))


def score_real_faces(data: Prepared) -> dict[str, Any]:
    """The row for a generator that returns the training faces, and the held-out ones' sharpness."""
    held_out = data.splits["test"].X
    whole_sets = len(data.train.X) // len(held_out)
    copies = np.random.default_rng(0).permutation(data.train.X)[: whole_sets * len(held_out)]
    row = {"model": "real", "sampler": "copies", "sharpness": _sharpness(held_out, data)}
    return row | score_samples(copies, data)


def shown_faces(
    fit: Any, scaled_model: ScaledModel, samples: Mapping[str, np.ndarray]
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each row of faces that a figure shows of this fit, with the name FIGURE.ROW."""
    data = scaled_model.data
    if fit.k == SHOWN_K:
        for sampler, X in samples.items():
            nearest_rows, _ = nearest_training_rows(X[:FACES_PER_ROW], data.train.X)
            yield f"samples.{sampler}", X[:FACES_PER_ROW]
            yield f"nearest.{sampler}", data.train.X[nearest_rows]
    if fit.variation != results.DEFAULT:
        return

    held_out = data.splits["test"].X
    if fit.k == SHOWN_K:
        shown = held_out[:: max(1, len(held_out) // FACES_PER_ROW)][:FACES_PER_ROW]
        yield "sharpness.original", shown
        yield f"sharpness.{fit.model}", scaled_model.decode(scaled_model.encode(shown))

        first_code, last_code = scaled_model.encode(held_out[[0, -1]])
        between = scaled_model.decode(np.linspace(first_code, last_code, INTERPOLATION_STEPS))
        yield f"interpolations.{fit.model}", np.vstack([held_out[0], between, held_out[-1]])
    if fit.k == 2:
        low, high = np.percentile(scaled_model.codes("train"), [2, 98], axis=0)
        z1_values, z2_values = np.linspace(low, high, PLANE_SIDE).T
        grid = [(z1, z2) for z2 in reversed(z2_values) for z1 in z1_values]  # from the top left
        yield f"plane.{fit.model}", scaled_model.decode(np.array(grid))


def main(job: Path) -> None:
    """Write the job's scores, and the faces of its first seed."""
    rows: list[dict[str, Any]] = []
    faces: dict[str, Any] = {}
    for fit, scaled_model in fitted_models(job):
        data = scaled_model.data
        samples = draw_samples(fit, scaled_model, SAMPLE_SETS * len(data.splits["test"].X))
        rows += score_fit(fit, scaled_model, samples)
        if fit.seed == rows[0]["seed"]:
            for name, X in shown_faces(fit, scaled_model, samples):
                faces[name] = for_display(X, data)
    results.write_csv(job / SCORES, pd.DataFrame([*rows, score_real_faces(data)]))
    np.savez_compressed(job / FACES, **faces)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
