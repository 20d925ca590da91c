"""What a table says about its rows beside their features."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError
from pca2vae.io.numbers import as_written


def original_cell(dataset: Dataset, row: int, column: int) -> str:
    """The file's own value, and nothing for an empty cell."""
    value = dataset.texts[column][row] if column in dataset.texts else dataset.values[row, column]
    return as_written(float(str(value)) if isinstance(value, np.float32) else value)


def assign_role(dataset: Dataset, role: str, values: ArrayLike) -> None:
    """Give the rows their label, group or time."""
    own = np.asarray(values)
    if own.shape != dataset.names.shape:
        raise UserError(f"the {role}s' shape is {own.shape}, for {len(dataset.names):,} rows.")
    own = pd.Series(own).rank().to_numpy() if role == "time" else own.astype(str)
    setattr(dataset, f"{role}s", own)
