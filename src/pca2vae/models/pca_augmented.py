"""PCA fitted to images together with augmented copies of them.

It is the fair baseline for ``BestAutoencoder``, which also trains on augmented images.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import UserError, check_amount, check_count
from pca2vae.models.common.base import Seed, as_generator
from pca2vae.models.images.augmented_spectrum import augmented_spectrum
from pca2vae.models.images.shape import check_image_shape
from pca2vae.models.images.warp import Warp
from pca2vae.models.pca import PCA, Spectrum, decompose

# The share of the rows on which the augmentations are compared.
VALIDATION_FRACTION = 0.25
# Two rows to fit a variance, and one to validate.
MIN_ROWS = 3


class Augmentation(NamedTuple):
    """How the copies of the images are changed."""

    strength: float  # of the random shifts, rotations and zooms
    mirror: bool  # whether about half of the copies are mirrored


class AugmentedPCA(PCA):
    """PCA on augmented images, at whichever of ``strengths`` does best on validation rows.

    Plain PCA is a candidate too, and with ``mirror`` so is each strength with mirroring.
    After ``fit``, ``strength_`` and ``mirror_`` say which was chosen.
    """

    image_shape: Sequence[int] | None = None
    strengths: Sequence[float] = (0.25, 0.5, 1.0)
    mirror: bool = False
    random_state: Seed = 0

    _stored = (*PCA._stored, "strength_", "mirror_")

    def check(self, rows: int, features: int) -> None:
        """Refuse data that is not images, a negative strength, or too few rows to validate."""
        check_image_shape(self.image_shape, features)
        check_count("n_components", self.n_components)
        for strength in self.strengths:
            check_amount("a strength", strength)
        if rows < MIN_ROWS:
            raise UserError(f"Choosing a strength needs at least {MIN_ROWS} rows, not {rows}.")
        super().check(rows, features)

    def fit(
        self, X: ArrayLike, y: Any = None, *, preprocessing: Preprocessing | None = None
    ) -> Self:
        """Choose the augmentation, and find the principal axes with it."""
        X = self._training_rows(X, preprocessing)
        self.check(*X.shape)
        generator = as_generator(self.random_state)
        augmentation = self._choose_augmentation(X, generator)
        self.strength_ = augmentation.strength
        self.mirror_ = augmentation.mirror
        self._keep_leading_axes(self._spectrum(X, augmentation, generator))
        return self

    def _choose_augmentation(self, X: np.ndarray, generator: np.random.Generator) -> Augmentation:
        """The candidate with the lowest reconstruction error on random validation rows."""
        order = generator.permutation(len(X))
        validation_rows = max(1, int(VALIDATION_FRACTION * len(X)))
        validation = X[order[:validation_rows]]
        train = X[order[validation_rows:]]

        def validation_error(augmentation: Augmentation) -> float:
            spectrum = self._spectrum(train, augmentation, generator)
            centred = validation - spectrum.mean
            z = centred @ spectrum.axes[: self.n_components].T
            # |x - x_hat|^2 = |x - mean|^2 - |z|^2, since the axes are orthonormal
            return float(np.square(centred).sum() - np.square(z).sum())

        return min(self._candidates(), key=validation_error)

    def _candidates(self) -> list[Augmentation]:
        """The augmentations to compare. Plain PCA is first, so that it wins a tie."""
        strengths = [float(strength) for strength in (0, *self.strengths)]
        candidates = [Augmentation(strength, mirror=False) for strength in strengths]
        if self.mirror:
            candidates += [Augmentation(strength, mirror=True) for strength in strengths]
        return candidates

    def _spectrum(
        self, X: np.ndarray, augmentation: Augmentation, generator: np.random.Generator
    ) -> Spectrum:
        """The principal axes of ``X`` together with its augmented copies, if there are any."""
        strength, mirror = augmentation
        if strength == 0 and not mirror:
            return decompose(X, self.solver)
        warp = Warp(check_image_shape(self.image_shape, X.shape[1]))
        warp.to(torch.float64 if X.dtype == np.float64 else torch.float32)
        warp.adapt(X, self.preprocessing_)
        return augmented_spectrum(X, self.n_components, warp, strength, mirror, generator)
