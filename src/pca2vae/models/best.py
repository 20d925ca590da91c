"""The autoencoder that aims at the lowest held-out error from exactly K numbers per row.

It is not in the paper. Its networks are in ``neural/residual.py`` and ``images/residual.py``.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import cast

import numpy as np

from pca2vae.errors import check_amount, check_count
from pca2vae.models.images.residual import ImageResidualNetwork
from pca2vae.models.images.shape import check_image_shape
from pca2vae.models.neural.estimator import AnnealedModel
from pca2vae.models.neural.network import Network
from pca2vae.models.neural.residual import DenseResidualNetwork, ResidualNetwork
from pca2vae.training.settings import SHORT_RUN_BETAS, TrainingSettings

# The default share of a table's rows for early stopping. Images are augmented instead.
TABLE_VALIDATION_FRACTION = 0.15
# The default hidden layers. A table's are at least twice as wide as the code, so that the code
# stays the narrowest layer.
IMAGE_HIDDEN = (256,)
MIN_TABLE_WIDTH = 128


@dataclass(repr=False, eq=False)
class BestAutoencoder(AnnealedModel):
    """An autoencoder that starts as PCA and learns a correction to it.

    With ``image_shape`` it is convolutional and trains on augmented images. Without, it is dense
    and stops early, which may keep the untrained network: PCA itself. ``transform`` refines each
    code by gradient descent on its reconstruction error.

    hidden: the dense layers on each side of the code. None is one of 256 for images, and two
        of 128 (or of 2K, if that is more) for tables.
    steps: the length of training where ``epochs`` is None.
    augment: the strength of random shifts, rotations and zooms of images. 0 turns them off.
    mirror: also mirror images. Right for faces, wrong for digits and text.
    blend: the strength with which images are mixed in pairs. 1 helps where new images will be
        of new subjects.
    short_run: set up for a few hundred steps. The learning rate stays at its peak for longer, and
        Adam forgets old gradients sooner. Images also get the Muon optimizer, a narrower encoder,
        and a PCA of fully augmented images.
    refine_steps: gradient steps on each code in ``transform``. 0 leaves the encoder's code.
    validation_fraction: None is 0.15 for tables and 0 for images.
    """

    hidden: Sequence[int] | None = None  # type: ignore[assignment]
    batch_size: int | str | None = 32
    _: KW_ONLY
    image_shape: Sequence[int] | None = None
    augment: float = 0.75
    mirror: bool = False
    blend: float = 0.0
    short_run: bool = False
    refine_steps: int = 40
    validation_fraction: float | None = None  # type: ignore[assignment]
    patience: int = 50

    def check(self, rows: int, features: int) -> None:
        """Refuse settings that are out of range, or an ``image_shape`` that does not fit."""
        self._check_k(min(rows, features), f"n_samples={rows} and n_features={features}")
        check_count("refine_steps", self.refine_steps, minimum=0)
        check_amount("augment", self.augment)
        check_amount("blend", self.blend)
        if self.image_shape is not None:
            check_image_shape(self.image_shape, features)
        super().check(rows, features)

    def _network(self, features: int) -> Network:
        k = self.n_components
        if self.image_shape is None:
            return DenseResidualNetwork(features, k, self._hidden(), self._likelihood())
        shape = check_image_shape(self.image_shape, features)
        return ImageResidualNetwork(
            shape, k, self._hidden(), self.augment, self.mirror, self.blend, self.short_run
        )

    def _start(self, network: Network, X: np.ndarray, generator: np.random.Generator) -> None:
        cast(ResidualNetwork, network).start_as_pca(X, self.preprocessing_, generator)

    def _training_settings(self, rows: int) -> TrainingSettings:
        settings = super()._training_settings(rows)
        if not self.short_run:
            return settings
        return replace(settings, muon=True, trapezoidal=True, betas=SHORT_RUN_BETAS)

    def _encode(self, X: np.ndarray) -> np.ndarray:
        return self._apply(lambda network, x: network.refined(x, self.refine_steps), X)

    def _hidden(self) -> Sequence[int]:
        if self.hidden is not None:
            return self.hidden
        if self.image_shape is not None:
            return IMAGE_HIDDEN
        width = max(MIN_TABLE_WIDTH, 2 * self.n_components)
        return (width, width)

    def _validation_share(self) -> float:
        if self.validation_fraction is not None:
            return self.validation_fraction
        return TABLE_VALIDATION_FRACTION if self.image_shape is None else 0.0

    def _stackable(self) -> bool:
        # A subclass may have another network, and the convolutional one cannot be stacked.
        return type(self) is BestAutoencoder and self.image_shape is None
