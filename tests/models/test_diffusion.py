"""The diffusion autoencoder's schedule, sampler and decoder."""

import numpy as np
import torch
from numpy.testing import assert_allclose
from torch.testing import assert_close

from pca2vae import (
    DiffusionAutoencoder,
)
from pca2vae.models import diffusion


def test_the_schedule_runs_from_clean_to_noise_and_keeps_the_variance():
    alpha, sigma = diffusion.cosine_schedule(torch.linspace(0, 1, 11))
    assert_close(alpha.square() + sigma.square(), torch.ones(11))
    assert_close(alpha[[0, -1]], torch.tensor([1.0, 0.0]))
    assert (alpha.diff() < 0).all()


def test_the_sampler_carries_noise_to_a_gaussian_whose_denoiser_is_known():
    mean = 2.0
    std = 0.5
    noise = torch.linspace(-2, 2, 5).double()[:, None]

    def exact_velocity(x_t, t):
        alpha, sigma = diffusion.cosine_schedule(t)
        negative_score = (x_t - alpha * mean) / ((alpha * std) ** 2 + sigma**2)
        expected_epsilon = sigma * negative_score
        expected_x_0 = mean + alpha * std**2 * negative_score
        return alpha * expected_epsilon - sigma * expected_x_0

    def largest_error(steps):
        samples = diffusion.ddim_sample(exact_velocity, noise, steps)
        return (samples - (mean + std * noise)).abs().max()

    assert largest_error(steps=1000) < 0.002 < largest_error(steps=10)


def test_diffusion_decodes_repeatably_and_samples_what_the_code_leaves_out(rng):
    coin = rng.choice([-1.0, 1.0], 400)
    rows = np.column_stack([5 * rng.standard_normal(400), coin])
    model = DiffusionAutoencoder(1, hidden=(64, 64), epochs=150, batch_size=100).fit(rows)
    codes = model.transform(rows)
    assert_allclose(
        model.inverse_transform(codes[:3]), model.inverse_transform(codes)[:3], atol=1e-9
    )
    sampled_coin = model.sample(300, 0)[:, 1]
    assert np.median(np.abs(np.abs(sampled_coin) - 1)) < 0.2  # -1 or 1, and not their mean
    assert 0.3 < (sampled_coin > 0).mean() < 0.7
