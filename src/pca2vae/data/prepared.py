"""Data that is split into training and test rows and standardized, as every fit reads it."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from pca2vae.data.dataset import Dataset, take_rows
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.data.split import holdout_mask
from pca2vae.errors import check_amount
from pca2vae.support.files import read_arrays, to_json, write_arrays

SPLITS = ("train", "validation", "test")
NO_ROWS = np.empty(0, dtype=int)


@dataclass(frozen=True)
class Split:
    """The training, validation or test rows. Each array has an entry for each row."""

    X: np.ndarray  # (rows, features), standardized, with NaN for a missing value
    names: np.ndarray
    labels: np.ndarray | None
    rows: np.ndarray | None = None  # indices into the whole data set
    groups: np.ndarray | None = None  # rows of one group are not independent of each other
    factors: np.ndarray | None = None  # (rows, factors): what generated each row, if that is known


@dataclass(frozen=True)
class Prepared:
    """The splits of a data set, and the preprocessing that was fitted to its training rows."""

    splits: dict[str, Split]  # "train", and those others of SPLITS that have any rows
    preprocessing: Preprocessing
    protocol: str  # how the test rows were chosen
    name: str  # of the data set

    @property
    def train(self) -> Split:
        """The training split, which is always there."""
        return self.splits["train"]

    @property
    def scored_split(self) -> str:
        """The name of the split that conclusions rest on: "test" if there is one."""
        return next(name for name in reversed(SPLITS) if name in self.splits)

    @property
    def schema(self) -> Schema:
        """What a row holds."""
        return self.preprocessing.schema

    @cached_property
    def in_float32(self) -> Self:
        """The same data for a fit in a lower precision than float64."""
        splits = {
            name: replace(split, X=split.X.astype(np.float32, copy=False))
            for name, split in self.splits.items()
        }
        return replace(self, splits=splits)

    def save(self, path: Path) -> None:
        """Write one safetensors file. The splits' ``rows`` and ``groups`` are not kept."""
        arrays = {name: split.X for name, split in self.splits.items()}
        arrays |= self.preprocessing.arrays()
        for name, split in self.splits.items():
            if split.factors is not None:
                arrays[f"{name}.factors"] = split.factors
        # Names and labels are stored as an array, since safetensors limits the size of its header.
        text = {name: [split.names, split.labels] for name, split in self.splits.items()}
        arrays["text"] = np.frombuffer(to_json(text).encode(), np.uint8)
        metadata = {
            "layout": self.schema.to_dict(),
            "fills": self.preprocessing.impute_mean,
            "protocol": self.protocol,
            "name": self.name,
        }
        write_arrays(path, "dataset", arrays, metadata)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a file that ``save`` wrote."""
        arrays, metadata = read_arrays(path, "dataset")
        text = json.loads(arrays["text"].tobytes())

        splits = {}
        for name in SPLITS:
            if name in text:
                row_names, labels = text[name]
                label_array = None if labels is None else np.array(labels)
                factors = arrays.get(f"{name}.factors")
                splits[name] = Split(
                    arrays[name], np.array(row_names), label_array, factors=factors
                )
        schema = Schema(**metadata["layout"])
        preprocessing = Preprocessing.from_arrays(arrays, schema, metadata["fills"])
        return cls(splits, preprocessing, metadata["protocol"], metadata["name"])


def prepare(
    dataset: Dataset,
    name: str,
    protocol: str = "none",
    holdout: float = 0.2,
    fold: int = 0,
    validation: float = 0.0,
    scale: str = "each",
) -> Prepared:
    """Hold out test rows as ``holdout_mask`` describes, and standardize all rows in float64.

    The share ``validation`` of the other rows is set aside in the same way, or else at random.
    """
    is_test = holdout_mask(len(dataset.values), dataset.labels, protocol, holdout, fold=fold)
    others = np.flatnonzero(~is_test)
    check_amount("validation", validation, below=1)
    labels = take_rows(dataset.labels, others)
    method = "random" if protocol == "none" else protocol
    is_validation = holdout_mask(len(others), labels, method, validation)
    return standardize(
        dataset,
        others[~is_validation],
        np.flatnonzero(is_test),
        protocol,
        name,
        scale,
        dtype=np.float64,
        validation=others[is_validation],
    )


def standardize(
    dataset: Dataset,
    train: np.ndarray,
    test: np.ndarray,
    protocol: str,
    name: str = "files",
    scale: str = "each",
    groups: np.ndarray | None = None,
    transforms: dict[int, str] | None = None,
    damp_nearly_constant: bool = False,
    dtype: DTypeLike = np.float32,
    validation: np.ndarray = NO_ROWS,
) -> Prepared:
    """Standardize the rows with these indices, with the statistics of the rows ``train``.

    ``Preprocessing.fit_standardizer`` explains ``scale``, ``transforms`` and the damping.
    """
    # Only the models of data with named columns can take a missing value as unobserved.
    impute_mean = dataset.impute_mean or not dataset.schema.columns
    indices = dict(zip(SPLITS, [train, validation, test], strict=True))
    values = {split_name: dataset.values[rows] for split_name, rows in indices.items()}
    preprocessing = Preprocessing.fit_standardizer(
        values["train"], dataset.schema, scale, impute_mean, transforms, damp_nearly_constant
    )
    splits = {}
    for split_name, rows in indices.items():
        if len(rows) > 0:
            splits[split_name] = Split(
                X=preprocessing.transform(values[split_name], keep_missing=True, dtype=dtype),
                names=dataset.names[rows].astype(str),
                labels=take_rows(dataset.labels, rows),
                rows=rows,
                groups=take_rows(groups, rows),
                factors=take_rows(dataset.factors, rows),
            )
    if "test" not in splits:
        protocol = "none"
    return Prepared(splits, preprocessing, protocol, name)
