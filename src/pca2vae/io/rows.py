"""What a dataset holds about its rows apart from features: labels, groups, times and cell text."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError
from pca2vae.io.numbers import as_written


def original_cell(dataset: Dataset, row: int, column: int) -> str:
    """A cell as the user's file has it. An empty cell gives the empty string."""
    value = dataset.texts[column][row] if column in dataset.texts else dataset.values[row, column]
    if isinstance(value, np.float32):
        value = float(str(value))  # 0.1, where float(value) would give 0.10000000149011612
    return as_written(value)


def assign_role(dataset: Dataset, role: str, values: ArrayLike) -> None:
    """Set the dataset's labels, groups or times. ``role`` is "label", "group" or "time"."""
    array = np.asarray(values)
    if array.shape != dataset.names.shape:
        raise UserError(f"the {role}s' shape is {array.shape}, for {len(dataset.names):,} rows.")
    if role == "label":
        dataset.labels = array.astype(str)
    elif role == "group":
        dataset.groups = array.astype(str)
    else:
        dataset.times = pd.Series(array).rank().to_numpy()  # only the order in time is used
