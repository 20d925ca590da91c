"""The convolutional autoencoder (section 4.6.2)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise

from torch import Tensor, nn

from pca2vae.errors import UserError
from pca2vae.models.images.shape import (
    BatchNorm2d,
    Halving,
    Shape,
    checked_shape,
    halvings,
    to_images,
    to_rows,
)
from pca2vae.models.neural.estimator import NeuralModel
from pca2vae.models.neural.network import Network
from pca2vae.training.network import Terms


class ConvolutionalNetwork(Network):
    def __init__(self, shape: Shape, k: int, channels: Sequence[int]) -> None:
        super().__init__()
        self.shape = shape
        sizes = halvings(shape, len(channels))
        innermost = (channels[-1], *sizes[-1])
        flat = channels[-1] * sizes[-1][0] * sizes[-1][1]

        self.encoder = nn.Sequential()
        for inputs, outputs in pairwise([shape[2], *channels]):
            self.encoder.extend(_block(Halving(inputs, outputs)))
        self.encoder.extend([nn.Flatten(), nn.Linear(flat, k)])

        self.decoder = nn.Sequential(nn.Linear(k, flat), nn.ReLU(), nn.Unflatten(1, innermost))
        for level in range(len(channels) - 1, 0, -1):
            self.decoder.append(nn.Upsample(sizes[level]))
            self.decoder.extend(_block(nn.Conv2d(channels[level], channels[level - 1], 3, 1, 1)))
        # Four pixels from each position: far cheaper than a convolution at full size.
        self.decoder.extend([nn.Conv2d(channels[0], 4 * shape[2], 3, 1, 1), nn.PixelShuffle(2)])

    def encode(self, x: Tensor) -> Tensor:
        return super().encode(to_images(x, self.shape))

    def decode(self, z: Tensor) -> Tensor:
        return to_rows(self.decoder(z)[..., : self.shape[0], : self.shape[1]])

    def loss(self, x: Tensor, *noise: Tensor) -> Terms:
        error = self.likelihood.loss(self.decode(self.encode(x)), x)
        return Terms(error, reconstruction=error)


def _block(convolution: nn.Conv2d) -> list[nn.Module]:
    return [convolution, BatchNorm2d(convolution.out_channels), nn.ReLU()]


@dataclass(repr=False, eq=False)
class ConvolutionalAutoencoder(NeuralModel):
    """For images of any ``image_shape``. ``hidden`` gives the channels after each halving."""

    hidden: Sequence[int] = (16, 32, 64)
    epochs: int = 100
    batch_size: int | str | None = 32
    _: KW_ONLY
    image_shape: Sequence[int] | None = None

    def check(self, rows: int, features: int) -> None:
        checked_shape(self.image_shape, features)
        super().check(rows, features)
        if not len(self.hidden):
            raise UserError("hidden must give the channels of at least one convolution.")

    def _network(self, features: int) -> Network:
        shape = checked_shape(self.image_shape, features)
        return ConvolutionalNetwork(shape, self.n_components, self.hidden)
