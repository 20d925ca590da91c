"""The public data that benchmarks use. docs/benchmarks.md says where each set comes from."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from measuring import MissingDataError
from sklearn import datasets


class LabelledTable(NamedTuple):
    """A table's features, and the label of each row."""

    features: pd.DataFrame
    labels: np.ndarray


def path(name: str) -> Path:
    """The path of a file in the folder of public data, which PCA2VAE_REAL names."""
    file = Path(os.environ.get("PCA2VAE_REAL", ""), name)
    if not file.exists():
        raise MissingDataError(f"set PCA2VAE_REAL to a folder that holds {name}.")
    return file


def load_table(name: str) -> LabelledTable:
    """One of scikit-learn's tables, or a public one that has no header and its label last."""
    bundled_loader = getattr(datasets, f"load_{name}", None)
    if bundled_loader:
        X, y = bundled_loader(return_X_y=True, as_frame=True)
        return LabelledTable(X, y.to_numpy())
    file = path(f"tables/{name}.csv")
    table = pd.read_csv(file, header=None, skipinitialspace=True, na_values="?")
    return LabelledTable(table.iloc[:, :-1].add_prefix("x"), table.iloc[:, -1].to_numpy())
