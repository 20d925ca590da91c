"""Finding the columns that identify rows, and so are not features."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pca2vae.io.cells import Cells

# In a shorter table, a real measurement may well run 1, 2, 3.
MIN_ROWS_FOR_COUNTER = 10

IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[ _.-])(id|no|nr|idx|#)\.?$)"  # ID, patient_id, Sample No.
    r"|(?i:^id[ _.])"  # id_patient
    r"|(?i:^(index|row ?(num.*|id)?|name|unnamed: \d+)$)"  # Index, Row number, Unnamed: 0
    r"|[a-z](Id|ID|No)$"  # PassengerId; case matters here, so that "paid" does not match
)


def find_identifiers(cells: Cells, candidates: Sequence[int]) -> list[int]:
    """The candidate columns that identify rows. A table without a header has none.

    They are an index, a first column that counts the rows, distinct whole numbers with a name such
    as "id", and, if no identifier comes before it, a column of distinct text.
    """
    if not cells.sheet.names:
        return []
    identifiers = [column for column in index_columns(cells) if column in candidates]
    candidates = [column for column in candidates if column not in identifiers]
    first_column = next((column for column in candidates if not _is_empty(cells, column)), None)
    with_text = cells.columns_with_text()
    for column in candidates:
        if column in with_text:
            is_identifier = not identifiers and _is_distinct_text(cells, column)
        elif column == first_column:
            is_identifier = _is_counter(cells, column) or _is_id_number(cells, column)
        else:
            is_identifier = _is_id_number(cells, column)
        if is_identifier:
            identifiers.append(column)
    return identifiers


def index_columns(cells: Cells) -> list[int]:
    """The columns of a DataFrame's index, and the unnamed ones at the left that a saved one has."""
    if not cells.sheet.names:
        return []
    n_columns = cells.sheet.n_index_columns
    while n_columns < len(cells.names) and _is_unnamed(cells, n_columns):
        n_columns += 1
    if n_columns == len(cells.names):  # no column has a name
        n_columns = cells.sheet.n_index_columns
    return [column for column in range(n_columns) if not _is_empty(cells, column)]


def _is_unnamed(cells: Cells, column: int) -> bool:
    return not cells.has_name(column) or cells.names[column].startswith("Unnamed: ")


def _is_empty(cells: Cells, column: int) -> bool:
    return not cells.has_text(column) and not np.isfinite(cells.values[:, column]).any()


def _is_distinct_text(cells: Cells, column: int) -> bool:
    has_no_numbers = np.isnan(cells.values[:, column]).all()
    return bool(has_no_numbers and cells.frame.iloc[:, column].is_unique)


def _is_counter(cells: Cells, column: int) -> bool:
    """Whether the column counts the rows from 0 or 1."""
    values = cells.values[:, column]
    if len(values) < MIN_ROWS_FOR_COUNTER or values[0] not in (0, 1):
        return False
    return np.array_equal(values, values[0] + np.arange(len(values)))


def _is_id_number(cells: Cells, column: int) -> bool:
    """Whether the column is named as an identifier, and holds distinct whole numbers."""
    if not IDENTIFIER_NAME.search(cells.names[column]) or _is_empty(cells, column):
        return False
    values = cells.values[:, column]
    return np.array_equal(values, values.round()) and pd.Index(values).is_unique
