"""Split and standardized data: what every fit reads."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from pca2vae.data.dataset import Dataset, Layout
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.split import held_out
from pca2vae.errors import UserError
from pca2vae.support.files import read_arrays, to_json, write_arrays


@dataclass(frozen=True)
class Part:
    X: np.ndarray  # (rows, features), standardized, float32
    names: np.ndarray
    labels: np.ndarray | None


@dataclass(frozen=True)
class Prepared:
    parts: dict[str, Part]  # "train", and "test" where rows are held out
    preprocessing: Preprocessing
    protocol: str
    name: str

    @property
    def train(self) -> Part:
        return self.parts["train"]

    @property
    def scored(self) -> str:
        """The split that conclusions rest on."""
        return "test" if "test" in self.parts else "train"

    @property
    def layout(self) -> Layout:
        return self.preprocessing.layout

    def save(self, path: Path) -> None:
        arrays = {split: part.X for split, part in self.parts.items()}
        arrays |= self.preprocessing.arrays()
        text = {split: [part.names, part.labels] for split, part in self.parts.items()}
        # As an array, since safetensors limits the size of its header.
        arrays["text"] = np.frombuffer(to_json(text).encode(), np.uint8)
        about = {"layout": asdict(self.layout), "protocol": self.protocol, "name": self.name}
        write_arrays(path, "dataset", arrays, about)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, about = read_arrays(path, "dataset")
        text = about["text"] if about["format"] == 1 else json.loads(arrays["text"].tobytes())
        parts = {
            split: Part(arrays[split], np.array(names), labels and np.array(labels))
            for split, (names, labels) in sorted(text.items(), reverse=True)
        }
        layout = Layout(**about["layout"])
        preprocessing = Preprocessing(arrays["mean"], arrays["deviation"], layout)
        return cls(parts, preprocessing, about["protocol"], about["name"])


def prepare(dataset: Dataset, name: str, protocol: str = "none", holdout: float = 0.2) -> Prepared:
    """Split, then standardize with the statistics of the training rows alone."""
    test = held_out(len(dataset.values), dataset.labels, protocol, holdout)
    train_values = dataset.values[~test]
    if (empty := np.isnan(train_values).all(axis=0)).any():
        column = dataset.layout.columns[empty.argmax()]
        raise UserError(f'Column "{column}" has no value in any training row. Leave it out.')
    preprocessing = Preprocessing.standardizing(train_values, dataset.layout)
    del train_values
    X = preprocessing.transform(dataset.values)
    labels = dataset.labels
    parts = {
        split: Part(
            X[mask], dataset.names[mask].astype(str), None if labels is None else labels[mask]
        )
        for split, mask in {"train": ~test, "test": test}.items()
        if mask.any()
    }
    return Prepared(parts, preprocessing, protocol if test.any() else "none", name)
