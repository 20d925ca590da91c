"""Sections 4.4 and 5.6, through the product's losses and autograd."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from pca2vae.models.neural.losses import squared_error
from pca2vae.models.vae import kl_to_standard_normal, reparameterize
from pca2vae.paper.examples.steps import Sheet, Step

Slips = Mapping[str, Any]  # wrong values to carry on from, as the paper did


class _Tanh(torch.autograd.Function):
    """tanh with a given output, and the derivative that follows from that output."""

    @staticmethod
    def forward(ctx: Any, z: Tensor, a: Tensor) -> Tensor:
        ctx.save_for_backward(a)
        return a.clone()

    @staticmethod
    def backward(ctx: Any, delta: Tensor) -> tuple[Tensor, None]:
        return delta * (1 - ctx.saved_tensors[0] ** 2), None


class Tape(Sheet):
    """A sheet that also keeps the tensors, so that their gradients can be noted afterwards."""

    def __init__(self, inputs: dict[str, Any], slips: Slips) -> None:
        super().__init__()
        self.part, self.slips, self.rate = "Forward", slips, inputs["learning_rate"]
        self.x = torch.tensor(inputs["x"], dtype=torch.float64)
        self.weights = {
            name: torch.tensor(value, dtype=torch.float64, requires_grad=True)
            for name, value in inputs["weights"].items()
        }
        self.tensors = {"x": self.x, **self.weights}

    def keep(self, name: str, formula: str, value: Tensor) -> Tensor:
        self.note(name, formula, value.detach().numpy())
        self.tensors[name] = value
        return value

    def linear(self, name: str, layer: str, source: str) -> Tensor:
        value = self.weights[f"W{layer}"] @ self.tensors[source] + self.weights[f"b{layer}"]
        return self.keep(name, f"W{layer} {source} + b{layer}", value)

    def hidden(self, layer: str, source: str) -> None:
        z, name = self.linear(f"z{layer}", layer, source), f"a{layer}"
        slip = self.slips.get(name)
        a = z.tanh() if slip is None else _Tanh.apply(z, torch.full_like(z, slip))
        self.keep(name, f"tanh(z{layer})", a)

    def decode(self, loss_name: str) -> Tensor:
        self.hidden("3", "latent")
        x_hat = self.tensors["z4"] = self.linear("x_hat", "4", "a3")
        self.keep("residual", "x - x_hat", self.x - x_hat)
        return self.keep(loss_name, "1/2 ||x - x_hat||^2", squared_error(x_hat, self.x) / 2)

    def derivative(self, name: str, formula: str, of: Tensor, by: Tensor) -> Tensor:
        return self.keep(name, formula, torch.autograd.grad(of, by, retain_graph=True)[0])

    def gradients(self, loss: Tensor, names: str) -> None:
        self.part = "Backward"
        for name in names.split():
            self.derivative(f"grad_{name}", f"dL/d{name}", loss, self.tensors[name])

    def update(self) -> list[Step]:
        self.part = "Update"
        for name, weight in reversed(self.weights.items()):
            new = weight - self.rate * self.tensors[f"grad_{name}"]
            self.keep(f"new_{name}", f"{name} - {self.rate} dL/d{name}", new)
        return self.steps


def ae_steps(inputs: dict[str, Any], slips: Slips) -> list[Step]:
    tape = Tape(inputs, slips)
    tape.hidden("1", "x")
    tape.linear("latent", "2", "a1")
    loss = tape.decode("loss")
    tape.gradients(loss, "z4 W4 b4 a3")
    tape.derivative("tanh_prime_z3", "1 - a3^2", tape.tensors["a3"], tape.tensors["z3"])
    tape.gradients(loss, "z3 W3 b3 latent W2 b2 a1 z1 W1 b1")
    return tape.update()


def vae_steps(inputs: dict[str, Any], slips: Slips) -> list[Step]:
    tape = Tape(inputs, slips)
    tape.hidden("1_mu", "x")
    tape.hidden("1_logvar", "x")
    mu = tape.linear("mu", "2_mu", "a1_mu")
    logvar = tape.linear("logvar", "2_logvar", "a1_logvar")
    tape.keep("variance", "exp(logvar)", logvar.exp())
    sigma = tape.keep("sigma", "exp(logvar / 2)", torch.exp(logvar / 2))
    # The paper differentiates by sigma, so the losses get their log-variance by way of it.
    posterior, epsilon = (mu, 2 * sigma.log()), torch.tensor(inputs["epsilon"])
    tape.keep("latent", f"mu + {inputs['epsilon']} sigma", reparameterize(*posterior, epsilon))
    error = tape.decode("loss_recon")
    kl = kl_to_standard_normal(*posterior)
    tape.keep("loss_kl", "1/2 (mu^2 + sigma^2 - logvar - 1)", kl)
    loss = tape.keep("loss_total", "L = loss_recon + beta loss_kl", error + inputs["beta"] * kl)

    tape.gradients(loss, "z4 W4 b4 z3 latent W3 b3")
    for name in ("mu", "sigma"):
        tape.derivative(f"grad_kl_{name}", f"dKL/d{name}", kl, tape.tensors[name])
        tape.gradients(loss, name)
    tape.derivative("dsigma_dlogvar", "sigma / 2", sigma, logvar)
    tape.gradients(loss, "logvar")
    for path in ("mu", "logvar"):
        tape.gradients(loss, " ".join(f"{n}_{path}" for n in ("W2", "b2", "a1", "z1", "W1", "b1")))
    return tape.update()
