"""Moving pixels about: for augmentation, and for a decoder that learns alignment."""

import math

import numpy as np
import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor, nn
from torch.nn import functional

from pca2vae.data.preprocessing import Preprocessing, chunks
from pca2vae.models.common.spectrum import Spectrum
from pca2vae.models.images.shape import Shape, to_images, to_rows

# The largest changes at strength 1.
ROTATION = math.radians(6)
ZOOM = 0.06
SHIFT = 0.04  # of the image's side

QUIET = 0.25  # a pixel with under this share of the largest deviation is displaced only in part
DRAWS = 5  # random numbers per image
AUGMENTED_CELLS = 2**24  # how many values of augmented copies a PCA is fitted on


class Warp(nn.Module):
    """Resamples standardized rows. Pixels move in their own units, since each has its own scale."""

    offset: Tensor
    scale: Tensor
    low: Tensor
    high: Tensor
    interpolation = "bicubic"  # of augmented images

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        for name in ("offset", "scale", "low", "high"):
            self.register_buffer(name, torch.full((math.prod(shape),), float(name == "scale")))

    def adapt(self, X: np.ndarray, preprocessing: Preprocessing | None) -> None:
        if preprocessing:
            self.offset.copy_(torch.tensor(preprocessing.offset))
            self.scale.copy_(torch.tensor(preprocessing.scale))
        # Ink moved onto a pixel that is nearly always blank would be hundreds of deviations out,
        # and outweigh the rest of the image. So a pixel stays near the values it really takes.
        low, high = X.min(axis=0), X.max(axis=0)
        spread = np.concatenate([X[:, part].std(axis=0) for part in chunks(X.shape[1], len(X))])
        self.low.copy_(torch.tensor(low - 2 * spread))
        self.high.copy_(torch.tensor(high + 2 * spread))

    def augment(self, x: Tensor, uniform: Tensor, strength: float, mirror: bool) -> Tensor:
        """Rotate, zoom, shift and perhaps mirror each row by its (DRAWS,) numbers in [0, 1)."""
        turn, zoom, right, down, side = (2 * uniform - 1).unbind(dim=1)
        flip = torch.where(side < 0, -1.0, 1.0) if mirror else 1.0
        angle, size = strength * ROTATION * turn, 1 + strength * ZOOM * zoom
        cos, sin, aspect = size * angle.cos(), size * angle.sin(), self.shape[0] / self.shape[1]
        shift = 2 * strength * SHIFT  # coordinates run from -1 to 1
        matrix = [cos * flip, -sin * aspect, shift * right, sin * flip / aspect, cos, shift * down]
        grid = self._grid(torch.stack(matrix, dim=1).view(-1, 2, 3))
        return self._sample(x, grid, self.interpolation)

    def displace(self, x: Tensor, flow: Tensor) -> Tensor:
        """Move each pixel by a smooth field, given coarsely as (batch, 2, h, w)."""
        field = functional.interpolate(flow.to(x.dtype), self.shape[:2], mode="bilinear")
        field = field.nan_to_num(0, 0, 0)  # a NaN position would crash grid_sample's gradient
        still = self._grid(torch.eye(2, 3, dtype=x.dtype, device=x.device)[None])
        moved = self._sample(x, still + field.permute(0, 2, 3, 1), "bilinear")
        # On a nearly blank pixel, the least ink from a neighbour is many deviations. Undamped,
        # such pixels rule the field's gradient, and training on digits or text can diverge.
        deviation = self.scale * (self.high > self.low)
        share = deviation / (QUIET * deviation.max()).clamp(min=torch.finfo(x.dtype).tiny)
        return torch.lerp(x, moved, share.clamp(max=1))

    def _grid(self, matrices: Tensor) -> Tensor:
        size = [len(matrices), self.shape[2], *self.shape[:2]]
        with torch.autocast(matrices.device.type, enabled=False):  # bf16 is too coarse for this
            return functional.affine_grid(matrices, size, align_corners=False)

    def _sample(self, x: Tensor, grid: Tensor, mode: str) -> Tensor:
        pixels = to_images(x * self.scale + self.offset, self.shape)
        if x.is_mps:  # where grid_sample has no gradient before torch 2.13
            pixels, grid = pixels.cpu(), grid.cpu()
        moved = functional.grid_sample(pixels, grid, mode, "border", align_corners=False).to(
            x.device
        )
        scale = self.scale.where(self.scale > 0, 1)  # a constant pixel is clamped to 0
        return ((to_rows(moved) - self.offset) / scale).clamp(self.low, self.high)


def blended(x: Tensor, field: Tensor, strength: float) -> Tensor:
    """Each row with parts of the one before, as one person's eyes over another's mouth: a subject
    that the data does not hold. ``field`` is smooth noise of deviation 1, in the shape of ``x``."""
    return torch.lerp(x, x.roll(1, dims=0), strength * torch.sigmoid(2 * field - 1))


def augmented_spectrum(
    X: np.ndarray, k: int, warp: Warp, strength: float, mirror: bool, generator: np.random.Generator
) -> Spectrum:
    """The first ``k`` principal axes of the images together with augmented copies of them."""
    count = min(19 * len(X), max(k, AUGMENTED_CELLS // X.shape[1]))
    sources = generator.permutation(len(X))[np.arange(count) % len(X)]
    rows = np.empty((len(X) + count, X.shape[1]), np.float32)
    rows[: len(X)], copies = X, rows[len(X) :]
    for part in chunks(*copies.shape):
        originals = torch.from_numpy(rows[sources[part]])
        uniform = torch.from_numpy(generator.random((len(originals), DRAWS), dtype=np.float32))
        copies[part] = warp.augment(originals, uniform, strength, mirror).numpy()
    mean = rows.mean(axis=0, dtype=np.float64)
    rows -= mean
    total = sum(np.square(rows[part]).sum(dtype=np.float64) for part in chunks(*rows.shape))
    # The copies are a random sample already, so a randomized solver adds no error that matters.
    seed = int(generator.integers(2**31))
    _, singular_values, axes = randomized_svd(rows, k, n_oversamples=k + 20, random_state=seed)
    variances = singular_values.astype(np.float64) ** 2 / (len(rows) - 1)
    return Spectrum(mean, axes.astype(np.float64), variances, total / (len(rows) - 1), len(rows))
