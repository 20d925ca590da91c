"""What `best` owes to refining its codes, and whether it hides more than K numbers in them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pca2vae.metrics.generation import nearest
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.paper.studies import common

BITS = (8, 6, 4)


def rounded(codes: np.ndarray, known: np.ndarray, bits: int) -> np.ndarray:
    """Each number as one of 2**bits even steps over the range that it has in ``known``."""
    low, step = known.min(axis=0), np.ptp(known, axis=0) / (2**bits - 1)
    return low + step * np.rint((codes - low) / step).clip(0, 2**bits - 1)


def errors(scaled_model: ScaledModel) -> Iterator[tuple[str, float]]:
    X, codes = scaled_model.data.splits["test"].X, scaled_model.codes("test")
    yield "best", scaled_model.row_errors(X, codes).mean()
    for bits in BITS:
        yield (
            f"{bits} bits a number",
            scaled_model.row_errors(X, rounded(codes, scaled_model.model.codes_, bits)).mean(),
        )
    scaled_model.model.set_params(refine_steps=0)
    yield "its encoder alone", scaled_model.row_errors(X, scaled_model.encode(X)).mean()
    yield "the nearest training face", nearest(X, scaled_model.data.train.X)[1].mean()


if __name__ == "__main__":
    fits = common.fits("variants_best").query("split == 'test'")
    data = common.data("variants_best", fits.iloc[0])
    rows = [
        {"k": row.k, "seed": row.seed, "method": method, "mse": mse}
        for row in fits.itertuples()
        for method, mse in errors(ScaledModel(common.model("variants_best", row), data))
    ]
    common.write("best", pd.DataFrame(rows))
