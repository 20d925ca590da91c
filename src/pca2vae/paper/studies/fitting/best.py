"""Where does the low held-out error of the model `best` come from?

Its error is measured without refining the codes, to see what that step adds, and with the codes
rounded to a few bits, to see whether their last digits hide more than K numbers' worth.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from pca2vae.experiments import results
from pca2vae.metrics.generation import nearest_training_rows
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.paper.studies.fitting import fitted_models

BITS = (8, 6, 4)


def quantize(codes: np.ndarray, training_codes: np.ndarray, bits: int) -> np.ndarray:
    """Round each unit to one of 2**bits evenly spaced values over its range in training."""
    intervals = 2**bits - 1
    low = training_codes.min(axis=0)
    spacing = np.ptp(training_codes, axis=0) / intervals
    return low + spacing * np.rint((codes - low) / spacing).clip(0, intervals)


def errors_by_method(scaled_model: ScaledModel) -> dict[str, float]:
    """The held-out MSE of each way to reconstruct a face. Leaves the model's refining off."""
    X = scaled_model.data.splits["test"].X
    codes = scaled_model.codes("test")
    errors = {"best": scaled_model.row_errors(X, codes).mean()}

    for bits in BITS:
        quantized = quantize(codes, scaled_model.model.codes_, bits)
        errors[f"{bits} bits a number"] = scaled_model.row_errors(X, quantized).mean()

    scaled_model.model.set_params(refine_steps=0)
    errors["its encoder alone"] = scaled_model.row_errors(X, scaled_model.encode(X)).mean()

    _, mse_to_nearest = nearest_training_rows(X, scaled_model.data.train.X)
    errors["the nearest training face"] = mse_to_nearest.mean()
    return errors


def main(job: Path) -> None:
    """Write the job's methods.csv, with a row per fit and method."""
    rows = []
    for fit, scaled_model in fitted_models(job):
        for method, mse in errors_by_method(scaled_model).items():
            rows.append({"k": fit.k, "seed": fit.seed, "method": method, "mse": mse})
    results.write_csv(job / "methods.csv", pd.DataFrame(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
