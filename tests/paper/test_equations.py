"""What the two papers derive, checked on numbers."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import norm, ortho_group

from pca2vae import PCA, VAE, Autoencoder
from pca2vae.models.vae import reparameterize
from pca2vae.paper.elbo import LinearVAE
from pca2vae.paper.equations import parameter_count, projected_variance, reconstruction_error
from pca2vae.paper.examples.check import load_example
from pca2vae.paper.figure5 import plot_projections

TINY_VAE = LinearVAE(x=1.7, w=-1.3, mu=0.4, sigma=0.8)


def test_the_axes_are_orthonormal_and_the_codes_uncorrelated_and_ordered(X):
    pca = PCA(5).fit(X)
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(5), atol=1e-12)
    eigenvalues = np.linalg.eigvalsh(np.cov(X.T))[::-1]
    assert_allclose(np.cov(pca.transform(X).T), np.diag(eigenvalues[:5]), atol=1e-12)


def test_no_direction_has_more_variance_than_the_first_axis(X, rng):
    first_axis = PCA(1).fit(X).components_
    largest_eigenvalue = np.linalg.eigvalsh(np.cov(X.T, ddof=0)).max()
    assert projected_variance(X, first_axis) == pytest.approx(largest_eigenvalue)
    for v in ortho_group.rvs(12, random_state=rng):
        assert projected_variance(X, v[None]) == pytest.approx((X @ v).var())
        assert projected_variance(X, v[None]) < largest_eigenvalue


def test_the_error_is_the_total_variance_minus_the_variance_kept(X, rng):
    axes = ortho_group.rvs(12, random_state=rng)[:3]
    total = X.var(axis=0).sum()
    assert reconstruction_error(X, axes) == pytest.approx(total - projected_variance(X, axes))
    assert reconstruction_error(X, PCA(3).fit(X).components_) < reconstruction_error(X, axes)


def test_svd_keeps_a_small_eigenvalue_that_the_covariance_loses(rng):
    codes = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) * [1, 1e-10]
    rows = codes @ ortho_group.rvs(2, random_state=rng)
    smallest = 4e-20 / 3
    assert PCA(2, "svd").fit(rows).explained_variance_[1] / smallest == pytest.approx(1, rel=1e-3)
    assert abs(PCA(2, "covariance").fit(rows).explained_variance_[1] / smallest - 1) > 0.5


def test_pcas_squared_error_is_the_sum_of_the_discarded_eigenvalues(X):
    pca = PCA(3).fit(X)
    squared_error = np.square(X - pca.inverse_transform(pca.transform(X))).sum()
    eigenvalues = np.linalg.eigvalsh(np.cov(X.T))[::-1]
    assert squared_error / (len(X) - 1) == pytest.approx(eigenvalues[3:].sum())
    explained = eigenvalues[:3].sum() / eigenvalues.sum()
    assert pca.explained_variance_ratio_.sum() == pytest.approx(explained)


def test_figure_5_has_the_errors_of_the_worked_example():
    rows = np.array(load_example("pca-2d")["inputs"]["X"], dtype=float).T
    errors = [float(axes.get_title().split()[-1]) for axes in plot_projections(rows).axes]
    assert errors == pytest.approx([1.98, 31.77], abs=0.011)  # the paper's, which carry rounding


def test_the_autoencoders_loss_is_the_mean_squared_error(X):
    model = Autoencoder(2, hidden=(8,), epochs=1, precision="float32").fit(X)
    loss = model.loss(model.network_, torch.tensor(X, dtype=torch.float32))["loss"]
    errors = X - model.inverse_transform(model.transform(X))
    assert float(loss) == pytest.approx(np.mean(errors**2), rel=1e-4)


def test_a_reparameterized_draw_has_the_posteriors_mean_and_variance():
    epsilon = torch.randn(100_000, generator=torch.Generator().manual_seed(0))
    z = reparameterize(torch.tensor(3.0), torch.tensor(0.25).log(), epsilon)
    assert float(z.mean()) == pytest.approx(3, abs=0.01)
    assert float(z.var()) == pytest.approx(0.25, abs=0.01)


def integral(function):
    return quad(function, -12, 12)[0]


def test_the_elbo_and_the_kl_to_the_true_posterior_add_up_to_the_log_evidence():
    vae = TINY_VAE
    q = norm(vae.mu, vae.sigma)

    def log_joint(z):
        return norm.logpdf(vae.x, vae.w * z) + norm.logpdf(z)

    log_evidence = np.log(integral(lambda z: np.exp(log_joint(z))))
    elbo = integral(lambda z: q.pdf(z) * (log_joint(z) - q.logpdf(z)))
    assert vae.log_evidence() == pytest.approx(log_evidence)
    assert vae.elbo() == pytest.approx(elbo)
    assert elbo < log_evidence
    assert vae.kl_to(*vae.true_posterior()) == pytest.approx(log_evidence - elbo)


def test_the_vaes_loss_is_minus_the_elbo_up_to_a_constant():
    vae = TINY_VAE
    model = VAE(1, hidden=(), reduction="half_sum", epochs=1, precision="float32")
    network = model.fit([[0.0], [1.0]]).network_
    for layer, weight, bias in [
        (network.mean[0], 0, vae.mu),
        (network.log_var, 0, 2 * np.log(vae.sigma)),
        (network.decoder[0], vae.w, 0),
    ]:
        layer.weight.fill_(weight)
        layer.bias.fill_(bias)
    # The loss is quadratic in epsilon, so its mean over -1 and 1 is its expectation.
    loss = model.loss(network, torch.full((2, 1), vae.x), torch.tensor([[-1.0], [1.0]]))["loss"]
    assert float(loss) + np.log(2 * np.pi) / 2 == pytest.approx(-vae.elbo(), rel=1e-5)


def test_both_gradient_estimates_are_unbiased_and_the_reparameterized_one_varies_less():
    vae = TINY_VAE
    moved = LinearVAE(vae.x, vae.w, vae.mu + 1e-7, vae.sigma)
    gradient = (moved.reconstruction_term() - vae.reconstruction_term()) / 1e-7
    # With these weights, a sum is the exact expectation of a polynomial of epsilon ~ N(0, 1).
    epsilons, weights = np.polynomial.hermite_e.hermegauss(10)
    variances = []
    for estimator in (vae.reparameterized_gradient, vae.score_function_gradient):
        estimates = np.array([estimator(epsilon) for epsilon in epsilons])
        assert np.average(estimates, weights=weights) == pytest.approx(gradient, rel=1e-5)
        variances.append(np.average((estimates - gradient) ** 2, weights=weights))
    assert variances[0] < variances[1] / 10


def test_the_parameter_count_is_the_papers_and_torchs():
    assert parameter_count([2, 1, 1, 1, 2]) == 11
    ae = Autoencoder(3, hidden=(7, 5), batch_norm="none").build(20)
    vae = VAE(3, hidden=(7, 5), batch_norm="none").build(20)
    count = parameter_count([20, 7, 5, 3, 5, 7, 20])
    assert sum(weights.numel() for weights in ae.parameters()) == count
    second_head = parameter_count([5, 3])
    assert sum(weights.numel() for weights in vae.parameters()) == count + second_head
