"""The autoencoder that aims at the lowest held-out error from exactly K numbers per row.

It is not in the paper. Its networks are in ``common/residual.py`` and ``images/residual.py``.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pca2vae.errors import check_amount, check_count
from pca2vae.models.common.neural import NeuralModel
from pca2vae.models.common.residual import DenseResidualNetwork, ResidualNetwork
from pca2vae.models.images.residual import ImageResidualNetwork
from pca2vae.models.images.shape import check_image_shape
from pca2vae.training import schedules
from pca2vae.training.muon import Muon
from pca2vae.training.run import Terms

# The default share of a table's rows for early stopping. Images are augmented instead.
TABLE_VALIDATION_FRACTION = 0.15
# The default hidden layers. A table's are at least twice as wide as the code, so that the code
# stays the narrowest layer.
IMAGE_HIDDEN = (256,)
MIN_TABLE_WIDTH = 128


class BestAutoencoder(NeuralModel):
    """An autoencoder that starts as PCA and learns a correction to it.

    With ``image_shape`` it is convolutional and trains on augmented images. Without, it is dense
    and stops early, which may keep the untrained network: PCA itself. ``transform`` refines each
    code by gradient descent on its reconstruction error.

    hidden: the dense layers on each side of the code. None is one of 256 for images, and two
        of 128 (or of 2K, if that is more) for tables.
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
    epochs: int | None = None
    batch_size: int | str | None = 32
    learning_rate: float = 0.003
    weight_decay: float = 0.05
    validation_fraction: float | None = None  # type: ignore[assignment]
    patience: int = 50
    annealed: bool = True
    image_shape: Sequence[int] | None = None
    augment: float = 0.75
    mirror: bool = False
    blend: float = 0.0
    short_run: bool = False
    refine_steps: int = 40

    def build(self, features: int) -> ResidualNetwork:
        """A dense network for a table, or a convolutional one for images."""
        k = self.n_components
        if self.image_shape is None:
            width = max(MIN_TABLE_WIDTH, 2 * k)
            hidden = (width, width) if self.hidden is None else self.hidden
            return DenseResidualNetwork(features, k, hidden)
        shape = check_image_shape(self.image_shape, features)
        hidden = IMAGE_HIDDEN if self.hidden is None else self.hidden
        return ImageResidualNetwork(
            shape, k, hidden, self.augment, self.mirror, self.blend, self.short_run
        )

    def initialize(
        self,
        network: ResidualNetwork,
        X: np.ndarray,
        rows: np.ndarray,
        generator: np.random.Generator,
    ) -> None:
        """Start as the PCA of the training rows."""
        network.start_as_pca(X[rows], self.preprocessing_, generator)

    def draw(
        self, network: ResidualNetwork, x: Tensor, generator: torch.Generator
    ) -> tuple[Tensor, ...]:
        """Draw the numbers that augment images. A table needs none."""
        return network.draw_augmentation(x, generator)

    def loss(self, network: ResidualNetwork, x: Tensor, *augmentation: Tensor) -> Terms:
        """The reconstruction error of the augmented rows."""
        x = network.augmented(x, *augmentation)
        error = network.likelihood.loss(network.output(network.encode(x)), x)
        return {"loss": error, "reconstruction": error}

    def optimizer(self, network: torch.nn.Module) -> torch.optim.Optimizer:
        """Adam or, for a short run, Muon."""
        if not self.short_run:
            return super().optimizer(network)
        return Muon(network.parameters(), betas=schedules.SHORT_RUN_BETAS, **self._adam_settings())

    def learning_rate_at(self, progress: float) -> float:
        """A short run stays at the peak for longer."""
        if self.short_run and self.annealed:
            return self.learning_rate * schedules.trapezoid(progress)
        return super().learning_rate_at(progress)

    def check(self, rows: int, features: int) -> None:
        """Refuse settings that are out of range, or an ``image_shape`` that does not fit."""
        self._check_k(min(rows, features), f"n_samples={rows} and n_features={features}")
        check_count("refine_steps", self.refine_steps, minimum=0)
        check_amount("augment", self.augment)
        check_amount("blend", self.blend)
        if self.image_shape is not None:
            check_image_shape(self.image_shape, features)
        super().check(rows, features)

    def _encode(self, X: np.ndarray) -> np.ndarray:
        return self._apply(lambda network, x: network.refined(x, self.refine_steps), X)

    def _validation_share(self) -> float:
        if self.validation_fraction is not None:
            return self.validation_fraction
        return TABLE_VALIDATION_FRACTION if self.image_shape is None else 0.0
