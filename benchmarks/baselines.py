"""The paper's networks as a competent user would train them: with a plain loop, and with pythae."""

import logging
from collections.abc import Callable
from itertools import pairwise
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss
from torch.utils.data import DataLoader, TensorDataset

from pca2vae.data import olivetti
from pca2vae.data.prepared import prepare

# The paper's settings.
IMAGE_SIZE = [50, 50]
HIDDEN = [512, 256, 128]
LEARNING_RATE = 1e-3
WEIGHT_DECAY = 1e-5

# A fitted model, as a function: (rows, features) -> their reconstructions.
Reconstruct = Callable[[np.ndarray], np.ndarray]


def load_faces(resize: str = "bilinear") -> np.ndarray:
    """The Olivetti faces, resized and standardized as in the paper: (400, 2500)."""
    return prepare(olivetti.load(IMAGE_SIZE, resize), "olivetti").in_float32.train.X


def hidden_layers(widths: list[int]) -> list[nn.Module]:
    """A linear layer, batch normalization and a ReLU between each width and the next."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU()]
    return layers


class PlainNetwork(nn.Module):
    """The paper's AE or VAE, written with PyTorch alone."""

    def __init__(self, features: int, k: int, variational: bool) -> None:
        super().__init__()
        self.body = nn.Sequential(*hidden_layers([features, *HIDDEN]))
        self.mean = nn.Linear(HIDDEN[-1], k)
        self.log_var = nn.Linear(HIDDEN[-1], k) if variational else None
        self.decoder = nn.Sequential(
            *hidden_layers([k, *reversed(HIDDEN)]), nn.Linear(HIDDEN[0], features)
        )

    def loss(self, x: Tensor) -> Tensor:
        """The AE's mean squared error, or the VAE's squared error plus KL divergence per row."""
        hidden = self.body(x)
        mean = self.mean(hidden)
        if self.log_var is None:
            return mse_loss(self.decoder(mean), x)
        log_var = self.log_var(hidden)
        z = mean + torch.exp(0.5 * log_var) * torch.randn_like(mean)
        kl = -0.5 * torch.sum(1 + log_var - mean**2 - log_var.exp())
        return (mse_loss(self.decoder(z), x, reduction="sum") + kl) / len(x)

    @torch.no_grad()
    def reconstruct(self, X: np.ndarray) -> np.ndarray:
        """Decode each row's mean code, on the CPU."""
        self.cpu().eval()
        codes = self.mean(self.body(torch.from_numpy(X)))
        return self.decoder(codes).numpy()


def fit_plain(
    X: np.ndarray,
    model: str,
    k: int,
    epochs: int,
    batch_size: int,
    seed: int = 0,
    device: str = "cpu",
) -> Reconstruct:
    """Fit the model "ae" or "vae" with a DataLoader and the default Adam, in float32."""
    torch.manual_seed(seed)
    network = PlainNetwork(X.shape[1], k, variational=model == "vae").to(device)
    optimizer = torch.optim.Adam(network.parameters(), lr=LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    loader = DataLoader(TensorDataset(torch.from_numpy(X)), batch_size=batch_size, shuffle=True)
    for _ in range(epochs):
        for (x,) in loader:
            optimizer.zero_grad()
            network.loss(x.to(device)).backward()
            optimizer.step()
    return network.reconstruct


def fit_pythae(X: np.ndarray, model: str, k: int, epochs: int, batch_size: int) -> Reconstruct:
    """Fit the same layers as ``fit_plain`` does, with pythae's loss and trainer."""
    from pythae import trainers
    from pythae.data.datasets import BaseDataset

    logging.disable(logging.WARNING)
    torch.manual_seed(0)
    network = PlainNetwork(X.shape[1], k, variational=model == "vae")
    pythae_model = as_pythae_model(network, X.shape[1], k)
    dataset = BaseDataset(torch.from_numpy(X), labels=torch.zeros(len(X)))
    with TemporaryDirectory() as scratch:
        config = trainers.BaseTrainerConfig(
            output_dir=scratch,
            num_epochs=epochs,
            per_device_train_batch_size=batch_size,
            learning_rate=LEARNING_RATE,
            optimizer_params={"weight_decay": WEIGHT_DECAY},
            no_cuda=True,
        )
        trainers.BaseTrainer(pythae_model, dataset, training_config=config).train()
    return network.reconstruct


def as_pythae_model(network: PlainNetwork, features: int, k: int) -> nn.Module:
    """One of pythae's models that shares its layers with ``network``.

    pythae is optional, so the classes that derive from it are defined inside this function.
    """
    from pythae import models
    from pythae.models.base.base_utils import ModelOutput
    from pythae.models.nn import BaseDecoder, BaseEncoder

    class Encoder(BaseEncoder):
        def __init__(self) -> None:
            super().__init__()
            self.body = network.body
            self.mean = network.mean
            self.log_var = network.log_var

        def forward(self, x: Tensor) -> ModelOutput:
            hidden = self.body(x)
            if self.log_var is None:
                return ModelOutput(embedding=self.mean(hidden))
            log_var = self.log_var(hidden)
            return ModelOutput(embedding=self.mean(hidden), log_covariance=log_var)

    class Decoder(BaseDecoder):
        def __init__(self) -> None:
            super().__init__()
            self.layers = network.decoder

        def forward(self, z: Tensor) -> ModelOutput:
            return ModelOutput(reconstruction=self.layers(z))

    if network.log_var is None:
        return models.AE(models.AEConfig(input_dim=(features,), latent_dim=k), Encoder(), Decoder())
    # pythae halves the squared error, so the KL divergence is halved too.
    config = models.BetaVAEConfig(input_dim=(features,), latent_dim=k, beta=0.5)
    return models.BetaVAE(config, Encoder(), Decoder())
