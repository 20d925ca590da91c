"""The last step of reading a table or an array: checking its values, and describing it."""

import numpy as np

from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError, counted, quoted, quoted_list
from pca2vae.io.options import ReadOptions
from pca2vae.io.rows import assign_roles

MAX_MAGNITUDE = 1e150  # a variance squares the values, and a float64 ends at about 1e308
MAX_NAMES_IN_NOTE = 30  # a few lines of a terminal


def check_and_describe(dataset: Dataset, options: ReadOptions) -> Dataset:
    """Attach the roles, refuse infinite values, apply ``options.missing``, and note the result."""
    assign_roles(dataset, options)  # before any row is dropped
    is_images = not dataset.schema.columns
    dataset.impute_mean = options.missing == "mean" or is_images

    limit = min(MAX_MAGNITUDE, float(np.finfo(dataset.values.dtype).max))
    with np.errstate(all="ignore"):
        # One fast pass clears most data: any NaN, infinite or huge value makes this false.
        is_clean = np.linalg.norm(dataset.values) < limit
    if not is_clean:
        _check_magnitudes(dataset, limit)
        dataset = _handle_missing_values(dataset, options)

    if not is_images:
        dataset.notes[:0] = _describe_columns(dataset)
    return dataset


def _check_magnitudes(dataset: Dataset, limit: float) -> None:
    is_too_large = (dataset.values > limit) | (dataset.values < -limit)
    if not is_too_large.any():
        return
    row, column = np.argwhere(is_too_large)[0]
    names = dataset.schema.columns
    feature = f"column {quoted(names[column])}" if names else f"pixel {column + 1}"
    raise UserError(
        f"{feature} is infinite or beyond {MAX_MAGNITUDE:g} at {dataset.describe_row(row)}. "
        "Correct it, or leave it empty."
    )


def _handle_missing_values(dataset: Dataset, options: ReadOptions) -> Dataset:
    """Drop the incomplete rows if the user asked for that, and otherwise count them."""
    is_missing = np.isnan(dataset.values)
    is_complete = ~is_missing.any(axis=1)
    n_incomplete = (~is_complete).sum()
    if n_incomplete == 0:
        return dataset

    if options.missing == "drop":
        if not is_complete.any():
            raise UserError(
                "every row has a missing value. Leave out --missing drop, or pass --ignore."
            )
        dataset.notes.append(f"Rows dropped for missing values: {n_incomplete:,}.")
        return dataset.take(is_complete)

    if dataset.impute_mean:
        treatment = "imputed with the training mean"
    else:
        treatment = "which models treat as unobserved"
    where = f"{counted(is_missing.sum(), 'cell')} in {counted(n_incomplete, 'row')}"
    dataset.notes.append(f"Missing values, {treatment}: {where}.")
    return dataset


def _describe_columns(dataset: Dataset) -> list[str]:
    schema = dataset.schema
    shape = f"{counted(len(dataset.values), 'row')} and {counted(len(schema.columns), 'column')}"
    notes = [f"Read {shape}: {quoted_list(schema.columns, most=MAX_NAMES_IN_NOTE)}."]
    # Without categories, schema.levels is empty.
    pairs = zip(schema.columns, schema.levels, strict=False)
    categories = [name for name, levels in pairs if levels]
    if categories:
        notes.append(f"Categories: {quoted_list(categories, most=MAX_NAMES_IN_NOTE)}.")
    return notes
