"""The AE and VAE examples of sections 4.4 and 5.6, computed with our losses and autograd.

Each is one training step on one sample: a forward pass, a backward pass and an update.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from pca2vae.models.neural.losses import squared_error
from pca2vae.models.vae import kl_to_standard_normal, reparameterize
from pca2vae.paper.examples.steps import Step, Worksheet


def ae_steps(inputs: dict[str, Any], misprinted: Mapping[str, float]) -> list[Step]:
    """One training step of the autoencoder. ``NetworkWorksheet`` explains ``misprinted``."""
    sheet = NetworkWorksheet(inputs, misprinted)
    sheet.tanh_layer(layer="1", source="x")
    sheet.linear_layer("latent", layer="2", source="a1")
    loss = sheet.decode_and_score("loss")

    sheet.heading = "Backward"
    sheet.gradients(loss, ["z4", "W4", "b4", "a3"])
    sheet.derivative("tanh_prime_z3", "1 - a3^2", of=sheet.tensors["a3"], by=sheet.tensors["z3"])
    sheet.gradients(loss, ["z3", "W3", "b3", "latent", "W2", "b2", "a1", "z1", "W1", "b1"])

    sheet.heading = "Update"
    sheet.gradient_descent_step()
    return sheet.steps


def vae_steps(inputs: dict[str, Any], misprinted: Mapping[str, float]) -> list[Step]:
    """One training step of the VAE. ``NetworkWorksheet`` explains ``misprinted``."""
    sheet = NetworkWorksheet(inputs, misprinted)
    sheet.tanh_layer(layer="1_mu", source="x")
    sheet.tanh_layer(layer="1_logvar", source="x")
    mu = sheet.linear_layer("mu", layer="2_mu", source="a1_mu")
    logvar = sheet.linear_layer("logvar", layer="2_logvar", source="a1_logvar")
    sheet.record("variance", "exp(logvar)", logvar.exp())
    sigma = sheet.record("sigma", "exp(logvar / 2)", torch.exp(logvar / 2))

    # The paper differentiates by sigma, so all that follows must be computed from sigma.
    logvar_from_sigma = 2 * sigma.log()
    latent = reparameterize(mu, logvar_from_sigma, torch.tensor(inputs["epsilon"]))
    sheet.record("latent", f"mu + {inputs['epsilon']} sigma", latent)
    reconstruction = sheet.decode_and_score("loss_recon")
    kl = kl_to_standard_normal(mu, logvar_from_sigma)
    sheet.record("loss_kl", "1/2 (mu^2 + sigma^2 - logvar - 1)", kl)
    loss = reconstruction + inputs["beta"] * kl
    sheet.record("loss_total", "L = loss_recon + beta loss_kl", loss)

    sheet.heading = "Backward"
    sheet.gradients(loss, ["z4", "W4", "b4", "z3", "latent", "W3", "b3"])
    sheet.derivative("grad_kl_mu", "dKL/dmu", of=kl, by=mu)
    sheet.gradients(loss, ["mu"])
    sheet.derivative("grad_kl_sigma", "dKL/dsigma", of=kl, by=sigma)
    sheet.gradients(loss, ["sigma"])
    sheet.derivative("dsigma_dlogvar", "sigma / 2", of=sigma, by=logvar)
    sheet.gradients(loss, ["logvar"])
    for head in ("mu", "logvar"):
        sheet.gradients(loss, [f"{name}_{head}" for name in ("W2", "b2", "a1", "z1", "W1", "b1")])

    sheet.heading = "Update"
    sheet.gradient_descent_step()
    return sheet.steps


class NetworkWorksheet(Worksheet):
    """A worksheet that also keeps each step's tensor, so that autograd can differentiate by it.

    An activation named in ``misprinted`` takes the wrong value given there. The later steps then
    continue from that value, as the paper's do.
    """

    def __init__(self, inputs: dict[str, Any], misprinted: Mapping[str, float]) -> None:
        super().__init__("Forward")
        self.misprinted = misprinted
        self.learning_rate = inputs["learning_rate"]
        self.x = torch.tensor(inputs["x"], dtype=torch.float64)
        self.weights = {
            name: torch.tensor(value, dtype=torch.float64, requires_grad=True)
            for name, value in inputs["weights"].items()
        }
        self.tensors = {"x": self.x, **self.weights}

    def record(self, name: str, formula: str, value: Tensor) -> Tensor:
        """Add a step, keep its tensor under ``name``, and return the tensor."""
        self.add(name, formula, value.detach().numpy())
        self.tensors[name] = value
        return value

    def linear_layer(self, name: str, layer: str, source: str) -> Tensor:
        """Record W source + b, with the weights whose names end in ``layer``."""
        value = self.weights[f"W{layer}"] @ self.tensors[source] + self.weights[f"b{layer}"]
        return self.record(name, f"W{layer} {source} + b{layer}", value)

    def tanh_layer(self, layer: str, source: str) -> None:
        """Record z = W source + b, and the activation a = tanh(z)."""
        z = self.linear_layer(f"z{layer}", layer, source)
        name = f"a{layer}"
        if name in self.misprinted:
            activation = _TanhWithGivenOutput.apply(z, torch.full_like(z, self.misprinted[name]))
        else:
            activation = z.tanh()
        self.record(name, f"tanh(z{layer})", activation)

    def decode_and_score(self, loss_name: str) -> Tensor:
        """Record the decoder, which both examples share, and return the reconstruction loss."""
        self.tanh_layer(layer="3", source="latent")
        x_hat = self.linear_layer("x_hat", layer="4", source="a3")
        self.tensors["z4"] = x_hat  # the output layer has no activation
        self.record("residual", "x - x_hat", self.x - x_hat)
        return self.record(loss_name, "1/2 ||x - x_hat||^2", squared_error(x_hat, self.x) / 2)

    def derivative(self, name: str, formula: str, of: Tensor, by: Tensor) -> None:
        """Record the derivative of one tensor with respect to another."""
        (gradient,) = torch.autograd.grad(of, by, retain_graph=True)
        self.record(name, formula, gradient)

    def gradients(self, loss: Tensor, names: list[str]) -> None:
        """Record the gradient of the loss with respect to each named tensor, as grad_NAME."""
        for name in names:
            self.derivative(f"grad_{name}", f"dL/d{name}", of=loss, by=self.tensors[name])

    def gradient_descent_step(self) -> None:
        """Record each weight's new value, from the last layer to the first."""
        for name, weight in reversed(self.weights.items()):
            updated = weight - self.learning_rate * self.tensors[f"grad_{name}"]
            self.record(f"new_{name}", f"{name} - {self.learning_rate} dL/d{name}", updated)


class _TanhWithGivenOutput(torch.autograd.Function):
    """Stands in for tanh: returns a given output, and has the derivative that follows from it."""

    @staticmethod
    def forward(ctx: Any, z: Tensor, output: Tensor) -> Tensor:
        ctx.save_for_backward(output)
        return output.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (output,) = ctx.saved_tensors
        # tanh'(z) = 1 - tanh(z)^2
        return gradient * (1 - output**2), None
