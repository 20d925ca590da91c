"""The public data that benchmarks use. docs/benchmarks.md says where each set comes from."""

import gzip
import os
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import Skipped
from sklearn import datasets

FASHION = Path("/usr/share/datasets/fashion-mnist")


def path(name: str) -> Path:
    found = Path(os.environ.get("PCA2VAE_REAL", ""), name)
    if not found.exists():
        raise Skipped(f"set PCA2VAE_REAL to a folder that holds {name}.")
    return found


def table(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The features and the label of one of scikit-learn's tables, or of one with its label last."""
    if loader := getattr(datasets, f"load_{name}", None):
        X, y = loader(return_X_y=True, as_frame=True)
        return X, y.to_numpy()
    frame = pd.read_csv(
        path(f"tables/{name}.csv"), header=None, skipinitialspace=True, na_values="?"
    )
    return frame.iloc[:, :-1].add_prefix("x"), frame.iloc[:, -1].to_numpy()


def fashion(part: str) -> tuple[np.ndarray, np.ndarray]:
    """Fashion-MNIST's "train" or "t10k" images, and their labels."""
    if not FASHION.exists():
        raise Skipped("install Debian's package dataset-fashion-mnist.")
    images, labels = (
        np.frombuffer(gzip.decompress((FASHION / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8)
        for name in ("images-idx3", "labels-idx1")
    )
    return images[16:].reshape(-1, 28, 28), labels[8:]  # after the headers
