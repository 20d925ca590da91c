"""The paper's autoencoder (section 4)."""

from dataclasses import KW_ONLY, dataclass

import torch
from torch import Tensor

from pca2vae.errors import check_choice
from pca2vae.models.likelihoods import Gaussian, SquashedGaussian
from pca2vae.models.neural.dense import DenseModel
from pca2vae.models.neural.estimator import DataRange
from pca2vae.models.neural.network import DenseNetwork, Network
from pca2vae.training.network import Terms


class AutoencoderNetwork(DenseNetwork):
    """The encoder f and the decoder g, trained so that g(f(x)) is close to x."""

    def loss(self, x: Tensor) -> Terms:
        """The reconstruction error of a batch ``x``, (rows, features)."""
        # L = mean (x - g(f(x)))^2, section 4.1, which is the loss of a Gaussian likelihood
        z = self.encode(x)
        error = self.likelihood.loss(self.decoder(z), x)
        return Terms(error, reconstruction=error)


@dataclass(repr=False, eq=False)
class Autoencoder(DenseModel):
    """A dense autoencoder that minimizes the mean squared error. The defaults are the paper's.

    n_components: K, the size of the code.
    hidden: the encoder's widths, mirrored in the decoder. ``()`` gives a linear autoencoder.
    epochs: passes over the data.
    batch_size: rows per step. ``None`` is the full batch; ``"auto"`` is too, up to 1,024 rows,
        and 512 beyond.
    random_state: the seed of the weights, the batches and any noise.
    device: ``"auto"``, ``"cpu"``, ``"cuda"`` or ``"mps"``.
    precision: ``"float32"``, ``"bf16"`` products, or ``"auto"``: bf16 where it is native.
    learning_rate, weight_decay: Adam's.
    batch_norm: ``"before"`` or ``"after"`` the ReLU, or ``"none"``.
    code_activation: ``"linear"`` or ``"relu"``.
    output: ``"linear"``, ``"sigmoid"`` for data in [0, 1], or ``"tanh"`` for [-1, 1] (section 4.3).
    dropout: the share of the hidden units that each step switches off.
    record_every: record the training error in ``curve_`` after every so many epochs.
    validation_fraction, patience: use this share of the rows as validation rows, stop once their
        error has not fallen for ``patience`` epochs, and keep the best weights. 0 turns that off.
    annealed: AdamW with a short warm-up and a cosine decay, in place of constant Adam.
    cuda_graph: replay the step from a CUDA graph. Where that cannot be done, it warns why.

    After ``fit``, ``history_`` holds each epoch's terms of the loss, which ``terms_`` names.
    """

    _: KW_ONLY
    output: str = "linear"

    def check(self, rows: int, features: int) -> None:
        """Refuse bad settings for data of this shape."""
        super().check(rows, features)
        check_choice("output", self.output, ("linear", "sigmoid", "tanh"))

    def _network(self, features: int) -> Network:
        likelihood = Gaussian()
        if self.output == "sigmoid":
            likelihood = SquashedGaussian(torch.sigmoid)
        elif self.output == "tanh":
            likelihood = SquashedGaussian(torch.tanh)
        return AutoencoderNetwork(**self._layers(features, numbers=likelihood))

    def _data_range(self) -> DataRange | None:
        if self.output == "sigmoid":
            return DataRange('output="sigmoid"', low=0, high=1)
        if self.output == "tanh":
            return DataRange('output="tanh"', low=-1, high=1)
        return None

    def _stackable(self) -> bool:
        # A subclass may have another network, so it has to declare this for itself.
        return type(self) is Autoencoder and not self.dropout and not self.record_every
