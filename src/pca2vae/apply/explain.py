"""What each number of a code stands for, by one recipe for any decoder."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pca2vae.data.split import subsample
from pca2vae.metrics.scaled_model import ScaledModel, mean_of_observed

# Cells that are decoded in all, so that a large K or large images take fewer rows.
MAX_CELLS = {"linear": 2e8, "network": 5e6}


@dataclass(frozen=True)
class ComponentSummary:
    #: By feature and component: how far the standardized feature moves when the component moves
    #: by one of its deviations. For PCA these are the loadings. For a network it is the root mean
    #: square over the rows, with the sign of the mean.
    loadings: pd.DataFrame
    #: By component: the share of the variance that it adds to those before it.
    variance: pd.DataFrame
    #: By column: its reconstruction error, and the share of its variance that is explained.
    columns: pd.DataFrame


def explain_components(scaled_model: ScaledModel) -> ComponentSummary:
    schema, X = scaled_model.data.schema, scaled_model.data.train.X
    k = scaled_model.model.n_components_
    cells = MAX_CELLS["network" if scaled_model.model.terms_ else "linear"]
    X = X[subsample(len(X), max(100, int(cells / (k * X.shape[1]))))]
    codes, names = scaled_model.encode(X), [f"z{unit}" for unit in range(1, k + 1)]
    centre, total = codes.mean(axis=0), np.nansum(np.square(X, dtype=np.float64))
    loadings, left, few = [], [], codes[subsample(len(codes), 50)]
    for unit, step in enumerate(np.diag(codes.std(axis=0) / 2)):
        change = scaled_model.decode(few + step) - scaled_model.decode(few - step)
        loadings.append(np.sign(change.mean(axis=0)) * np.sqrt(np.square(change).mean(axis=0)))
        first = np.where(np.arange(k) <= unit, codes, centre)
        left.append(np.nansum(scaled_model.cell_errors(X, first)))
    explained = 1 - np.array(left) / total
    errors = mean_of_observed(scaled_model.cell_errors(X, codes), axis=0)
    spread = mean_of_observed(schema.sum_per_column(np.square(X, dtype=np.float64)), axis=0)
    pixels = [f"pixel {number}" for number in range(1, X.shape[1] + 1) if not schema.columns]
    by_feature = pd.DataFrame(np.transpose(loadings), schema.feature_names or pixels, names)
    shares = {"variance_explained": np.diff(explained, prepend=0), "cumulative": explained}
    by_column = {"mse": errors, "variance_explained": 1 - errors / np.where(spread, spread, np.nan)}
    return ComponentSummary(
        by_feature.rename_axis("column"),
        pd.DataFrame(shares, names).rename_axis("component"),
        pd.DataFrame(by_column, list(schema.columns) or pixels).rename_axis("column"),
    )
