"""Resampling images: to augment them, and to let a decoder correct their alignment."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pca2vae.data.preprocessing import Preprocessing, chunks
from pca2vae.models.images.shape import Shape, to_images, to_rows

# The largest changes that augmentation makes at strength 1.
MAX_ROTATION = math.radians(6)
MAX_ZOOM = 0.06  # as a share of the image's size
MAX_SHIFT = 0.04  # as a share of the image's side

# The random numbers that augment one image: rotation, zoom, two shifts and mirroring.
DRAWS_PER_IMAGE = 5

# A resampled pixel stays within this many standard deviations of its range in the training rows.
# Ink moved onto a pixel that is nearly always blank would otherwise be hundreds of standard
# deviations from its mean, and outweigh the rest of the image.
RANGE_MARGIN = 2

# A pixel whose standard deviation is under this share of the largest is displaced only in part.
# On a nearly blank pixel, a little ink from a neighbour is many standard deviations. Such pixels
# would dominate the displacement's gradient, and training on digits or text could diverge.
DAMPING_THRESHOLD = 0.25

# A field of zeros reads each pixel at its centre, where bilinear interpolation has a kink. Rounding
# would choose the side of the kink that gives the gradient, and this tiny shift chooses it instead.
OFF_CENTRE = 1e-10


class Warp(nn.Module):
    """Resamples images that are given as standardized rows.

    Each pixel has its own offset and scale, so a standardized value means something else at
    another position. Images are therefore resampled in their original units.
    """

    # Each has the shape (features,). The original value is x * scale + offset.
    offset: Tensor
    scale: Tensor
    low: Tensor  # the bounds of a resampled pixel, in standardized units
    high: Tensor
    interpolation = "bicubic"  # of augmented images

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        features = math.prod(shape)
        self.register_buffer("offset", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.register_buffer("low", torch.zeros(features))
        self.register_buffer("high", torch.zeros(features))

    def adapt(self, X: np.ndarray, preprocessing: Preprocessing | None) -> None:
        """Set each pixel's units from ``preprocessing``, and its bounds from the rows ``X``."""
        if preprocessing:
            self.offset.copy_(torch.tensor(preprocessing.offset))
            self.scale.copy_(torch.tensor(preprocessing.scale))
        blocks = chunks(X.shape[1], len(X))
        deviation = np.concatenate([X[:, block].std(axis=0) for block in blocks])
        self.low.copy_(torch.tensor(X.min(axis=0) - RANGE_MARGIN * deviation))
        self.high.copy_(torch.tensor(X.max(axis=0) + RANGE_MARGIN * deviation))

    def augment(self, x: Tensor, uniform: Tensor, strength: float, mirror: bool) -> Tensor:
        """Rotate, zoom, shift and perhaps mirror each row of ``x``, of shape (batch, features).

        ``uniform`` holds random numbers in [0, 1), of shape (batch, DRAWS_PER_IMAGE).
        """
        height, width, _ = self.shape
        rotation, zoom, shift_x, shift_y, side = (2 * uniform - 1).unbind(dim=1)  # in [-1, 1)
        flip = torch.ones_like(side).copysign(side) if mirror else 1.0
        angle = strength * MAX_ROTATION * rotation
        size = 1 + strength * MAX_ZOOM * zoom
        cos = size * angle.cos()
        sin = size * angle.sin()

        # The affine map from a pixel of the result to the position from which it is read. Both
        # coordinates run from -1 to 1, so a side is 2 long, and a rotation needs the aspect ratio.
        aspect = height / width
        max_shift = 2 * strength * MAX_SHIFT
        row_x = [cos * flip, -sin * aspect, max_shift * shift_x]
        row_y = [sin * flip / aspect, cos, max_shift * shift_y]
        matrices = torch.stack(row_x + row_y, dim=1).view(-1, 2, 3)
        return self._resample(x, self._affine_grid(matrices), self.interpolation)

    def displace(self, x: Tensor, flow: Tensor) -> Tensor:
        """Move the pixels of each row by a smooth displacement field.

        ``flow`` is that field at any lower resolution, of shape (batch, 2, height, width).
        """
        height, width, _ = self.shape
        field = functional.interpolate(flow.to(x.dtype), (height, width), mode="bilinear")
        # A position that is not finite would crash the gradient of grid_sample.
        field = field.nan_to_num(nan=0, posinf=0, neginf=0)
        identity = torch.eye(2, 3, dtype=x.dtype, device=x.device)[None]
        grid = self._affine_grid(identity) + field.permute(0, 2, 3, 1) + OFF_CENTRE
        displaced = self._resample(x, grid, "bilinear")

        varies = self.high > self.low
        deviation = self.scale * varies
        threshold = (DAMPING_THRESHOLD * deviation.max()).clamp(min=torch.finfo(x.dtype).tiny)
        displaced_share = (deviation / threshold).clamp(max=1)
        return torch.lerp(x, displaced, displaced_share)

    def _affine_grid(self, matrices: Tensor) -> Tensor:
        """The position that each pixel reads: (batch, 2, 3) -> (batch, height, width, 2)."""
        height, width, channels = self.shape
        size = [len(matrices), channels, height, width]
        with torch.autocast(matrices.device.type, enabled=False):  # bfloat16 is too coarse
            return functional.affine_grid(matrices, size, align_corners=False)

    def _resample(self, x: Tensor, grid: Tensor, interpolation: str) -> Tensor:
        """Read each standardized row at the positions ``grid``, and standardize the result."""
        images = to_images(x * self.scale + self.offset, self.shape)
        if x.is_mps:  # on Apple's GPUs, grid_sample has no gradient before torch 2.13
            images = images.cpu()
            grid = grid.cpu()
        resampled = functional.grid_sample(
            images, grid, interpolation, padding_mode="border", align_corners=False
        )
        # A constant pixel has the scale 0. Any divisor serves, since its bounds clamp it to 0.
        scale = self.scale.where(self.scale > 0, 1)
        standardized = (to_rows(resampled.to(x.device)) - self.offset) / scale
        return standardized.clamp(self.low, self.high)


def blended(x: Tensor, field: Tensor, strength: float) -> Tensor:
    """Each row of ``x`` mixed, region by region, with the row before it.

    One person's eyes above another's mouth make a subject that the data does not hold. ``field``
    is smooth noise with a standard deviation of about 1, in the shape of ``x``.
    """
    previous = x.roll(1, dims=0)
    # The 2 sharpens the borders between regions, and the -1 favours the row's own image.
    share_of_previous = strength * torch.sigmoid(2 * field - 1)
    return torch.lerp(x, previous, share_of_previous)
