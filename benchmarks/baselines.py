"""The paper's networks as a competent user would train them: a plain loop, and pythae."""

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
from pca2vae.data.prepared import Prepared, prepare

HIDDEN = [512, 256, 128]
EPOCHS = {"ae": 300, "vae": 400}

Rebuild = Callable[[np.ndarray], np.ndarray]


def faces(resize: str = "bilinear") -> Prepared:
    return prepare(olivetti.load([50, 50], resize), "olivetti")


def mse(rebuild: Rebuild, X: np.ndarray) -> float:
    return float(np.square(rebuild(X) - X).mean(dtype=np.float64))


class Plain(nn.Module):
    def __init__(self, features: int, k: int, variational: bool) -> None:
        super().__init__()

        def chunks(widths: list[int]) -> list[nn.Module]:
            layers = [(nn.Linear(a, b), nn.BatchNorm1d(b), nn.ReLU()) for a, b in pairwise(widths)]
            return [layer for block in layers for layer in block]

        self.body = nn.Sequential(*chunks([features, *HIDDEN]))
        self.mean = nn.Linear(HIDDEN[-1], k)
        self.log_var = nn.Linear(HIDDEN[-1], k) if variational else None
        self.decoder = nn.Sequential(*chunks([k, *HIDDEN[::-1]]), nn.Linear(HIDDEN[0], features))

    def loss(self, x: Tensor) -> Tensor:
        hidden = self.body(x)
        mean = self.mean(hidden)
        if self.log_var is None:
            return mse_loss(self.decoder(mean), x)
        log_var = self.log_var(hidden)
        z = mean + torch.exp(0.5 * log_var) * torch.randn_like(mean)
        kl = -0.5 * torch.sum(1 + log_var - mean**2 - log_var.exp())
        return (mse_loss(self.decoder(z), x, reduction="sum") + kl) / len(x)

    @torch.no_grad()
    def rebuild(self, X: np.ndarray) -> np.ndarray:
        self.cpu().eval()
        return self.decoder(self.mean(self.body(torch.from_numpy(X)))).numpy()


def plain(
    X: np.ndarray, model: str, k: int, epochs: int, batch: int, seed: int = 0, device: str = "cpu"
) -> Rebuild:
    """DataLoader, default Adam, float32."""
    torch.manual_seed(seed)
    network = Plain(X.shape[1], k, model == "vae").to(device)
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-3, weight_decay=1e-5)
    loader = DataLoader(TensorDataset(torch.from_numpy(X)), batch_size=batch, shuffle=True)
    for _ in range(epochs):
        for (x,) in loader:
            optimizer.zero_grad()
            network.loss(x.to(device)).backward()
            optimizer.step()
    return network.rebuild


def with_pythae(X: np.ndarray, model: str, k: int, epochs: int, batch: int) -> Rebuild:
    """The same layers under pythae's models and trainer."""
    from pythae import models, trainers
    from pythae.data.datasets import BaseDataset
    from pythae.models.base.base_utils import ModelOutput
    from pythae.models.nn import BaseDecoder, BaseEncoder

    logging.disable(logging.WARNING)
    torch.manual_seed(0)
    network = Plain(X.shape[1], k, model == "vae")

    class Encoder(BaseEncoder):
        def __init__(self) -> None:
            super().__init__()
            self.body, self.mean, self.log_var = network.body, network.mean, network.log_var

        def forward(self, x: Tensor) -> ModelOutput:
            hidden = self.body(x)
            extra = {"log_covariance": self.log_var(hidden)} if self.log_var else {}
            return ModelOutput(embedding=self.mean(hidden), **extra)

    class Decoder(BaseDecoder):
        def __init__(self) -> None:
            super().__init__()
            self.layers = network.decoder

        def forward(self, z: Tensor) -> ModelOutput:
            return ModelOutput(reconstruction=self.layers(z))

    shape = {"input_dim": (X.shape[1],), "latent_dim": k}
    if model == "vae":  # pythae halves the squared error, so half the beta keeps the balance
        wrapped = models.BetaVAE(models.BetaVAEConfig(**shape, beta=0.5), Encoder(), Decoder())
    else:
        wrapped = models.AE(models.AEConfig(**shape), Encoder(), Decoder())
    with TemporaryDirectory() as scratch:
        config = trainers.BaseTrainerConfig(
            output_dir=scratch,
            num_epochs=epochs,
            per_device_train_batch_size=batch,
            learning_rate=1e-3,
            optimizer_params={"weight_decay": 1e-5},
            no_cuda=True,
        )
        rows = BaseDataset(torch.from_numpy(X), torch.zeros(len(X)))
        trainers.BaseTrainer(wrapped, rows, training_config=config).train()
    return network.rebuild
