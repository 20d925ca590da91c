"""The convolutional form of the network that begins as PCA."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import silu

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.models.images.shape import Averaging, Halving, Shape, halvings, to_images, to_rows
from pca2vae.models.images.warp import DRAWS, Warp, augmented_spectrum, blended
from pca2vae.models.neural.network import normal
from pca2vae.models.neural.residual import ResidualNetwork, correction, smooth_stack, zeroed

WIDTH = 32  # channels at half size; twice as many further in
GRID = 8  # dense layers see at most this many positions a side, whatever the image's size
PARTS = 3  # a side: the regions in which images are blended more or less
FLOW = 0.1  # slows the learning of the displacement, which moves every pixel at once


class ImageResidualNetwork(ResidualNetwork):
    """The decoder retouches PCA's reconstruction, then bends it by a field that it also predicts.

    A change of pose is a small displacement, but a large change of pixels that costs PCA many
    components. The field leaves those components free for the rest.
    """

    decoder: "Retoucher"

    def __init__(
        self,
        shape: Shape,
        k: int,
        hidden: Sequence[int],
        augment: float,
        mirror: bool,
        blend: float = 0,
    ) -> None:
        super().__init__(shape[0] * shape[1] * shape[2], k)
        self.shape, self.augment, self.mirror, self.blend = shape, augment, mirror, blend
        self.warp = Warp(shape)
        eighth = halvings(shape, 3)[-1]
        grid = (min(eighth[0], GRID), min(eighth[1], GRID))
        self.encoder = nn.Sequential(
            *(Halving(shape[2], WIDTH), nn.SiLU()),
            *(Halving(WIDTH, 3 * WIDTH // 2), nn.SiLU()),
            *(Halving(3 * WIDTH // 2, 2 * WIDTH), nn.SiLU()),
            nn.Identity() if grid == eighth else Averaging(grid),
            nn.Flatten(),
            correction([2 * WIDTH * grid[0] * grid[1], *hidden, k]),
        )
        self.decoder = Retoucher(shape, grid, [k, *reversed(hidden)])
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):  # spares each step a change of layout
                layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)

    def encode(self, x: Tensor) -> Tensor:
        return self.scores(x) + self.encoder(to_images(x, self.shape))

    def output(self, z: Tensor) -> Tensor:
        draft = self.projection(z)
        retouching, flow = self.decoder(z, to_images(draft, self.shape))
        return self.warp.displace(draft + to_rows(retouching), FLOW * flow)

    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        uniform = torch.rand(rows, DRAWS, generator=generator, device=generator.device)
        return (uniform, normal(generator, rows, 1, PARTS, PARTS)) if self.blend else (uniform,)

    def augmented(self, x: Tensor, *noise: Tensor) -> Tensor:
        if self.augment or self.mirror:
            x = self.warp.augment(x, noise[0], self.augment, self.mirror)
        if self.blend:
            field = functional.interpolate(noise[1], self.shape[:2], mode="bicubic")
            x = blended(x, to_rows(field.expand(-1, self.shape[2], -1, -1)).to(x.dtype), self.blend)
        return x

    def start_as_pca(
        self, X: np.ndarray, preprocessing: Preprocessing | None, generator: np.random.Generator
    ) -> None:
        self.warp.adapt(X, preprocessing)
        if not (self.augment or self.mirror):
            return super().start_as_pca(X, preprocessing, generator)
        moves = (self.warp, self.augment / 2, self.mirror)
        return self._start_from(augmented_spectrum(X, len(self.axes), *moves, generator))


class Retoucher(nn.Module):
    """A small U-Net over the draft. The draft is a function of the code, so no more gets in."""

    def __init__(
        self, shape: Shape, grid: tuple[int, int], widths: Sequence[int], inputs: int = 0
    ) -> None:
        super().__init__()
        self.shape, wide = shape, 2 * WIDTH
        self.grid = (*grid, wide)
        self.from_code = smooth_stack(widths).append(
            nn.Linear(widths[-1], wide * grid[0] * grid[1])
        )
        self.down = nn.ModuleList(
            [Halving(inputs or shape[2], WIDTH), Halving(WIDTH, wide), Halving(wide, wide)]
        )
        # A learned bias for each position: convolutions alone do not know where they are.
        _, half, quarter = halvings(shape, 2)
        self.at_half = nn.Parameter(torch.zeros(1, *half, WIDTH).permute(0, 3, 1, 2))
        self.at_quarter = nn.Parameter(torch.zeros(1, *quarter, wide).permute(0, 3, 1, 2))
        self.middle = _conv(wide, wide)
        self.up = nn.ModuleList([_conv(wide, WIDTH), _conv(WIDTH, WIDTH)])
        self.pixels = zeroed(_conv(WIDTH, 4 * shape[2]))
        self.flow = zeroed(_conv(wide, 2))

    def forward(self, z: Tensor, draft: Tensor) -> tuple[Tensor, Tensor]:
        half = silu(_plus(self.down[0](draft), self.at_half))
        quarter = silu(_plus(self.down[1](half), self.at_quarter))
        eighth = silu(_plus(self.down[2](quarter), to_images(self.from_code(z), self.grid)))
        eighth = silu(self.middle(eighth))
        rising = silu(self.up[0](_plus(quarter, eighth)))
        rising = silu(self.up[1](_plus(half, rising)))
        pixels = functional.pixel_shuffle(self.pixels(rising), 2)
        return pixels[..., : self.shape[0], : self.shape[1]], self.flow(eighth)


def _conv(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1)


def _plus(fine: Tensor, other: Tensor) -> Tensor:
    """The sum, at the size and in the precision of ``fine``."""
    if other.shape[2:] != fine.shape[2:]:
        other = functional.interpolate(other, fine.shape[2:])
    return fine + other.to(fine.dtype)
