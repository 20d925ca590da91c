"""Taking many of a DataFrame's columns at once.

pandas takes longer to hand over a column than to work on a few hundred cells. In a table of
genes, with thousands of short columns, a loop over the columns would take most of the time.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pca2vae.io.numbers import is_real_dtype

# bool is not among these, since True == 1 and the two would be parsed as one distinct cell.
PLAIN_TYPES = {str, int, float}


def non_numeric_columns(frame: pd.DataFrame) -> list[int]:
    """The positions of the columns that pandas does not hold as numbers."""
    dtypes = frame.dtypes.tolist()
    return [column for column, dtype in enumerate(dtypes) if not is_real_dtype(dtype)]


def numeric_columns(frame: pd.DataFrame) -> list[int]:
    """The positions of the columns whose dtype is of integers or floats."""
    return [column for column, dtype in enumerate(frame.dtypes.tolist()) if is_real_dtype(dtype)]


def stack_non_numeric(frame: pd.DataFrame) -> Iterator[tuple[list[int], pd.Series]]:
    """The ``non_numeric_columns`` in groups: each group's positions, and its columns end to end.

    The columns of Python objects, as in a transposed table, form one group if all their cells are
    of ``PLAIN_TYPES``. Any other column is a group by itself, and keeps its dtype.
    """
    remaining = non_numeric_columns(frame)
    stackable = _object_columns(frame, remaining)
    stacked = frame.iloc[:, stackable].to_numpy(object).ravel(order="F")
    if stackable and set(map(type, stacked)) <= PLAIN_TYPES:
        yield stackable, pd.Series(stacked, dtype=object)
        remaining = sorted(set(remaining) - set(stackable))
    for column in remaining:
        yield [column], frame.iloc[:, column]


def unstack(stacked: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    """Put columns that are end to end side by side again: (rows * columns,) -> (rows, columns)."""
    return stacked.reshape(len(columns), -1).T


def columns_as_objects(frame: pd.DataFrame, columns: Sequence[int]) -> Iterator[np.ndarray]:
    """Each of these columns as an array of Python objects: (rows,)."""
    object_columns = _object_columns(frame, columns)
    block = frame.iloc[:, object_columns].to_numpy(object)
    ready = dict(zip(object_columns, block.T, strict=True))
    for column in columns:
        yield ready[column] if column in ready else frame.iloc[:, column].to_numpy(object)


def _object_columns(frame: pd.DataFrame, columns: Sequence[int]) -> list[int]:
    dtypes = frame.dtypes.tolist()
    return [column for column in columns if dtypes[column] == np.dtype(object)]
