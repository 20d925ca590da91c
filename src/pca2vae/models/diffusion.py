"""The diffusion autoencoder (section 4.6.2): a decoder that denoises step by step, given a code."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from pca2vae.errors import check_amount, check_count
from pca2vae.models.common.base import Seed, as_generator
from pca2vae.models.images.residual import ImageResidualNetwork, Retoucher
from pca2vae.models.images.shape import checked_shape, to_images, to_rows
from pca2vae.models.neural.estimator import AnnealedModel
from pca2vae.models.neural.losses import squared_error
from pca2vae.models.neural.network import Network, normal
from pca2vae.models.neural.residual import DenseResidualNetwork, ResidualNetwork, correction
from pca2vae.training.network import Terms

FREQUENCIES = 4  # of the sines that tell the denoiser the time


def schedule(t: Tensor) -> tuple[Tensor, Tensor]:
    """x_t = signal x_0 + noise epsilon: clean at t = 0, and pure noise at t = 1."""
    return torch.cos(math.pi / 2 * t), torch.sin(math.pi / 2 * t)


def denoised(velocity: Callable[[Tensor, Tensor], Tensor], x: Tensor, steps: int) -> Tensor:
    """From the noise ``x`` to t = 0, with no further randomness (DDIM; Song et al., 2021)."""
    for now, then in pairwise(torch.linspace(1, 0, steps + 1).to(x)):
        (signal, noise), v = schedule(now), velocity(x, now.expand(len(x), 1))
        clean, epsilon = signal * x - noise * v, noise * x + signal * v
        signal, noise = schedule(then)
        x = signal * clean + noise * epsilon
    return x


class DiffusionNetwork(Network):
    """``plain`` makes the code, and from it a draft, which is a blurred mean. The diffusion is of
    what the draft lacks, in units of its usual size."""

    usual: Tensor
    start: Tensor

    def __init__(self, plain: ResidualNetwork, hidden: Sequence[int], steps: int) -> None:
        super().__init__(plain.likelihood)
        k, features = plain.axes.shape
        self.plain, self.steps, told = plain, steps, k + 2 * FREQUENCIES
        self.denoiser: nn.Module
        if isinstance(plain, ImageResidualNetwork):
            inputs = 2 * plain.shape[2] + 1
            self.denoiser = Retoucher(plain.shape, plain.decoder.grid[:2], [told, *hidden], inputs)
        else:
            self.denoiser = correction([told + features, *hidden, features])
        self.register_buffer("usual", torch.tensor(1.0))
        self.register_buffer("start", torch.randn(features))  # so that decoding is repeatable

    def velocity(self, x: Tensor, t: Tensor, z: Tensor, draft: Tensor) -> Tensor:
        """An estimate of v = signal epsilon - noise x_0, which gives both."""
        angles = math.pi * t * 2 ** torch.arange(FREQUENCIES, device=t.device) / 2
        told = torch.cat([z, angles.sin(), angles.cos()], dim=1)
        if not isinstance(self.plain, ImageResidualNetwork):
            return self.denoiser(torch.cat([told, x], dim=1))
        planes = [to_images(rows, self.plain.shape) for rows in (x, draft)]
        planes.append((4 * t - 2)[..., None, None].expand_as(planes[0][:, :1]))
        return to_rows(self.denoiser(told, torch.cat(planes, dim=1))[0])

    def encode(self, x: Tensor) -> Tensor:
        return self.plain.encode(x)

    def decode(self, z: Tensor, start: Tensor | None = None) -> Tensor:
        draft = self.plain.decode(z)
        start = self.start.expand_as(draft) if start is None else start
        return draft + self.usual * denoised(
            lambda x, t: self.velocity(x, t, z, draft), start, self.steps
        )

    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        t = torch.rand(rows, 1, generator=generator, device=generator.device)
        return t, normal(generator, rows, len(self.start)), *self.plain.draw(rows, generator)

    def loss(self, x: Tensor, *drawn: Tensor) -> Terms:
        # L = mean (x - draft)^2 + E_t,epsilon (v - velocity(x_t, t, z))^2
        x = self.plain.augmented(x, *drawn[2:])
        z = self.encode(x)
        output = self.plain.output(z)
        reconstruction = self.likelihood.loss(output, x)
        denoising = self._denoising(x, z, self.likelihood.mean(output), *drawn[:2]).mean()
        return Terms(reconstruction + denoising, reconstruction=reconstruction, denoising=denoising)

    def score(self, x: Tensor, *drawn: Tensor) -> Tensor:
        z = self.encode(x)
        draft = self.plain.decode(z)
        return squared_error(draft, x) / x.shape[1] + self.usual**2 * self._denoising(
            x, z, draft, *drawn[:2]
        )

    def _denoising(self, x: Tensor, z: Tensor, draft: Tensor, t: Tensor, epsilon: Tensor) -> Tensor:
        z, draft = z.detach(), draft.detach().to(x.dtype)
        lacking = x - draft
        if self.training:
            self.usual.lerp_(lacking.square().nanmean().sqrt().clamp(min=1e-6), 0.1)
        (signal, noise), clean = schedule(t), lacking / self.usual
        guess = self.velocity(signal * clean.nan_to_num() + noise * epsilon, t, z, draft)
        return squared_error(guess, signal * epsilon - noise * clean) / x.shape[1]


@dataclass(repr=False, eq=False)
class DiffusionAutoencoder(AnnealedModel):
    """Gives back a likely row with the code, where other decoders give the mean of all such rows.
    So its output is sharper, and its squared error is higher.

    With ``image_shape`` it is convolutional, and trains on images moved as for ``best``.

    denoising_steps: of the decoder.
    """

    hidden: Sequence[int] = (256,)
    batch_size: int | str | None = 32
    _: KW_ONLY
    steps: int = 2500
    denoising_steps: int = 40
    image_shape: Sequence[int] | None = None
    augment: float = 0.75
    mirror: bool = False

    def sample(
        self, n: int = 1, random_state: Seed = None, *, prior: str = "mixture"
    ) -> np.ndarray:
        """Each of ``n`` drawn codes is decoded from noise of its own."""
        generator = as_generator(random_state)
        codes, k = self._drawn_codes(n, generator, prior), self.n_components_
        both = np.hstack([codes, generator.standard_normal((n, self.n_features_in_), np.float32)])
        return self._apply(lambda network, rows: network.decode(rows[:, :k], rows[:, k:]), both)

    def check(self, rows: int, features: int) -> None:
        self._check_k(min(rows, features), f"n_samples={rows} and n_features={features}")
        check_count("denoising_steps", self.denoising_steps)
        check_amount("augment", self.augment)
        if self.image_shape is not None:
            checked_shape(self.image_shape, features)
        super().check(rows, features)

    def _network(self, features: int) -> Network:
        k, hidden = self.n_components, self.hidden
        if self.image_shape is None:
            plain: ResidualNetwork = DenseResidualNetwork(features, k, hidden, self._likelihood())
        else:
            shape = checked_shape(self.image_shape, features)
            plain = ImageResidualNetwork(shape, k, hidden, self.augment, self.mirror)
            plain.warp.interpolation = "nearest"  # any other blurs the detail that is to be learned
        return DiffusionNetwork(plain, hidden, self.denoising_steps)

    def _start(self, network: Network, X: np.ndarray, generator: np.random.Generator) -> None:
        cast(DiffusionNetwork, network).plain.start_as_pca(X, self.preprocessing_, generator)
