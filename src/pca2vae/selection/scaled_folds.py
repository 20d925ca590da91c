"""The folds of a comparison, all scaled in the same way."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared, standardize
from pca2vae.selection.folds import Folds

NO_ROWS = np.empty(0, dtype=int)


@dataclass(frozen=True)
class ScaledFolds:
    """A data set and its splits, under one scaling. Each part is computed when first used.

    ``Preprocessing.fit_standardizer`` explains the last three fields.
    """

    dataset: Dataset
    cv: Folds
    scale: str
    transforms: dict[int, str] | None = None
    damp_nearly_constant: bool = False

    @cached_property
    def folds(self) -> list[Prepared]:
        """Each split, scaled by its training rows alone."""
        return [self.prepare(train, held_out) for train, held_out in self.cv.splits]

    @cached_property
    def all_rows(self) -> Prepared:
        """Every row, in the order of the file."""
        return self.prepare(np.arange(len(self.dataset.values)), NO_ROWS)

    @cached_property
    def refit_rows(self) -> Prepared:
        """Those that the recommended model is refitted to: all but a test file's."""
        return self.prepare(self.cv.refit_rows, NO_ROWS)

    def prepare(self, train: np.ndarray, held_out: np.ndarray) -> Prepared:
        """Any split of the rows."""
        return standardize(
            self.dataset,
            train,
            held_out,
            self.cv.protocol,
            scale=self.scale,
            groups=self.cv.groups,
            transforms=self.transforms,
            damp_nearly_constant=self.damp_nearly_constant,
        )
