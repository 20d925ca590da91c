"""The AE and VAE examples of sections 4.4 and 5.6, computed with our losses and autograd.

Each is one training step on one sample: a forward pass, a backward pass and an update. The chain
rule is written out beside each gradient, and autograd gives the gradient's value.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from pca2vae.models.common.likelihoods import squared_error
from pca2vae.models.vae import kl_to_standard_normal, reparameterize
from pca2vae.paper.examples.steps import Step, Worksheet, named_inputs


def ae_steps(inputs: dict[str, Any], misprinted: Mapping[str, float]) -> list[Step]:
    """One training step of the autoencoder. ``NetworkWorksheet`` explains ``misprinted``."""
    sheet = NetworkWorksheet(inputs, misprinted)
    sheet.tanh_layer(layer="1", source="x")
    sheet.linear_layer("latent", layer="2", source="a1")
    loss = sheet.decode_and_score("loss")

    sheet.heading = "Backward, where L is the loss"
    sheet.decoder_backward(loss)
    sheet.linear_backward(loss, "latent", layer="2", source="a1")
    sheet.tanh_backward(loss, layer="1", source="x")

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
    sheet.record("variance", "exp({logvar})", logvar.exp())
    sigma = sheet.record("sigma", "exp({logvar} / 2)", torch.exp(logvar / 2))

    # The paper differentiates by sigma, so all that follows must be computed from sigma.
    logvar_from_sigma = 2 * sigma.log()
    latent = reparameterize(mu, logvar_from_sigma, torch.tensor(inputs["epsilon"]))
    sheet.record("latent", "{mu} + {sigma} * {epsilon}", latent)
    reconstruction = sheet.decode_and_score("loss_recon")
    kl = kl_to_standard_normal(mu, logvar_from_sigma)
    sheet.record("loss_kl", "KL = 1/2 * ({mu}^2 + {variance} - {logvar} - 1)", kl)
    loss = reconstruction + inputs["beta"] * kl
    sheet.record("loss_total", "L = {loss_recon} + {beta} * {loss_kl}", loss)

    sheet.heading = "Backward"
    sheet.decoder_backward(loss)
    # mu and sigma each reach the loss by two paths: through the latent code, and through the KL.
    sheet.derivative("grad_kl_mu", "dKL/dmu", "{mu}", of=kl, by=mu)
    chain_rule = "dL/dlatent * dlatent/dmu + beta * dKL/dmu"
    sheet.gradient(loss, "mu", chain_rule + " = {grad_latent} * 1 + {beta} * {grad_kl_mu}")
    sheet.derivative("grad_kl_sigma", "dKL/dsigma", "{sigma} - 1 / {sigma}", of=kl, by=sigma)
    chain_rule = "dL/dlatent * dlatent/dsigma + beta * dKL/dsigma"
    template = chain_rule + " = {grad_latent} * {epsilon} + {beta} * {grad_kl_sigma}"
    sheet.gradient(loss, "sigma", template)
    sheet.derivative("dsigma_dlogvar", "dsigma/dlogvar", "{sigma} / 2", of=sigma, by=logvar)
    sheet.gradient(loss, "logvar", "{grad_sigma} * {dsigma_dlogvar}")
    for head in ("mu", "logvar"):
        sheet.linear_backward(loss, head, layer=f"2_{head}", source=f"a1_{head}")
        sheet.tanh_backward(loss, layer=f"1_{head}", source="x")

    sheet.heading = "Update"
    sheet.gradient_descent_step()
    return sheet.steps


def _field(name: str) -> str:
    """The place in a template at which this value is put in."""
    return "{" + name + "}"


class NetworkWorksheet(Worksheet):
    """A worksheet that also keeps each step's tensor, so that autograd can differentiate by it.

    An activation named in ``misprinted`` takes the wrong value given there. The later steps then
    continue from that value, as the paper's do.
    """

    def __init__(self, inputs: dict[str, Any], misprinted: Mapping[str, float]) -> None:
        super().__init__("Forward", named_inputs(inputs))
        self.misprinted = misprinted
        self.learning_rate = inputs["learning_rate"]
        self.x = torch.tensor(inputs["x"], dtype=torch.float64)
        self.weights = {
            name: torch.tensor(value, dtype=torch.float64, requires_grad=True)
            for name, value in inputs["weights"].items()
        }
        self.tensors = {"x": self.x, **self.weights}

    def record(self, name: str, template: str, value: Tensor, symbol: str | None = None) -> Tensor:
        """Add a step, keep its tensor under ``name``, and return the tensor."""
        self.add(name, template, value.detach().numpy(), symbol)
        self.tensors[name] = value
        return value

    def linear_layer(self, name: str, layer: str, source: str) -> Tensor:
        """Record W source + b, with the weights whose names end in ``layer``."""
        weight = f"W{layer}"
        bias = f"b{layer}"
        value = self.weights[weight] @ self.tensors[source] + self.weights[bias]
        template = (
            f"{_field(weight)} {self._product_over(source)} {_field(source)} + {_field(bias)}"
        )
        return self.record(name, template, value)

    def tanh_layer(self, layer: str, source: str) -> None:
        """Record z = W source + b, and the activation a = tanh(z)."""
        z_name = f"z{layer}"
        z = self.linear_layer(z_name, layer, source)
        name = f"a{layer}"
        if name in self.misprinted:
            activation = _TanhWithGivenOutput.apply(z, torch.full_like(z, self.misprinted[name]))
        else:
            activation = z.tanh()
        self.record(name, f"tanh({_field(z_name)})", activation)

    def decode_and_score(self, loss_name: str) -> Tensor:
        """Record the decoder, which both examples share, and return the reconstruction loss."""
        self.tanh_layer(layer="3", source="latent")
        x_hat = self.linear_layer("x_hat", layer="4", source="a3")
        self.tensors["z4"] = x_hat  # the output layer has no activation
        self.record("residual", "{x} - {x_hat}", self.x - x_hat)
        return self.record(loss_name, "1/2 * ||{residual}||^2", squared_error(x_hat, self.x) / 2)

    def derivative(self, name: str, symbol: str, template: str, of: Tensor, by: Tensor) -> None:
        """Record the derivative of one tensor with respect to another, which ``template`` gives."""
        (gradient,) = torch.autograd.grad(of, by, retain_graph=True)
        self.record(name, f"{symbol} = {template}", gradient, symbol)

    def gradient(self, loss: Tensor, name: str, template: str) -> None:
        """Record the gradient of the loss with respect to the named tensor, as grad_NAME."""
        self.derivative(f"grad_{name}", f"dL/d{name}", template, of=loss, by=self.tensors[name])

    def decoder_backward(self, loss: Tensor) -> None:
        """Record the gradients from the decoder's output back to the latent code."""
        self.gradient(loss, "z4", "dL/dx_hat = {x_hat} - {x}")
        self.linear_backward(loss, "z4", layer="4", source="a3")
        self.tanh_backward(loss, layer="3", source="latent")

    def linear_backward(self, loss: Tensor, output: str, layer: str, source: str) -> None:
        """Pass the gradient of output = W source + b back to W, to b and to the source."""
        weight = f"W{layer}"
        self._chain_rule(loss, output, weight, local_derivative=_field(source))
        self._chain_rule(loss, output, f"b{layer}", local_derivative="1")
        if source != "x":  # the input is not learned
            # The source feeds every unit of the output, so their contributions are summed.
            self._chain_rule(loss, output, source, _field(weight), self._product_over(output))

    def tanh_backward(self, loss: Tensor, layer: str, source: str) -> None:
        """Pass the gradient of a = tanh(z) back to z, and on through z = W source + b."""
        a = f"a{layer}"
        z = f"z{layer}"
        slope = f"tanh_prime_{z}"
        template = f"1 - {_field(a)}^2"
        self.derivative(slope, f"d{a}/d{z}", template, of=self.tensors[a], by=self.tensors[z])
        self.gradient(loss, z, f"{_field(f'grad_{a}')} * {_field(slope)}")
        self.linear_backward(loss, z, layer, source)

    def gradient_descent_step(self) -> None:
        """Record each weight's new value, from the last layer to the first."""
        for name, weight in reversed(self.weights.items()):
            gradient = f"grad_{name}"
            updated = weight - self.learning_rate * self.tensors[gradient]
            template = f"{_field(name)} - {_field('learning_rate')} * {_field(gradient)}"
            self.record(f"new_{name}", template, updated)

    def _chain_rule(
        self, loss: Tensor, output: str, name: str, local_derivative: str, product: str = "*"
    ) -> None:
        """Record dL/dname = dL/doutput * doutput/dname, whose last factor is given."""
        upstream = _field(f"grad_{output}")
        in_general = f"{upstream} {product} d{output}/d{name}"
        self.gradient(loss, name, f"{in_general} = {upstream} {product} {local_derivative}")

    def _product_over(self, name: str) -> str:
        """The sign of a product that sums over this tensor's entries: a dot, if it has several."""
        return "·" if self.tensors[name].numel() > 1 else "*"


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
