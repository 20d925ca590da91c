"""The diffusion autoencoder (section 4.6.2): a decoder that denoises step by step, given a code.

    x_t = alpha_t x_0 + sigma_t epsilon    x_0 with noise added, at a time t from 0 to 1
    v   = alpha_t epsilon - sigma_t x_0    the velocity, which the denoiser learns to predict

Since alpha^2 + sigma^2 = 1, x_t and v together give both x_0 and epsilon.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from pca2vae.errors import check_amount, check_count
from pca2vae.models.common.base import Seed, as_generator
from pca2vae.models.common.layers import Network
from pca2vae.models.common.likelihoods import squared_error
from pca2vae.models.common.neural import NeuralModel
from pca2vae.models.common.residual import DenseResidualNetwork, ResidualNetwork, correction
from pca2vae.models.images.residual import CorrectionUNet, ImageResidualNetwork
from pca2vae.models.images.shape import check_image_shape, to_images, to_rows
from pca2vae.training.run import Terms

# The denoiser is given the time as a sine and a cosine at each of this many frequencies.
TIME_FREQUENCIES = 4
# The residual's scale is a running average, to which each batch contributes this share.
SCALE_MOMENTUM = 0.1
# Avoids a division by zero where the draft is already exact.
MIN_RESIDUAL_SCALE = 1e-6


def cosine_schedule(t: Tensor) -> tuple[Tensor, Tensor]:
    """alpha_t and sigma_t, such that x_t is clean at t = 0 and pure noise at t = 1."""
    angle = math.pi / 2 * t
    return torch.cos(angle), torch.sin(angle)


def ddim_sample(velocity: Callable[[Tensor, Tensor], Tensor], noise: Tensor, steps: int) -> Tensor:
    """Denoise from t = 1 to t = 0, with no further randomness (DDIM; Song et al., 2021).

    ``velocity(x_t, t)`` predicts v from (batch, features) and (batch, 1).
    """
    x_t = noise
    for t, next_t in pairwise(torch.linspace(1, 0, steps + 1, dtype=noise.dtype)):
        alpha, sigma = cosine_schedule(t)
        v = velocity(x_t, t.expand(len(x_t), 1))
        x_0 = alpha * x_t - sigma * v
        epsilon = sigma * x_t + alpha * v
        next_alpha, next_sigma = cosine_schedule(next_t)
        x_t = next_alpha * x_0 + next_sigma * epsilon
    return x_t


class DiffusionNetwork(Network):
    """An ordinary autoencoder, and a diffusion model of what its reconstruction leaves out.

    The autoencoder makes the code z and from it a draft, which is the blurred mean of all rows
    with that code. The diffusion model's x_0 is the residual x - draft, scaled to unit size.
    """

    plain: ResidualNetwork  # the ordinary autoencoder
    denoiser: nn.Module
    usual: Tensor  # (), the root mean square of the residual
    start: Tensor  # (features,), fixed noise to denoise from, so that decoding is repeatable

    def __init__(
        self, autoencoder: ResidualNetwork, hidden: Sequence[int], denoising_steps: int
    ) -> None:
        super().__init__()
        self.plain = autoencoder
        self.denoising_steps = denoising_steps
        k, features = autoencoder.axes.shape
        condition_width = k + 2 * TIME_FREQUENCIES
        if isinstance(autoencoder, ImageResidualNetwork):
            shape = autoencoder.shape
            grid = autoencoder.decoder.grid[:2]
            input_planes = 2 * shape[2] + 1  # the channels of x_t and of the draft, and the time
            self.denoiser = CorrectionUNet(shape, grid, [condition_width, *hidden], input_planes)
        else:
            self.denoiser = correction([condition_width + features, *hidden, features])
        self.register_buffer("usual", torch.tensor(1.0))
        self.register_buffer("start", torch.randn(features))

    def encode(self, x: Tensor) -> Tensor:
        """The ordinary autoencoder's code: (batch, features) -> (batch, k)."""
        return self.plain.encode(x)

    def decode(self, z: Tensor, noise: Tensor | None = None) -> Tensor:
        """The draft plus a residual, which is denoised from ``noise`` or from the fixed noise."""
        draft = self.plain.decode(z)
        if noise is None:
            noise = self.start.expand_as(draft)
        velocity = partial(self.velocity, z=z, draft=draft)
        return draft + self.usual * ddim_sample(velocity, noise, self.denoising_steps)

    def velocity(self, x_t: Tensor, t: Tensor, z: Tensor, draft: Tensor) -> Tensor:
        """The denoiser's prediction of v, given the time and the code: (batch, features)."""
        angles = math.pi * t * 2 ** torch.arange(TIME_FREQUENCIES, device=t.device) / 2
        condition = torch.cat([z, angles.sin(), angles.cos()], dim=1)
        if not isinstance(self.plain, ImageResidualNetwork):
            return self.denoiser(torch.cat([condition, x_t], dim=1))
        noisy_images = to_images(x_t, self.plain.shape)
        draft_images = to_images(draft, self.plain.shape)
        centred_time = 4 * t - 2  # from -2 to 2, like a standardized pixel
        time_plane = centred_time[..., None, None].expand_as(noisy_images[:, :1])
        planes = torch.cat([noisy_images, draft_images, time_plane], dim=1)
        images, _flow = self.denoiser(condition, planes)
        return to_rows(images)

    def velocity_error(
        self, x: Tensor, z: Tensor, draft: Tensor, t: Tensor, epsilon: Tensor
    ) -> Tensor:
        """The mean squared error of the predicted v, for each row: (batch,)."""
        # This error trains the denoiser alone, and not the autoencoder.
        z = z.detach()
        draft = draft.detach().to(x.dtype)
        residual = x - draft
        if self.training:
            batch_scale = residual.square().nanmean().sqrt().clamp(min=MIN_RESIDUAL_SCALE)
            self.usual.lerp_(batch_scale, SCALE_MOMENTUM)
        x_0 = residual / self.usual
        alpha, sigma = cosine_schedule(t)
        x_t = alpha * x_0.nan_to_num() + sigma * epsilon
        v = alpha * epsilon - sigma * x_0  # NaN for a missing value, which the error skips
        return squared_error(self.velocity(x_t, t, z, draft), v) / x.shape[1]


class DiffusionAutoencoder(NeuralModel):
    """An autoencoder whose decoder gives one likely row for a code, by diffusion.

    Other decoders give the mean of all rows with that code. So this one's output is sharper, and
    its squared error is higher. With ``image_shape`` it is convolutional, and ``augment`` and
    ``mirror`` move the training images as they do for ``BestAutoencoder``.

    denoising_steps: how many steps the decoder takes from noise to a row.
    """

    hidden: Sequence[int] = (256,)
    epochs: int | None = None
    batch_size: int | str | None = 32
    learning_rate: float = 0.003
    weight_decay: float = 0.05
    steps: int = 2500
    annealed: bool = True
    denoising_steps: int = 40
    image_shape: Sequence[int] | None = None
    augment: float = 0.75
    mirror: bool = False

    def build(self, features: int) -> DiffusionNetwork:
        """The denoiser, and the ordinary autoencoder that makes the code and the draft."""
        k = self.n_components
        autoencoder: ResidualNetwork
        if self.image_shape is None:
            autoencoder = DenseResidualNetwork(features, k, self.hidden)
        else:
            shape = check_image_shape(self.image_shape, features)
            autoencoder = ImageResidualNetwork(shape, k, self.hidden, self.augment, self.mirror)
            # Any other interpolation would blur the detail that the denoiser has to learn.
            autoencoder.warp.interpolation = "nearest"
        return DiffusionNetwork(autoencoder, self.hidden, self.denoising_steps)

    def initialize(
        self,
        network: DiffusionNetwork,
        X: np.ndarray,
        rows: np.ndarray,
        generator: np.random.Generator,
    ) -> None:
        """Start the ordinary autoencoder as the PCA of the training rows."""
        network.plain.start_as_pca(X[rows], self.preprocessing_, generator)

    def draw(
        self, network: DiffusionNetwork, x: Tensor, generator: torch.Generator
    ) -> tuple[Tensor, ...]:
        """t ~ U(0, 1) and epsilon ~ N(0, I) for each row, then the draws that augment images."""
        t = torch.rand(len(x), 1, generator=generator, dtype=x.dtype)
        epsilon = torch.randn(x.shape, generator=generator, dtype=x.dtype)
        return t, epsilon, *network.plain.draw_augmentation(x, generator)

    def loss(
        self,
        network: DiffusionNetwork,
        x: Tensor,
        t: Tensor,
        epsilon: Tensor,
        *augmentation: Tensor,
    ) -> Terms:
        """The autoencoder's reconstruction loss plus the denoiser's error."""
        # L = mean (x - draft)^2 + E_t,epsilon mean (v - velocity(x_t, t, z))^2
        x = network.plain.augmented(x, *augmentation)
        z = network.encode(x)
        output = network.plain.output(z)
        error = network.likelihood.loss(output, x)
        draft = network.likelihood.mean(output)
        denoising = network.velocity_error(x, z, draft, t, epsilon).mean()
        return {"loss": error + denoising, "reconstruction": error, "denoising": denoising}

    def validation_errors(
        self,
        network: DiffusionNetwork,
        x: Tensor,
        t: Tensor,
        epsilon: Tensor,
        *augmentation: Tensor,
    ) -> Tensor:
        """Each row's two errors without augmentation, both in the units of ``x``."""
        z = network.encode(x)
        draft = network.plain.decode(z)
        error = squared_error(draft, x) / x.shape[1]
        return error + network.usual**2 * network.velocity_error(x, z, draft, t, epsilon)

    def sample(
        self, n: int = 1, random_state: Seed = None, *, prior: str = "mixture"
    ) -> np.ndarray:
        """Draw ``n`` codes from ``prior``, and decode each of them from fresh noise."""
        generator = as_generator(random_state)
        codes = self._sample_codes(n, generator, prior)
        noise = generator.standard_normal((n, self.n_features_in_), np.float32)
        k = self.n_components_
        # ``_apply`` cuts one array into batches, so each code and its noise go in as one row.
        return self._apply(
            lambda network, rows: network.decode(rows[:, :k], noise=rows[:, k:]),
            np.hstack([codes, noise]),
        )

    def check(self, rows: int, features: int) -> None:
        """Also check the decoder's and the images' settings, and that PCA has K components."""
        self._check_k(min(rows, features), f"n_samples={rows} and n_features={features}")
        check_count("denoising_steps", self.denoising_steps)
        check_amount("augment", self.augment)
        if self.image_shape is not None:
            check_image_shape(self.image_shape, features)
        super().check(rows, features)
