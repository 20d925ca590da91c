"""The last step of reading any data: checking its values, and saying what was read."""

import numpy as np

from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError, counted, quoted, quoted_list
from pca2vae.io.options import ReadOptions
from pca2vae.io.table import MAX_NAMES_IN_NOTE

MAX_MAGNITUDE = 1e150  # a variance squares the values, and a float64 ends at about 1e308


def check_and_describe(dataset: Dataset, options: ReadOptions) -> Dataset:
    """Refuse infinite values, apply ``options.missing``, and say what was read."""
    columns = dataset.schema.columns
    dataset.impute_mean = options.missing == "mean" or not columns
    values = dataset.values
    limit = min(MAX_MAGNITUDE, float(np.finfo(values.dtype).max))
    if max(np.fmax.reduce(values, axis=None), -np.fmin.reduce(values, axis=None)) > limit:
        row, column = np.argwhere(np.abs(values) > limit)[0]
        feature = f"column {quoted(columns[column])}" if columns else f"pixel {column + 1}"
        raise UserError(
            f"{feature} is infinite or beyond {MAX_MAGNITUDE:g} at {dataset.describe_row(row)}. "
            "Correct it, or leave it empty."
        )

    is_missing = np.isnan(values)
    is_incomplete = is_missing.any(axis=1)
    if options.missing == "drop" and is_incomplete.any():
        if is_incomplete.all():
            raise UserError(
                "every row has a missing value. Leave out --missing drop, or pass --ignore."
            )
        dataset.warn(f"Rows dropped for missing values: {is_incomplete.sum():,}.")
        dataset = dataset.take(~is_incomplete)
    elif is_incomplete.any():
        how = "imputed with the training mean"
        how = how if dataset.impute_mean else "which models treat as unobserved"
        n_cells = counted(int(np.count_nonzero(is_missing)), "cell")
        n_rows = counted(is_incomplete.sum(), "row")
        dataset.notes.append(f"Missing values, {how}: {n_cells} in {n_rows}.")

    pairs = zip(columns, dataset.schema.levels, strict=False)
    if categories := [name for name, levels in pairs if levels]:
        dataset.notes.insert(0, f"Categories: {quoted_list(categories, MAX_NAMES_IN_NOTE)}.")
    if columns:
        shape = f"{counted(len(dataset.values), 'row')} and {counted(len(columns), 'column')}"
        dataset.notes.insert(0, f"Read {shape}: {quoted_list(columns, MAX_NAMES_IN_NOTE)}.")
    return dataset
