"""Reading the column that gives each row's time."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.errors import UserError, quoted
from pca2vae.io.cells import Cells


def read_times(cells: Cells, column: int) -> np.ndarray:
    """Numbers that put the rows in order of time: (rows,). Dates are replaced by their ranks."""
    name = quoted(cells.names[column])
    written = cells.frame.iloc[:, column]
    if cells.has_category_dtype(column) and written.cat.ordered:
        times = written.cat.codes.mask(written.isna()).to_numpy(np.float64)
    elif written.dtype.kind in "Mm":  # dates or durations
        times = written.rank().to_numpy(np.float64)
    elif cells.has_text(column):
        times = _rank_dates(pd.Series(cells.column_as_written(column)), name)
    else:
        times = cells.values[:, column]
    is_missing = np.isnan(times)
    if is_missing.any():
        line = cells.frame.index[is_missing.argmax()]
        raise UserError(
            f"column {name} has no time at {cells.sheet.unit} {line}. Give a number or a date."
        )
    return times


def _rank_dates(dates: pd.Series, column_name: str) -> np.ndarray:
    """The dates' ranks in the format that parses the most of them, and NaN for the rest."""
    iso = _ranks(dates, format="ISO8601")
    month_first = _ranks(dates, dayfirst=False)
    day_first = _ranks(dates, dayfirst=True)
    both_parse = not month_first.hasnans and not day_first.hasnans
    if iso.hasnans and both_parse and not month_first.equals(day_first):
        raise UserError(
            f"the dates in {column_name} may have the day or month first. Write them as 2024-01-31."
        )
    return max([iso, month_first, day_first], key=pd.Series.count).to_numpy()


def _ranks(dates: pd.Series, **date_format: Any) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):  # pandas warns when a format does not fit
        return pd.to_datetime(dates, errors="coerce", utc=True, **date_format).rank()
