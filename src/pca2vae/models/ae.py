"""The paper's autoencoder (section 4)."""

from dataclasses import dataclass

from torch import Tensor

from pca2vae.models.neural.dense import DenseModel
from pca2vae.models.neural.network import DenseNetwork, Network
from pca2vae.training.network import Terms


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
    validation_fraction, patience: set this share of the rows aside, stop once their error has
        not fallen for ``patience`` epochs, and keep the best weights. 0 turns that off.
    annealed: AdamW with a short warm-up and a cosine decay, in place of constant Adam.
    cuda_graph: replay the step from a CUDA graph.

    After ``fit``, ``history_`` holds each epoch's terms of the loss, which ``terms_`` names.
    """

    def _network(self, features: int) -> Network:
        return AutoencoderNetwork(**self._layers(features))

    def _stackable(self) -> bool:
        # A subclass has another network, and must say so for itself.
        return type(self) is Autoencoder
