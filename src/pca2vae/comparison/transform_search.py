"""Whether to transform the columns, and how: by what that does for a linear model.

The exponential of a linear table looks curved. A network then beats PCA by learning a logarithm,
which it would be simpler to take.
"""

from dataclasses import dataclass, replace

import numpy as np

from pca2vae.comparison.candidates import MEAN_BASELINE, UNTRANSFORMED, Candidate
from pca2vae.comparison.goals import Goal, Structure
from pca2vae.comparison.losses import CrossValidationLosses
from pca2vae.comparison.paired_comparison import compare_pair
from pca2vae.comparison.scaled_folds import ScaledFolds
from pca2vae.data.prepared import Prepared
from pca2vae.data.transforms import candidate_transforms
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.ppca import FactorAnalysis

# A transform must lower the unexplained share of the variance by this much. It is less than the
# gain that is asked of a network, so that no network can win by what a transform would have given.
MIN_TRANSFORM_GAIN = 0.03

MAX_TRANSFORMED_COLUMNS = 2000  # in a wider table, no transform is tried
MAX_ROWS = 2000  # of each side of a split, which is plenty for this choice
MAX_FACTORS = 32


@dataclass(frozen=True)
class OnOtherScale:
    """A goal that scores a model in the units of ``fold``, which the model was not fitted in."""

    goal: Goal
    fold: Prepared

    loss_is_squared_error = True

    @property
    def name(self) -> str:
        """The goal's."""
        return self.goal.name

    def to_score(self, loss: float) -> float:
        """As the goal does."""
        return self.goal.to_score(loss)

    def losses(self, scaled_model: ScaledModel) -> np.ndarray:
        """The goal's losses, once the predictions are converted."""
        return self.goal.losses(_WithinTrainingRange(scaled_model.model, self.fold))


class _WithinTrainingRange(ScaledModel):
    """A linear model can predict a negative price, which is without limit on a log scale."""

    def from_model_units(self, X: np.ndarray) -> np.ndarray:
        low = np.fmin.reduce(self.data.train.X)
        high = np.fmax.reduce(self.data.train.X)
        return np.fmax(np.fmin(super().from_model_units(X), high), low)


@dataclass(frozen=True)
class LinearTrial:
    """Factor analysis on each fold, under one transform, and its losses on that scale."""

    scaled: ScaledFolds
    goal: Goal
    models: list[ScaledModel]
    losses: CrossValidationLosses
    candidate: Candidate

    @property
    def unexplained_share(self) -> float:
        """The error over that of the mean. It has no unit, so scales can be compared by it."""
        baseline = self.losses.mean_loss(MEAN_BASELINE)
        return min(1, self.losses.mean_loss(self.candidate) / baseline) if baseline > 0 else 1


def choose_transforms(plain: ScaledFolds) -> dict[int, str]:
    """The transform's name for each column that gets one. Empty if none earns its place."""
    dataset = plain.dataset
    if dataset.values.shape[1] > MAX_TRANSFORMED_COLUMNS:
        return {}
    candidates = candidate_transforms(dataset.values[plain.cv.refit_rows], dataset.schema)
    if not candidates:
        return {}

    untransformed = _try_linear_model(plain)
    best = untransformed
    for transforms in candidates:  # the simplest come first, and keep their place in a near tie
        trial = _try_linear_model(replace(plain, transforms=transforms))
        explains_more = trial.unexplained_share <= (1 - MIN_TRANSFORM_GAIN) * best.unexplained_share
        if explains_more and _beats_on_its_scale(trial, untransformed):
            best = trial
    return best.scaled.transforms or {}


def _try_linear_model(scaled: ScaledFolds) -> LinearTrial:
    cv = scaled.cv
    # Unless the rows have a time, they are shuffled, and so the last are a random sample.
    splits = [(train[-MAX_ROWS:], test[-MAX_ROWS:]) for train, test in cv.splits[: cv.n_folds]]
    folds = [scaled.prepare(train, held_out) for train, held_out in splits]
    goal = Structure(scaled.prepare(cv.refit_rows[-MAX_ROWS:], cv.refit_rows[:0]), scaled.dataset)
    n_rows, n_features = min(fold.train.X.shape for fold in folds)
    candidate = Candidate("ppca", max(1, min(MAX_FACTORS, 2 * n_features // 3, n_rows // 4)))

    losses = CrossValidationLosses(splits, cv.groups)
    models = []
    for repeat, fold in enumerate(folds):
        model = FactorAnalysis(candidate.k).fit(fold.train.X, preprocessing=fold.preprocessing)
        models.append(ScaledModel(model, fold))
        losses.add(MEAN_BASELINE, repeat, goal.baseline_losses(fold)[MEAN_BASELINE])
        losses.add(candidate, repeat, goal.losses(models[repeat]))
    return LinearTrial(scaled, goal, models, losses, candidate)


def _beats_on_its_scale(trial: LinearTrial, untransformed: LinearTrial) -> bool:
    """Whether, on the transformed scale, it predicts better than the other beyond chance."""
    reference = Candidate(UNTRANSFORMED, trial.candidate.k)
    for repeat, scaled_model in enumerate(untransformed.models):
        goal = OnOtherScale(trial.goal, trial.models[repeat].data)
        trial.losses.add(reference, repeat, goal.losses(scaled_model))
    return compare_pair(trial.losses, trial.candidate, reference).low > 0
