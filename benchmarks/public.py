"""The public data that benchmarks use. docs/benchmarks.md says where each set comes from."""

import gzip
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from measuring import MissingDataError
from sklearn import datasets

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")

# The bytes before the values in Fashion-MNIST's IDX files.
IMAGE_HEADER_BYTES = 16
LABEL_HEADER_BYTES = 8


class LabelledTable(NamedTuple):
    """A table's features, and the label of each row."""

    features: pd.DataFrame
    labels: np.ndarray


class LabelledImages(NamedTuple):
    """Images, (rows, height, width), and the label of each."""

    images: np.ndarray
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


def load_fashion_mnist(split: str) -> LabelledImages:
    """Fashion-MNIST's training images ("train") or its test images ("t10k")."""
    if not FASHION_MNIST.exists():
        raise MissingDataError("install Debian's package dataset-fashion-mnist.")
    pixels = _read_idx(f"{split}-images-idx3-ubyte.gz", IMAGE_HEADER_BYTES)
    labels = _read_idx(f"{split}-labels-idx1-ubyte.gz", LABEL_HEADER_BYTES)
    return LabelledImages(pixels.reshape(-1, 28, 28), labels)


def _read_idx(name: str, header_bytes: int) -> np.ndarray:
    content = gzip.decompress((FASHION_MNIST / name).read_bytes())
    return np.frombuffer(content, np.uint8, offset=header_bytes)
