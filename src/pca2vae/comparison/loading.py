"""Reading the data of a comparison, and its test data, as one set of rows."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pca2vae import io
from pca2vae.comparison.goals import GOALS
from pca2vae.comparison.settings import CompareSettings
from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError
from pca2vae.io.categories import match_levels
from pca2vae.io.options import NO_LABEL, ReadOptions

MIN_ROWS = 5
MIN_COLUMNS = 2


def load_dataset(data: Any, test: Any, settings: CompareSettings, out: Path | None) -> Dataset:
    """The rows of ``data``, followed by those of ``test``."""
    _check_one_way_to_split(settings, test)
    path = Path(data) if isinstance(data, str | PathLike) else None

    if out and path and path.resolve() == out.resolve():
        raise UserError("--out must not be the data itself. Name a folder for the results.")
    dataset = io.read(data, **settings.reading)
    if out and path:
        _check_out_is_no_data_folder(out, path, dataset)
    dataset = _without_empty_rows(dataset)
    _check_size(dataset, path)

    if test is None:
        return dataset
    if ReadOptions(**settings.reading).roles_by_row:
        raise UserError("With test data, the label must be a column of both.")
    return _concatenate(dataset, _read_test_data(test, dataset, settings))


def _check_one_way_to_split(settings: CompareSettings, test: Any) -> None:
    others = [settings.reading.get("group"), settings.reading.get("time"), settings.holdout]
    if test is not None and any(other is not None for other in others):
        raise UserError(
            "--test names the rows to hold out, so it goes with none of --group, --time and "
            "--holdout. Pass only one of them."
        )


def _check_out_is_no_data_folder(out: Path, path: Path, dataset: Dataset) -> None:
    """Results may go beside the data, but not into the subfolder of one label's images."""
    if path.resolve().is_relative_to(out.resolve()):
        return
    folders = {file.parent for file in dataset.files}
    if any(folder.resolve().is_relative_to(out.resolve()) for folder in folders):
        raise UserError(f"--out {out} is a folder of the data itself. Pick another.")


def _without_empty_rows(dataset: Dataset) -> Dataset:
    is_empty = np.isnan(dataset.values).all(axis=1)
    if not is_empty.any():
        return dataset
    dataset = dataset.take(~is_empty)
    dataset.warn(f"Rows skipped, as all their values are missing: {is_empty.sum():,}.")
    return dataset


def _check_size(dataset: Dataset, path: Path | None) -> None:
    n_rows, n_columns = dataset.values.shape
    if n_rows < MIN_ROWS or n_columns < MIN_COLUMNS:
        prefix = f"{path}: " if path else ""
        raise UserError(
            f"{prefix}{n_rows} rows of {n_columns} features are too few. It takes {MIN_ROWS} rows "
            f"and {MIN_COLUMNS} features."
        )


def _read_test_data(test: Any, train: Dataset, settings: CompareSettings) -> Dataset:
    """Test rows need the training rows' features, and a label only if the goal uses it."""
    reading = dict(settings.reading)
    reading.pop("ignore", None)
    reading.pop("categorical", None)
    needs_labels = settings.goal is not None and GOALS[settings.goal].needs_labels
    try:
        return io.read(test, train.schema, **reading)
    except UserError:
        if needs_labels or "label" not in reading:
            raise
    del reading["label"]
    return io.read(test, train.schema, **reading)


def _concatenate(train: Dataset, test: Dataset) -> Dataset:
    texts = {
        column: np.concatenate([_cells(train, column), _cells(test, column)])
        for column in train.texts | test.texts
    }
    test_notes = [f"Test data: {note}" for note in test.warnings]
    return replace(
        train,
        values=np.concatenate([train.values, test.values]),
        names=np.concatenate([train.names, test.names]),
        labels=_concatenate_labels(train.labels, test.labels),
        lines=_concatenate_if_both(train.lines, test.lines),
        texts=texts,
        notes=train.notes + test_notes,
        warnings=train.warnings + test_notes,
        is_unknown=None,
        files=train.files + test.files,
        n_test_rows=len(test.values),
    )


def _cells(dataset: Dataset, column: int) -> np.ndarray:
    return np.array([dataset.cell(row, column) for row in range(len(dataset.values))], object)


def _concatenate_labels(train: np.ndarray | None, test: np.ndarray | None) -> np.ndarray | None:
    """Both sets of labels, spelled as in the training data: its "yes" for the test data's 1."""
    if train is None or test is None:
        return None
    classes = sorted(set(train.tolist()) - {NO_LABEL})
    others = sorted(set(test.tolist()) - {NO_LABEL})
    respelled = {
        label: classes[position]
        for label, position in zip(others, match_levels(others, classes), strict=True)
        if position is not None
    }
    return np.concatenate([train, [respelled.get(label, label) for label in test.tolist()]])


def _concatenate_if_both(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    if first is None or second is None:
        return None
    return np.concatenate([first, second])
