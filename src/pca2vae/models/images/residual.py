"""The convolutional form of the network that starts as PCA and learns a correction to it."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import silu

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.models.common.residual import ResidualNetwork, correction, smooth_stack, zeroed
from pca2vae.models.images.augmented_spectrum import augmented_spectrum
from pca2vae.models.images.shape import (
    AdaptiveAvgPool,
    Shape,
    StridedConv2d,
    halved_sizes,
    to_images,
    to_rows,
)
from pca2vae.models.images.warp import DRAWS_PER_IMAGE, Warp, blended

# The channels of the feature maps. Smaller maps have more, since they cost less.
ENCODER_CHANNELS = (32, 48, 64)
SHORT_RUN_ENCODER_CHANNELS = (16, 24, 32)  # in few steps, a wider encoder learns no more
NARROW_CHANNELS = 32  # of the decoder
WIDE_CHANNELS = 64
# The PCA is fitted to images that are augmented with this share of the training's strength.
PCA_AUGMENT_SHARE = 0.5
SHORT_RUN_PCA_AUGMENT_SHARE = 1.0  # since a short run stays near the PCA that it starts from
# Dense layers see at most this many positions a side, so they do not grow with the image.
MAX_GRID_SIDE = 8
# Two images are blended in this many regions a side, each with its own random weight.
BLEND_REGIONS = 3
# Scales the displacement down so that it is learned slowly, since it moves every pixel at once.
FLOW_SCALE = 0.1


class ImageResidualNetwork(ResidualNetwork):
    """PCA with convolutional corrections to its code and to its reconstruction.

    The decoder adds a correction to PCA's reconstruction, and then warps the sum by a displacement
    field that it also predicts. A change of pose is a small displacement but a large change of
    pixels, which costs PCA many components. The field frees those components for other uses.
    """

    decoder: "CorrectionUNet"

    def __init__(
        self,
        shape: Shape,
        k: int,
        hidden: Sequence[int],
        augment: float,
        mirror: bool,
        blend: float = 0,
        short_run: bool = False,
    ) -> None:
        super().__init__(math.prod(shape), k)
        self.shape = shape
        self.augment = augment
        self.mirror = mirror
        self.blend = blend
        self.pca_augment_share = SHORT_RUN_PCA_AUGMENT_SHARE if short_run else PCA_AUGMENT_SHARE
        self.warp = Warp(shape)

        _, _, channels = shape
        map_height, map_width = halved_sizes(shape, 3)[-1]
        grid = (min(map_height, MAX_GRID_SIDE), min(map_width, MAX_GRID_SIDE))
        pooling = nn.Identity() if grid == (map_height, map_width) else AdaptiveAvgPool(grid)
        first, second, third = SHORT_RUN_ENCODER_CHANNELS if short_run else ENCODER_CHANNELS
        self.encoder = nn.Sequential(
            StridedConv2d(channels, first),
            nn.SiLU(),
            StridedConv2d(first, second),
            nn.SiLU(),
            StridedConv2d(second, third),
            nn.SiLU(),
            pooling,
            nn.Flatten(),
            correction([third * math.prod(grid), *hidden, k]),
        )
        self.decoder = CorrectionUNet(shape, grid, [k, *reversed(hidden)])

        # The images have their channels last in memory. Weights that match need no conversion.
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)

    def encode(self, x: Tensor) -> Tensor:
        """PCA's code plus the encoder's correction: (batch, features) -> (batch, k)."""
        return self.scores(x) + self.encoder(to_images(x, self.shape))

    def output(self, z: Tensor) -> Tensor:
        """PCA's reconstruction, corrected and then warped: (batch, k) -> (batch, features)."""
        linear = self.projection(z)
        pixel_correction, flow = self.decoder(z, to_images(linear, self.shape))
        return self.warp.displace(linear + to_rows(pixel_correction), FLOW_SCALE * flow)

    def draw_augmentation(self, x: Tensor, generator: torch.Generator) -> tuple[Tensor, ...]:
        """Uniform numbers that move each image and, for blending, a coarse Gaussian field."""
        uniform = torch.rand(len(x), DRAWS_PER_IMAGE, generator=generator, dtype=x.dtype)
        if not self.blend:
            return (uniform,)
        field_shape = (len(x), 1, BLEND_REGIONS, BLEND_REGIONS)
        return uniform, torch.randn(field_shape, generator=generator, dtype=x.dtype)

    def augmented(self, x: Tensor, *noise: Tensor) -> Tensor:
        """The batch with each image moved and blended at random."""
        if self.augment or self.mirror:
            uniform = noise[0]
            x = self.warp.augment(x, uniform, self.augment, self.mirror)
        if self.blend:
            _, coarse_field = noise
            height, width, channels = self.shape
            field = functional.interpolate(coarse_field, (height, width), mode="bicubic")
            field_as_rows = to_rows(field.expand(-1, channels, -1, -1)).to(x.dtype)
            x = blended(x, field_as_rows, self.blend)
        return x

    def start_as_pca(
        self, X: np.ndarray, preprocessing: Preprocessing | None, generator: np.random.Generator
    ) -> None:
        """Fit the network's PCA to ``X``, and to augmented copies if training will use them."""
        self.warp.adapt(X, preprocessing)
        if self.augment or self.mirror:
            k = len(self.axes)
            strength = self.pca_augment_share * self.augment
            self._start_from(augmented_spectrum(X, k, self.warp, strength, self.mirror, generator))
        else:
            super().start_as_pca(X, preprocessing, generator)


class CorrectionUNet(nn.Module):
    """A small U-Net that predicts a correction to an image, and a displacement field.

    In the autoencoder that image is PCA's reconstruction. It is a function of the code, so the
    skip connections carry nothing that the K numbers do not.

    grid: the (height, width) of the feature map that is computed from the code.
    widths: the size of the code, followed by the widths of the dense layers.
    inputs: the channels of the input image, if they differ from those of ``shape``.
    """

    def __init__(
        self, shape: Shape, grid: tuple[int, int], widths: Sequence[int], inputs: int | None = None
    ) -> None:
        super().__init__()
        _, _, channels = shape
        self.shape = shape
        self.grid = (*grid, WIDE_CHANNELS)
        self.from_code = smooth_stack(widths).append(nn.Linear(widths[-1], math.prod(self.grid)))
        self.down = nn.ModuleList(
            [
                StridedConv2d(inputs or channels, NARROW_CHANNELS),
                StridedConv2d(NARROW_CHANNELS, WIDE_CHANNELS),
                StridedConv2d(WIDE_CHANNELS, WIDE_CHANNELS),
            ]
        )
        _, half_size, quarter_size = halved_sizes(shape, 2)
        self.at_half = _position_bias(half_size, NARROW_CHANNELS)
        self.at_quarter = _position_bias(quarter_size, WIDE_CHANNELS)
        self.middle = _convolution(WIDE_CHANNELS, WIDE_CHANNELS)
        self.up = nn.ModuleList(
            [
                _convolution(WIDE_CHANNELS, NARROW_CHANNELS),
                _convolution(NARROW_CHANNELS, NARROW_CHANNELS),
            ]
        )
        # Both outputs start at zero. Each position at half size predicts 2 x 2 pixels.
        self.pixels = zeroed(_convolution(NARROW_CHANNELS, 2 * 2 * channels))
        self.flow = zeroed(_convolution(WIDE_CHANNELS, 2))

    def forward(self, z: Tensor, images: Tensor) -> tuple[Tensor, Tensor]:
        """The correction, (batch, channels, height, width), and the field at an eighth the size."""
        # Down to an eighth of the size, where the code comes in.
        half = silu(_add_resized(self.down[0](images), self.at_half))
        quarter = silu(_add_resized(self.down[1](half), self.at_quarter))
        eighth = self.down[2](quarter)
        code_map = to_images(self.from_code(z), self.grid)
        eighth = silu(_add_resized(eighth, code_map))
        eighth = silu(self.middle(eighth))

        # Up again, with a skip connection at each size.
        up_quarter = silu(self.up[0](_add_resized(quarter, eighth)))
        up_half = silu(self.up[1](_add_resized(half, up_quarter)))
        pixels = functional.pixel_shuffle(self.pixels(up_half), 2)
        height, width, _ = self.shape  # halving rounded an odd side up, so it is cropped
        return pixels[..., :height, :width], self.flow(eighth)


def _convolution(inputs: int, outputs: int) -> nn.Conv2d:
    """A 3x3 convolution that keeps the height and the width."""
    return nn.Conv2d(inputs, outputs, kernel_size=3, padding=1)


def _position_bias(size: tuple[int, int], channels: int) -> nn.Parameter:
    """A learned bias for each position of a feature map: (1, channels, height, width).

    A convolution treats all positions alike, and this lets it tell them apart.
    """
    channels_last = torch.zeros(1, *size, channels)
    return nn.Parameter(channels_last.permute(0, 3, 1, 2))


def _add_resized(feature_map: Tensor, other: Tensor) -> Tensor:
    """The sum of two feature maps, at the size and in the precision of the first."""
    size = feature_map.shape[2:]
    if other.shape[2:] != size:
        other = functional.interpolate(other, size)
    return feature_map + other.to(feature_map.dtype)
