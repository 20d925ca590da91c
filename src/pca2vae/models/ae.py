"""The paper's autoencoder (section 4)."""

from dataclasses import KW_ONLY, dataclass

import torch
from torch import Tensor

from pca2vae.errors import check_choice
from pca2vae.models.likelihoods import Squashed
from pca2vae.models.neural.dense import DenseModel
from pca2vae.models.neural.network import DenseNetwork, Network
from pca2vae.training.network import Terms

OUTPUTS = {"sigmoid": (torch.sigmoid, 0), "tanh": (torch.tanh, -1)}  # each with its lowest value


class AutoencoderNetwork(DenseNetwork):
    def loss(self, x: Tensor, *noise: Tensor) -> Terms:
        # L = mean (x - g(f(x)))^2, section 4.1: the likelihood is Gaussian
        error = self.likelihood.loss(self.decoder(self.encode(x)), x)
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
    record_every: keep the error on the training rows after every so many epochs, in ``curve_``.
    validation_fraction, patience: set this share of the rows aside, stop once their error has
        not fallen for ``patience`` epochs, and keep the best weights. 0 turns that off.
    annealed: AdamW with a short warm-up and a cosine decay, in place of constant Adam.
    cuda_graph: replay the step from a CUDA graph.

    After ``fit``, ``history_`` holds each epoch's terms of the loss, which ``terms_`` names.
    """

    _: KW_ONLY
    output: str = "linear"

    def check(self, rows: int, features: int) -> None:
        super().check(rows, features)
        check_choice("output", self.output, ("linear", *OUTPUTS))

    @property
    def _range(self) -> tuple[str, float, float] | None:
        return (
            (f'output="{self.output}"', OUTPUTS[self.output][1], 1)
            if self.output in OUTPUTS
            else None
        )

    def _network(self, features: int) -> Network:
        numbers = Squashed(OUTPUTS[self.output][0]) if self.output in OUTPUTS else None
        return AutoencoderNetwork(**self._layers(features, numbers=numbers))

    def _stackable(self) -> bool:
        # A subclass has another network, and must say so for itself.
        return type(self) is Autoencoder and not (self.dropout or self.record_every)
