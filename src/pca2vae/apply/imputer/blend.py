"""The expected value of one column: a weighted mean of guesses that fail in different ways.

They are the column's mean, a model's prediction from the rest of the row, the interpolation in
time, a forest's prediction, and the forest's correction of the interpolation or of the model.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import nnls

from pca2vae.apply.imputer.forest import Forest

RIDGE = 1e-6  # of the errors' size. It gives identical guesses equal weights.
MIN_SHORT_CELLS = 10  # fewer do not show how to fill a short gap, which is then interpolated
BASELINE = 2  # its place among the guesses


class Clues(NamedTuple):
    """What is known about some cells of a column without their values, in standardized units."""

    inputs: np.ndarray  # (cells, inputs) of the forest
    predicted: np.ndarray  # (cells, the column's features), by the model
    baseline: np.ndarray  # likewise: the interpolation where there is one, and else the prediction
    is_short: np.ndarray  # (cells,): whether it lies in a short gap in time


@dataclass(frozen=True)
class Blend:
    """How one column's guesses are combined."""

    weights: np.ndarray  # (2, guesses): for any cell, and for one in a short gap
    forest: Forest | None

    @classmethod
    def fit(
        cls,
        clues: Clues,
        truth: np.ndarray,
        parts: np.ndarray,
        generator: np.random.Generator | None,
    ) -> tuple[Self, np.ndarray]:
        """Fit to known cells, with a forest if there is a ``generator`` to grow it.

        It also returns each cell's expected value, from trees and weights that never saw the cell.
        """
        forest, by_forest = None, None
        if generator:
            targets = np.hstack([truth, truth - clues.baseline])
            forest, by_forest = Forest.fit(clues.inputs, targets, parts, generator)
        guesses = _guesses(clues, by_forest)
        errors = guesses - truth[..., None]

        def weights_of(cells: np.ndarray) -> np.ndarray:
            short = cells & clues.is_short
            for_short = np.eye(guesses.shape[-1])[BASELINE]
            if short.sum() >= MIN_SHORT_CELLS:
                for_short = _best_weights(errors[short])
            return np.stack([_best_weights(errors[cells]), for_short])

        is_even = parts % 2 == 0
        by_even, by_odd = (_blend(guesses, weights_of(half), clues) for half in (is_even, ~is_even))
        held_out = np.where(is_even[:, None], by_odd, by_even)
        return cls(weights_of(np.ones(len(truth), bool)), forest), held_out

    def predict(self, clues: Clues) -> np.ndarray:
        """The expected values: (cells, features)."""
        by_forest = self.forest.predict(clues.inputs) if self.forest else None
        return _blend(_guesses(clues, by_forest), self.weights, clues)


def _guesses(clues: Clues, by_forest: np.ndarray | None) -> np.ndarray:
    """All guesses: (cells, the column's features, guesses)."""
    guesses = [np.zeros_like(clues.predicted), clues.predicted, clues.baseline]
    if by_forest is not None:
        direct, correction = np.hsplit(by_forest, 2)
        guesses += [direct, clues.baseline + correction]
    return np.stack(guesses, axis=-1)


def _blend(guesses: np.ndarray, weights: np.ndarray, clues: Clues) -> np.ndarray:
    return np.einsum("cfg,cg->cf", guesses, weights[clues.is_short.astype(int)])


def _best_weights(errors: np.ndarray) -> np.ndarray:
    """The w >= 0 with sum 1 that minimizes the sum of squares of ``errors @ w``."""
    n_guesses = errors.shape[-1]
    errors = errors.reshape(-1, n_guesses) / (np.linalg.norm(errors) or 1)
    # The minimum of |errors w|^2 + (sum(w) - 1)^2 is a multiple of the w that is sought.
    system = np.vstack([errors, RIDGE * np.eye(n_guesses), np.ones(n_guesses)])
    weights, _ = nnls(system, np.append(np.zeros(len(system) - 1), 1))
    return weights / weights.sum()
