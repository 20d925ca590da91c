"""Rows as images and back. A row holds its pixels by height, then width, then channel."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pca2vae.errors import UserError

Shape = tuple[int, int, int]


def checked_shape(image_shape: Sequence[int] | None, features: int) -> Shape:
    if image_shape is None:
        raise UserError("This model needs images, and image_shape is not set. Use another model.")
    if len(image_shape) not in (2, 3) or math.prod(image_shape) != features:
        raise UserError(
            f"image_shape={image_shape} must be (height, width) or (height, width, channels), "
            f"with {features} values in all."
        )
    height, width, channels = (*image_shape, 1)[:3]
    return height, width, channels


def to_images(rows: Tensor, shape: Shape) -> Tensor:
    """(batch, channels, height, width), laid out channels last as fast convolutions want."""
    return rows.reshape(-1, *shape).permute(0, 3, 1, 2)


def to_rows(images: Tensor) -> Tensor:
    return images.permute(0, 2, 3, 1).flatten(1)


class Halving(nn.Conv2d):
    """A 3x3 convolution of stride 2."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, stride=2, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        # oneDNN's bf16 weight gradient is wrong for an input one pixel wide. A column of zeros,
        # where the padding would be, avoids that and changes nothing.
        return super().forward(nn.functional.pad(x, (0, 1)) if x.shape[-1] == 1 else x)


class Averaging(nn.Module):
    """``nn.AdaptiveAvgPool2d`` as two products, since MPS has it only for sizes that divide."""

    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__()
        self.size = size

    def forward(self, x: Tensor) -> Tensor:
        rows, columns = (
            nn.functional.adaptive_avg_pool1d(torch.eye(before), after).to(x)
            for before, after in zip(x.shape[2:], self.size, strict=True)
        )
        return rows.T @ x @ columns


class BatchNorm2d(nn.BatchNorm2d):
    def forward(self, x: Tensor) -> Tensor:
        # On MPS, torch 2.13 gets the gradient wrong for channels-last input.
        return super().forward(x.contiguous() if x.is_mps else x)


def halvings(shape: Shape, times: int) -> list[tuple[int, int]]:
    """The sizes before and after each of ``times`` convolutions of stride 2."""
    return [(-(-shape[0] // 2**level), -(-shape[1] // 2**level)) for level in range(times + 1)]
