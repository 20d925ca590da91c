"""PCA with the advantage that `best` has: it also sees moved copies of the images."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pca2vae.errors import UserError, check_amount, check_count
from pca2vae.models.common.base import Seed, as_generator
from pca2vae.models.common.spectrum import Spectrum, decompose
from pca2vae.models.images.shape import checked_shape
from pca2vae.models.images.warp import Warp, augmented_spectrum
from pca2vae.models.pca import PCA

VALIDATION = 0.25


@dataclass(repr=False, eq=False, kw_only=True)
class AugmentedPCA(PCA):
    """PCA on augmented images, at whichever of ``strengths`` does best on validation rows.

    Plain PCA is a candidate too, and with ``mirror`` so is each strength with mirroring.
    After ``fit``, ``strength_`` and ``mirror_`` say which won.
    """

    image_shape: Sequence[int] | None = None
    strengths: Sequence[float] = (0.25, 0.5, 1.0)
    mirror: bool = False
    random_state: Seed = 0

    _stored = (*PCA._stored, "strength_", "mirror_")

    def check(self, rows: int, features: int) -> None:
        checked_shape(self.image_shape, features)
        check_count("n_components", self.n_components)
        for strength in self.strengths:
            check_amount("a strength", strength)
        if rows < 3:
            raise UserError(f"Choosing a strength needs at least 3 rows, not {rows}.")
        super().check(rows, features)

    def _fit(self, X: np.ndarray, checkpoint: Path | None) -> None:
        generator = as_generator(self.random_state)
        order, aside = generator.permutation(len(X)), max(1, int(VALIDATION * len(X)))
        validation, rest = X[order[:aside]], X[order[aside:]]

        def error(candidate: tuple[float, bool]) -> float:
            spectrum = self._spectrum(rest, *candidate, generator)
            centred, axes = validation - spectrum.mean, spectrum.axes[: self.n_components]
            return float(np.square(centred).sum() - np.square(centred @ axes.T).sum())

        mirrors = sorted({False, bool(self.mirror)})
        candidates = [(float(s), mirror) for mirror in mirrors for s in (0, *self.strengths)]
        self.strength_, self.mirror_ = min(candidates, key=error)
        self._keep(self._spectrum(X, self.strength_, self.mirror_, generator))

    def _spectrum(
        self, X: np.ndarray, strength: float, mirror: bool, generator: np.random.Generator
    ) -> Spectrum:
        if not (strength or mirror):
            return decompose(X, self.solver)
        warp = Warp(checked_shape(self.image_shape, X.shape[1]))
        warp.adapt(X, self.preprocessing_)
        return augmented_spectrum(X, self.n_components, warp, strength, mirror, generator)
