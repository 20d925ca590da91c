"""What the user asked for, and their data. A fault here is found before torch has loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pca2vae.data import readers
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared, prepare
from pca2vae.data.readers.options import listed
from pca2vae.errors import UserError, check_amount, check_choice
from pca2vae.support.settings import model_names

LEAST_ROWS = 5


@dataclass(frozen=True)
class Request:
    path: Path
    out: Path
    ks: Sequence[int] | None
    models: Sequence[str]
    seeds: int
    holdout: float
    force: bool
    command: str
    reading: Mapping[str, Any]  # for the reader
    settings: Mapping[str, Any]  # for the models that take them


def read(request: Request) -> tuple[Prepared, Dataset]:
    """The split and standardized data, and what to tell the user about it."""
    for model in request.models or [""]:
        check_choice("model", model, model_names())
    check_amount("holdout", request.holdout, below=1)
    if request.out.resolve() == request.path.resolve():
        raise UserError("--out must not be the data itself. Name a folder for the results.")
    dataset = readers.read(request.path, **request.reading)
    out, top = request.out.resolve(), request.path.resolve()
    folders = {folder.resolve() for folder in {file.parent for file in dataset.files}}
    if not top.is_relative_to(out) and any(folder.is_relative_to(out) for folder in folders):
        raise UserError(f"--out {request.out} is a folder of the data itself. Pick another.")
    rows, features = dataset.values.shape
    if rows < LEAST_ROWS or features < 2:
        raise UserError(
            f"{request.path}: {rows} rows of {features} features are too few. It takes "
            f"{LEAST_ROWS} rows and 2 features."
        )
    data, notes = prepare(dataset, "files", "random", request.holdout), dataset.notes
    constant = np.ptp(data.train.X, axis=0) < 1e-6
    if constant.all():
        raise UserError(f"{request.path}: all training rows are the same.")
    if constant.any():
        columns = [name for name, flat in zip(data.layout.columns, constant, strict=False) if flat]
        which = listed(columns) if columns else f"{constant.sum():,} pixel values"
        notes.append(f"Constant in the training rows, so centred but not scaled: {which}.")
    if "test" in data.parts:
        evenly = "" if dataset.labels is None else ", evenly over the labels"
        notes.append(f"Held out {len(data.parts['test'].X):,} of the {rows:,} rows{evenly}.")
    return data, dataset
