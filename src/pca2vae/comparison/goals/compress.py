"""The goal ``compress``: do K numbers reconstruct the row?"""

import numpy as np

from pca2vae.comparison.candidates import MEAN_BASELINE, Candidate
from pca2vae.comparison.goals.base import Goal
from pca2vae.comparison.losses import CrossValidationLosses
from pca2vae.comparison.paired_comparison import PairedComparison, compare_pair
from pca2vae.metrics.scaled_model import ScaledModel

# If K random directions leave less than this share of the variance, nothing can gain on them.
# The mean itself is then the reference.
MIN_VARIANCE_LEFT = 0.1


class Compress(Goal):
    """Encode a held-out row and decode it again, as the paper does."""

    name = "compress"
    description = (
        "Each model reconstructed rows that it was not fitted to. A gain here need not mean "
        "structure, since a network can fold even noise into few numbers."
    )
    measure = "reconstruction error"
    has_best_k = False
    min_tolerance = 0.01

    def losses(self, scaled_model: ScaledModel) -> np.ndarray:
        """Each row's mean squared reconstruction error."""
        fold = scaled_model.data
        codes = scaled_model.codes("test")
        return scaled_model.row_errors(fold.splits["test"].X, codes, self.error_weights(fold))

    def compare_with_mean(
        self, losses: CrossValidationLosses, recommended: Candidate, best: Candidate
    ) -> PairedComparison:
        """Against K random directions, which reconstruct their share of even pure noise."""
        schema = self.all_rows.schema
        challenger = recommended
        if schema.image_shape or schema.channels:
            # Pixels in which PCA finds nothing are noise, whatever a network folds into its code.
            challenger = losses.best(c for c in losses.linear if c.k == recommended.k)

        n_features = self.all_rows.train.X.shape[1]
        variance_left = 1 - challenger.k / n_features
        if variance_left <= MIN_VARIANCE_LEFT:
            return compare_pair(losses, challenger, MEAN_BASELINE)
        return compare_pair(losses, challenger, MEAN_BASELINE, reference_scale=variance_left)
