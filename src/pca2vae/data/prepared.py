"""Split and standardized data: what every fit reads."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from pca2vae.data.dataset import Dataset
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.data.split import holdout_mask
from pca2vae.support.files import read_arrays, to_json, write_arrays


@dataclass(frozen=True)
class Split:
    X: np.ndarray  # (rows, features), standardized, float32, NaN for a gap
    names: np.ndarray
    labels: np.ndarray | None
    rows: np.ndarray | None = None  # their places in the whole data set
    groups: np.ndarray | None = None  # rows of one group are not independent of each other


@dataclass(frozen=True)
class Prepared:
    splits: dict[str, Split]  # "train", and "test" where rows are held out
    preprocessing: Preprocessing
    protocol: str
    name: str

    @property
    def train(self) -> Split:
        return self.splits["train"]

    @property
    def scored_split(self) -> str:
        """The split that conclusions rest on."""
        return "test" if "test" in self.splits else "train"

    @property
    def schema(self) -> Schema:
        return self.preprocessing.schema

    def save(self, path: Path) -> None:
        arrays = {split: part.X for split, part in self.splits.items()}
        arrays |= self.preprocessing.arrays()
        text = {split: [part.names, part.labels] for split, part in self.splits.items()}
        # As an array, since safetensors limits the size of its header.
        arrays["text"] = np.frombuffer(to_json(text).encode(), np.uint8)
        about = {"layout": asdict(self.schema), "protocol": self.protocol, "name": self.name}
        write_arrays(path, "dataset", arrays, about | {"fills": self.preprocessing.impute_mean})

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, about = read_arrays(path, "dataset")
        text = about["text"] if about["format"] == 1 else json.loads(arrays["text"].tobytes())
        parts = {
            split: Split(arrays[split], np.array(names), labels and np.array(labels))
            for split, (names, labels) in sorted(text.items(), reverse=True)
        }
        schema = Schema(**about["layout"])
        preprocessing = Preprocessing(
            arrays["mean"], arrays["deviation"], schema, impute_mean=about.get("fills", True)
        )
        return cls(parts, preprocessing, about["protocol"], about["name"])


def prepare(
    dataset: Dataset, name: str, protocol: str = "none", holdout: float = 0.2, fold: int = 0
) -> Prepared:
    test = holdout_mask(len(dataset.values), dataset.labels, protocol, holdout, fold=fold)
    return standardize(dataset, np.flatnonzero(~test), np.flatnonzero(test), protocol, name)


def standardize(
    dataset: Dataset,
    train: np.ndarray,
    test: np.ndarray,
    protocol: str,
    name: str = "files",
    scale: str = "each",
    groups: np.ndarray | None = None,
) -> Prepared:
    """These rows, standardized with the statistics of the training rows alone."""
    values, schema = dataset.values, dataset.schema
    impute_mean = dataset.impute_mean or not schema.columns
    preprocessing = Preprocessing.fit_standardizer(values[train], schema, scale, impute_mean)
    parts = {
        split: Split(
            preprocessing.transform(values[rows], keep_missing=True),
            dataset.names[rows].astype(str),
            None if dataset.labels is None else dataset.labels[rows],
            rows,
            None if groups is None else groups[rows],
        )
        for split, rows in {"train": train, "test": test}.items()
        if len(rows)
    }
    return Prepared(parts, preprocessing, protocol if len(test) else "none", name)
