"""Converting between rows and images, and the layers that convolutional networks share.

A row holds its pixels by height, then width, then channel.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from pca2vae.errors import UserError

Shape = tuple[int, int, int]  # height, width, channels


def check_image_shape(image_shape: Sequence[int] | None, features: int) -> Shape:
    """``image_shape`` as (height, width, channels), if it suits rows of ``features`` values."""
    if image_shape is None:
        raise UserError("This model needs images, and image_shape is not set. Use another model.")
    if len(image_shape) not in (2, 3) or math.prod(image_shape) != features:
        raise UserError(
            f"image_shape={image_shape} must be (height, width) or (height, width, channels), "
            f"with {features} values in all."
        )
    height, width = image_shape[:2]
    channels = image_shape[2] if len(image_shape) == 3 else 1
    return height, width, channels


def to_images(rows: Tensor, shape: Shape) -> Tensor:
    """View rows as images: (batch, features) -> (batch, channels, height, width).

    The channels stay last in memory, which is the layout of the fastest convolutions.
    """
    return rows.reshape(-1, *shape).permute(0, 3, 1, 2)


def to_rows(images: Tensor) -> Tensor:
    """Flatten images into rows: (batch, channels, height, width) -> (batch, features)."""
    return images.permute(0, 2, 3, 1).flatten(1)


def halved_sizes(shape: Shape, times: int) -> list[tuple[int, int]]:
    """The (height, width) of an image after 0, 1, ..., ``times`` convolutions of stride 2."""
    height, width, _ = shape
    strides = [2**level for level in range(times + 1)]
    return [(math.ceil(height / stride), math.ceil(width / stride)) for stride in strides]


class StridedConv2d(nn.Conv2d):
    """A 3x3 convolution of stride 2."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, kernel_size=3, stride=2, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        """Convolve ``x``, which halves its height and width, rounding up."""
        # oneDNN's bfloat16 weight gradient is wrong for an input one pixel wide. A column of
        # zeros, where the padding would be, avoids that and does not change the result.
        if x.shape[-1] == 1:
            x = functional.pad(x, (0, 1))
        return super().forward(x)


class AdaptiveAvgPool(nn.Module):
    """``nn.AdaptiveAvgPool2d``, written as two matrix products.

    On Apple's GPUs (MPS), torch's own layer needs an output size that divides the input size.
    """

    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__()
        self.size = size

    def forward(self, x: Tensor) -> Tensor:
        """Average ``x`` down: (batch, channels, height, width) -> (batch, channels, *size)."""
        height, width = x.shape[2:]
        new_height, new_width = self.size
        vertical = _pooling_matrix(height, new_height, x)
        horizontal = _pooling_matrix(width, new_width, x)
        return vertical.T @ x @ horizontal


def _pooling_matrix(inputs: int, outputs: int, like: Tensor) -> Tensor:
    """The (inputs, outputs) matrix of average pooling along one axis."""
    # Pooling is linear, so pooling the identity gives its matrix.
    identity = torch.eye(inputs, dtype=torch.float64)
    return functional.adaptive_avg_pool1d(identity, outputs).to(like.dtype).to(like.device)


class BatchNorm2d(nn.BatchNorm2d):
    """``nn.BatchNorm2d`` that avoids a fault of torch 2.13 on Apple's GPUs (MPS)."""

    def forward(self, x: Tensor) -> Tensor:
        """Normalize ``x``, of shape (batch, channels, height, width)."""
        if x.is_mps:
            x = x.contiguous()  # the gradient is wrong there for channels-last input
        return super().forward(x)
