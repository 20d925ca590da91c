"""The folds of a comparison, all scaled in the same way."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pca2vae.comparison.folds import Folds
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import NO_ROWS, Prepared, standardize


@dataclass(frozen=True)
class ScaledFolds:
    """A data set and its splits, under one scaling. Each part is computed when first used.

    ``Preprocessing.fit_standardizer`` explains ``scale``, ``transforms`` and the damping.
    """

    dataset: Dataset
    cv: Folds
    scale: str
    transforms: dict[int, str] | None = None
    damp_nearly_constant: bool = False
    dtype: type = np.float32
    _fold_cache: dict[int, Prepared] = field(default_factory=dict, init=False, compare=False)

    def fold(self, index: int) -> Prepared:
        """One split, scaled by its training rows alone."""
        if index not in self._fold_cache:
            train, held_out = self.cv.splits[index]
            self._fold_cache[index] = self.prepare(train, held_out)
        return self._fold_cache[index]

    @property
    def folds(self) -> list[Prepared]:
        """Every split. Where only some are needed, ``fold`` saves scaling the others."""
        return [self.fold(index) for index in range(len(self.cv.splits))]

    @cached_property
    def all_rows(self) -> Prepared:
        """Every row, in the order of the file."""
        return self.prepare(np.arange(len(self.dataset.values)), NO_ROWS)

    @cached_property
    def refit_rows(self) -> Prepared:
        """Those that the recommended model is refitted to: all but a test file's."""
        if np.array_equal(self.cv.refit_rows, np.arange(len(self.dataset.values))):
            return self.all_rows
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
            dtype=self.dtype,
        )
