"""Reading the data of a comparison, and its test data, as one set of rows."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pca2vae import io
from pca2vae.comparison.settings import CompareSettings
from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError
from pca2vae.io.categories import match_levels
from pca2vae.io.options import NO_LABEL, ReadOptions

MIN_ROWS = 5
MIN_COLUMNS = 2


def load_dataset(data: Any, settings: CompareSettings) -> Dataset:
    """The rows of ``data`` that have any value, followed by those of the test data."""
    other_splits = [settings.group, settings.time, settings.holdout]
    if settings.test is not None and any(other is not None for other in other_splits):
        raise UserError(
            "--test names the rows to hold out, so it goes with none of --group, --time and "
            "--holdout. Pass only one of them."
        )
    reading = settings.reading
    dataset = io.read(data, **reading)
    _check_out(settings.folder, dataset)
    if isinstance(settings.label, str | int) and settings.label in reading["categorical"]:
        dataset.label_is_categorical = True
    is_empty = np.isnan(dataset.values).all(axis=1)
    if is_empty.any():
        dataset = dataset.take(~is_empty)
        dataset.warn(f"Rows skipped, as all their values are missing: {is_empty.sum():,}.")
    _check_size(dataset)

    if settings.test is None:
        return dataset
    if ReadOptions(**reading).roles_by_row:
        raise UserError("With test data, the label must be a column of both.")
    return _concatenate(dataset, _read_test_data(dataset, settings))


def _check_out(out: Path | None, dataset: Dataset) -> None:
    """Results may go beside the data, but not into the subfolder of one label's images."""
    if out is None or dataset.source is None:
        return
    if dataset.source.resolve() == out.resolve():
        raise UserError("--out must not be the data itself. Name a folder for the results.")
    holds_all_data = dataset.source.resolve().is_relative_to(out.resolve())
    folders = {file.parent for file in dataset.files}
    if not holds_all_data and any(path.resolve().is_relative_to(out.resolve()) for path in folders):
        raise UserError(f"--out {out} is a folder of the data itself. Pick another.")


def _check_size(dataset: Dataset) -> None:
    n_rows, n_columns = dataset.values.shape
    if n_rows < MIN_ROWS or n_columns < MIN_COLUMNS:
        prefix = f"{dataset.source}: " if dataset.source else ""
        raise UserError(
            f"{prefix}{n_rows} rows of {n_columns} features are too few. It takes {MIN_ROWS} rows "
            f"and {MIN_COLUMNS} features."
        )


def _read_test_data(train: Dataset, settings: CompareSettings) -> Dataset:
    """Test rows need the training rows' features, and a label only if the goal uses it."""
    reading: dict[str, Any] = settings.reading | {"ignore": [], "categorical": []}
    try:
        return io.read(settings.test, train.schema, **reading)
    except UserError:
        if settings.goal in ("predict", "outliers") or settings.label is None:
            raise
    return io.read(settings.test, train.schema, **reading | {"label": None})


def _concatenate(train: Dataset, test: Dataset) -> Dataset:
    texts = {
        column: np.concatenate([_cells(train, column), _cells(test, column)])
        for column in train.texts | test.texts
    }
    have_lines = train.lines is not None and test.lines is not None
    test_notes = [f"Test data: {note}" for note in test.warnings]
    return replace(
        train,
        values=np.concatenate([train.values, test.values]),
        names=np.concatenate([train.names, test.names]),
        labels=_concatenate_labels(train.labels, test.labels),
        lines=np.concatenate([train.lines, test.lines]) if have_lines else None,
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
