"""The convolutional autoencoder (section 4.6.2)."""

import math
from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from pca2vae.errors import UserError
from pca2vae.models.common.layers import Network
from pca2vae.models.common.neural import NeuralModel
from pca2vae.models.images.shape import (
    BatchNorm2d,
    Shape,
    StridedConv2d,
    check_image_shape,
    halved_sizes,
    to_images,
    to_rows,
)
from pca2vae.training.run import Terms


class ConvolutionalNetwork(Network):
    """An encoder that halves an image several times, and a decoder that doubles it back.

    ``shape`` is (height, width, colours). ``channels`` gives the channels after each halving.
    """

    def __init__(self, shape: Shape, k: int, channels: Sequence[int]) -> None:
        super().__init__()
        self.shape = shape
        _, _, colours = shape
        sizes = halved_sizes(shape, len(channels))  # (height, width), from the full size down
        smallest_shape = (channels[-1], *sizes[-1])
        flat_size = math.prod(smallest_shape)

        self.encoder = nn.Sequential()
        for inputs, outputs in pairwise([colours, *channels]):
            self.encoder.extend(_with_norm_and_relu(StridedConv2d(inputs, outputs)))
        self.encoder.extend([nn.Flatten(), nn.Linear(flat_size, k)])

        self.decoder = nn.Sequential(
            nn.Linear(k, flat_size), nn.ReLU(), nn.Unflatten(1, smallest_shape)
        )
        for level in reversed(range(1, len(channels))):
            convolution = nn.Conv2d(channels[level], channels[level - 1], kernel_size=3, padding=1)
            self.decoder.extend([nn.Upsample(sizes[level]), *_with_norm_and_relu(convolution)])
        # The last doubling predicts 2 x 2 pixels at each position, which is far cheaper than a
        # convolution at full size.
        to_pixels = nn.Conv2d(channels[0], 4 * colours, kernel_size=3, padding=1)
        self.decoder.extend([to_pixels, nn.PixelShuffle(2)])

    def encode(self, x: Tensor) -> Tensor:
        """Flattened images to codes: (batch, features) -> (batch, k)."""
        return super().encode(to_images(x, self.shape))

    def output(self, z: Tensor) -> Tensor:
        """Codes to flattened images: (batch, k) -> (batch, features)."""
        height, width, _ = self.shape
        # Doubling gives one pixel too many along a side of odd length.
        return to_rows(self.decoder(z)[..., :height, :width])


def _with_norm_and_relu(convolution: nn.Conv2d) -> list[nn.Module]:
    return [convolution, BatchNorm2d(convolution.out_channels), nn.ReLU()]


class ConvolutionalAutoencoder(NeuralModel):
    """A convolutional autoencoder for images of any size.

    hidden: the number of channels after each halving of the image.
    image_shape: (height, width) or (height, width, channels).
    """

    hidden: Sequence[int] = (16, 32, 64)
    epochs: int | None = 100
    batch_size: int | str | None = 32
    image_shape: Sequence[int] | None = None

    def build(self, features: int) -> Network:
        """The convolutions for images of ``image_shape``."""
        shape = check_image_shape(self.image_shape, features)
        return ConvolutionalNetwork(shape, self.n_components, self.hidden)

    def loss(self, network: Network, x: Tensor) -> Terms:
        """The mean squared error over the pixels."""
        error = network.likelihood.loss(network.output(network.encode(x)), x)
        return {"loss": error, "reconstruction": error}

    def check(self, rows: int, features: int) -> None:
        """Also require an ``image_shape`` that fits the rows, and at least one convolution."""
        check_image_shape(self.image_shape, features)
        super().check(rows, features)
        if len(self.hidden) == 0:
            raise UserError("hidden must give the channels of at least one convolution.")
