"""What a comparison chooses among: models, each at a size of the code."""

from typing import NamedTuple


class Candidate(NamedTuple):
    """A model's name and K, the size of its code. A baseline has no code, and so K = 0."""

    model: str
    k: int

    @property
    def is_baseline(self) -> bool:
        """Whether it solves the task without reducing the data."""
        return self.k == 0


#: The baseline that knows nothing of a row. It predicts each column's mean.
MEAN_BASELINE = Candidate("baseline", 0)

#: The models that count as PCA in the verdict.
LINEAR_MODELS = ("pca", "ppca", "pca_augmented")

#: Where columns are transformed, the linear model that is fitted to them as they are.
UNTRANSFORMED = "ppca_untransformed"
