"""The model behind ``Imputer`` and the command: factor analysis, which ``Filler`` improves on."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from pca2vae.apply.imputer.filler import Filler
from pca2vae.apply.new_data import check_against
from pca2vae.apply.screening import Limits
from pca2vae.data.dataset import Dataset
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample
from pca2vae.errors import UserError
from pca2vae.io.categories import encode_category
from pca2vae.models.common.factor_model import FactorModel, expected_features
from pca2vae.models.common.factors import fit_factor_model_quickly, impute_em

MIN_ROWS = 2  # fewer have no variance
MAX_FACTOR_ROWS = 10_000  # more would hardly change the factors
FOLDS = 5


@dataclass(frozen=True)
class ImputationModel:
    """What is learnt from a table in order to fill rows like its own."""

    limits: Limits
    factors: FactorModel
    filler: Filler

    @classmethod
    def fit(cls, dataset: Dataset, generator: np.random.Generator, only_gaps: bool = False) -> Self:
        """Fit all columns or, to save time, only those with gaps. The fills are the same."""
        n_rows = len(dataset.values)
        if n_rows < MIN_ROWS:
            raise UserError(f"Filling needs at least {MIN_ROWS} rows, and n_samples={n_rows}.")
        dataset = _with_groups_as_column(dataset)
        schema = dataset.schema
        is_wanted = np.isnan(dataset.values).any(axis=0) | (not only_gaps)
        limits = Limits.fit(dataset)
        values = np.where(limits.is_faulty(dataset.values), np.nan, dataset.values)
        preprocessing = Preprocessing.fit_standardizer(values, schema, impute_mean=False)
        sample = subsample(n_rows, MAX_FACTOR_ROWS)
        complete = impute_em(preprocessing.transform(values[sample]), schema)
        folds = generator.permutation(n_rows) % FOLDS

        @cache
        def factors_without(fold: int) -> FactorModel:
            is_kept = np.resize(folds[sample], len(complete)) != fold  # EM repeats a small table
            return fit_factor_model_quickly(complete[is_kept], schema)

        def predict_held_out(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
            predicted = np.empty_like(X)
            for fold in np.unique(folds[rows]):
                is_in_fold = folds[rows] == fold
                predicted[is_in_fold] = expected_features(X[is_in_fold], factors_without(fold))
            return predicted

        screened = replace(dataset, values=values)
        seed = int(generator.integers(2**32))
        filler = Filler.fit(screened, predict_held_out, preprocessing, is_wanted, seed)
        return cls(limits, fit_factor_model_quickly(complete, schema), filler)

    def fill(self, dataset: Dataset, copies_differ: bool = False) -> tuple[np.ndarray, list[str]]:
        """The values with a fill for each missing or faulty one, and warnings about the latter."""
        n_columns = dataset.values.shape[1]
        dataset = _with_groups_as_column(dataset, self.filler.preprocessing.schema)
        screened, warnings = check_against(dataset, self.limits)

        def predict(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
            return expected_features(X, self.factors)

        filled = self.filler.fill(screened, predict, copies_differ)
        return filled[:, :n_columns], warnings


def _with_groups_as_column(dataset: Dataset, fitted: Schema | None = None) -> Dataset:
    """If the rows have groups and no times, the dataset with the groups as one more category."""
    if dataset.groups is None or dataset.times is not None:
        return dataset
    known = fitted.levels[-1] if fitted and fitted.levels else ()
    groups = encode_category(dataset.groups, dataset.groups == "", known)
    columns = dataset.schema.columns
    levels = dataset.schema.levels or [() for _ in columns]
    schema = Schema((*columns, "group"), levels=(*levels, groups.levels))
    return replace(dataset, values=np.column_stack([dataset.values, groups.values]), schema=schema)
