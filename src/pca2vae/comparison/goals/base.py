"""What every goal has. A goal gives each held-out row a loss, and lower is better."""

from typing import ClassVar

import numpy as np

from pca2vae.comparison.candidates import MEAN_BASELINE, Candidate
from pca2vae.comparison.losses import CrossValidationLosses
from pca2vae.comparison.paired_comparison import PairedComparison, compare_pair
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared
from pca2vae.data.preprocessing import chunks
from pca2vae.metrics.scaled_model import ScaledModel, mean_of_observed


class Goal:
    """All that differs between goals. The defaults suit a loss that is a squared error.

    all_rows: every row, standardized. Its scale is the unit of the errors of every fold.
    dataset: the same rows as they were read, with any extreme cells still in.
    """

    #: As given to ``--goal``.
    name: ClassVar[str]
    #: How a model is tested, in a sentence for the summary.
    description: ClassVar[str]
    #: What the summary calls the score, and a sentence on how to read it.
    measure: str
    how_to_read: ClassVar[str] = "The error is the mean squared error, in {units} units."
    #: What the summary calls the baseline that knows nothing of a row.
    mean_baseline_title: ClassVar[str] = "each column's mean"

    #: Whether the loss is a squared error, which a single row can dominate.
    loss_is_squared_error: ClassVar[bool] = True
    #: Whether the loss stops falling at some K, so that this K can be searched for.
    has_best_k: ClassVar[bool] = True
    #: Whether each component of the linear model helps less than the one before it.
    has_diminishing_returns: ClassVar[bool] = False
    #: The largest K that the search tries, where the data allows more.
    max_k: ClassVar[int | None] = None
    #: Two K are always as good if their losses differ by this share of the mean baseline's.
    min_tolerance: ClassVar[float] = 0.002

    #: The linear model for which K is searched.
    linear_model: ClassVar[str] = "pca"
    #: The one network that can take this goal's test. None lets those of ``--models`` take it.
    #: With a network of its own, a goal is free to rescale the columns and to repeat the folds.
    network_model: ClassVar[str | None] = None
    #: Whether the label plays a part in the test. The folds are then stratified by it.
    needs_labels: ClassVar[bool] = False
    #: Whether a model needs an ``inverse_transform``.
    needs_decoder: ClassVar[bool] = True

    def __init__(self, all_rows: Prepared, dataset: Dataset) -> None:
        self.all_rows = all_rows
        self.dataset = dataset

    def losses(self, scaled_model: ScaledModel) -> np.ndarray:
        """The model's loss on each held-out row, or NaN for a row that is not scored."""
        raise NotImplementedError

    def baseline_losses(self, fold: Prepared) -> dict[Candidate, np.ndarray]:
        """The same for each method that reduces nothing. The mean baseline is always among them."""
        X = fold.splits["test"].X
        weights = self.error_weights(fold)
        row_losses = []
        for rows in chunks(*X.shape):
            squared_errors = np.square(X[rows], dtype=np.float64) * weights  # the mean is 0
            row_losses.append(mean_of_observed(fold.schema.sum_per_column(squared_errors)))
        return {MEAN_BASELINE: np.concatenate(row_losses)}

    def to_score(self, loss: float) -> float:
        """A mean loss as the score that ``measure`` names."""
        return loss

    def compare_with_mean(
        self, losses: CrossValidationLosses, recommended: Candidate, best: Candidate
    ) -> PairedComparison:
        """The comparison that tells whether the data can be reduced at all."""
        best_reduction = losses.best([*losses.linear, *losses.networks, best])
        return compare_pair(losses, best_reduction, MEAN_BASELINE)

    def error_weights(self, fold: Prepared) -> np.ndarray:
        """What turns squared errors in one fold's units into those of all rows: (features,)."""
        common_scale = self.all_rows.preprocessing.scale
        divisor = np.where(common_scale > 0, common_scale, np.inf)  # a constant has no error
        return np.square(fold.preprocessing.scale / divisor)
