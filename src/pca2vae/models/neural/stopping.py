"""Early stopping on rows set aside from the training rows."""

import torch
from torch import Tensor

from pca2vae.data.preprocessing import blocks
from pca2vae.models.neural.losses import squared_error
from pca2vae.models.neural.network import Network


class EarlyStopping:
    """Remembers the weights with the lowest validation error, the untrained ones included."""

    def __init__(self, network: Network, rows: Tensor, patience: int) -> None:
        self.network, self.rows, self.patience = network, rows, patience
        self.weights = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        self.best = torch.tensor([self._error(), 0], dtype=torch.float64)  # error, epoch

    def should_stop(self, epoch: int) -> bool:
        if (error := self._error()) < self.best[0]:
            self.best[0], self.best[1] = error, epoch
            for name, tensor in self.network.state_dict().items():
                self.weights[name].copy_(tensor)
        return epoch - int(self.best[1]) >= self.patience

    def restore_best(self) -> None:
        self.network.load_state_dict(self.weights)

    def state(self) -> dict[str, Tensor]:
        return {"best": self.best} | {f"best.{n}": tensor for n, tensor in self.weights.items()}

    @torch.no_grad()
    def _error(self) -> float:
        network = self.network.eval()
        parts = (self.rows[part] for part in blocks(*self.rows.shape, cells=2**19))
        total = sum(float(squared_error(network.decode(network.encode(x)), x).sum()) for x in parts)
        network.train()
        return total
