"""Numbers for what the paper derives in symbols alone: sections 3.3, 5.2 and 7.3."""

from itertools import pairwise
from typing import Any

import numpy as np

from pca2vae.models.pca import PCA
from pca2vae.paper.elbo import LinearVAE, log_normal
from pca2vae.paper.equations import parameter_count, projected_variance, reconstruction_error
from pca2vae.paper.examples.steps import Step, Worksheet, put_in


def variance_steps(inputs: dict[str, Any]) -> list[Step]:
    """Along any direction, the variance kept and the error add up to the same total."""
    X = np.array(inputs["X"], dtype=float).T  # (samples, features)
    samples = len(X)
    centered = X - X.mean(axis=0)
    covariance = np.cov(X.T, ddof=0)
    pca = PCA(2).fit(X)
    directions = {
        "the first feature": np.array([1.0, 0.0]),
        "the diagonal": np.array([1.0, 1.0]) / np.sqrt(2),
        "the first principal axis, which keeps most and loses least": pca.components_[0],
    }

    sheet = Worksheet("The total variance, where Sigma = D D^T / N", inputs={})
    working = put_in("{} + {}", *np.diag(covariance))
    sheet.add_worked("total", "trace(Sigma)", working, projected_variance(X, np.eye(2)))
    for description, v in directions.items():
        sheet.heading = put_in("Along v = {}, ", v) + description
        working = put_in("{} · {}", v, covariance @ v)
        sheet.add_worked("variance", "v · (Sigma v)", working, projected_variance(X, v[None]))
        template = "the mean of ||d - v (v · d)||^2 = {total} - {variance}"
        sheet.add("error", template, reconstruction_error(X, v[None]))

    sheet.heading = "The eigenvalues from the singular values s of D, section 3.5"
    for index, singular_value in enumerate(np.linalg.svd(centered, compute_uv=False)):
        number = index + 1
        working = put_in("{}^2 / ({} - 1)", singular_value, samples)
        formula = f"s{number}^2 / (N - 1)"
        sheet.add_worked(f"lambda{number}", formula, working, pca.explained_variance_[index])
    return sheet.steps


def elbo_steps(inputs: dict[str, Any]) -> list[Step]:
    """The ELBO and its gap add up to log p(x). Then come two ways to estimate its gradient."""
    vae = LinearVAE(**inputs)
    sheet = Worksheet("The ELBO, equation 22", inputs)
    template = "E_q[log p(x|z)] = -1/2 * (log(2 * pi) + ({x} - {w} * {mu})^2 + ({w} * {sigma})^2)"
    sheet.add("reconstruction", template, vae.reconstruction_term())
    template = "KL(q(z|x) || p(z)) = 1/2 * ({mu}^2 + {sigma}^2 - log({sigma}^2) - 1)"
    sheet.add("kl", template, vae.kl_to(mean=0, variance=1))
    sheet.add("elbo", "{reconstruction} - {kl}", vae.elbo())

    sheet.heading = "The true posterior p(z|x) = N(m, v), which only a linear decoder lets us know"
    mean, variance = vae.true_posterior()
    sheet.add("v", "1 / ({w}^2 + 1)", variance)
    sheet.add("m", "{w} * {x} * {v}", mean)
    template = "1/2 * (({mu} - {m})^2 / {v} + {sigma}^2 / {v} - log({sigma}^2 / {v}) - 1)"
    sheet.add("gap", "KL(q(z|x) || p(z|x)) = " + template, vae.kl_to(mean, variance))

    sheet.heading = "log p(x), in two ways"
    template = "-1/2 * (log(2 * pi * ({w}^2 + 1)) + {x}^2 / ({w}^2 + 1))"
    sheet.add("directly", template, vae.log_evidence())
    sheet.add("from_the_elbo", "{elbo} + {gap}", vae.elbo() + vae.kl_to(mean, variance))

    _add_gradient_estimates(sheet, vae)
    return sheet.steps


def _add_gradient_estimates(sheet: Worksheet, vae: LinearVAE) -> None:
    sheet.heading = "The gradient of the reconstruction term with respect to mu"
    sheet.add("exact", "{w} * ({x} - {w} * {mu})", vae.reparameterized_gradient(epsilon=0))
    for epsilon in (-1, 1):
        sheet.heading = f"Two estimates of it, from the draw epsilon = {epsilon}"
        z = vae.mu + vae.sigma * epsilon
        sheet.add("z", "{mu} + {sigma} * " + put_in("{}", epsilon), z)
        template = "{w} * ({x} - {w} * {z})"
        sheet.add("reparameterized", template, vae.reparameterized_gradient(epsilon))
        template = "log p(x|z) = -1/2 * (log(2 * pi) + ({x} - {w} * {z})^2)"
        sheet.add("log_likelihood", template, log_normal(vae.x, vae.w * z, variance=1))
        template = "{log_likelihood} * ({z} - {mu}) / {sigma}^2"
        sheet.add("score_function", template, vae.score_function_gradient(epsilon))


def parameter_steps(inputs: dict[str, Any]) -> list[Step]:
    """The number of weights and biases of each network, whose widths are the inputs."""
    sheet = Worksheet("Weights and biases, without those of batch normalization", inputs={})
    for name, widths in inputs.items():
        terms = [f"({before} + 1) * {after}" for before, after in pairwise(widths)]
        formula = "the sum over the layers of (inputs + 1) * outputs"
        sheet.add_worked(name, formula, " + ".join(terms), parameter_count(widths))
    return sheet.steps
