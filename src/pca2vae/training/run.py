"""What the loop trains: a model's network, with its rows, its random numbers and its history."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from pca2vae.errors import UserError
from pca2vae.training.stopping import EarlyStopping
from pca2vae.training.watcher import Watcher

if TYPE_CHECKING:
    from pca2vae.models.common.layers import Network
    from pca2vae.models.common.neural import NeuralModel

#: The number to minimize, under the name "loss", and any other terms that are worth recording.
Terms = dict[str, Tensor]


class Run:
    """One fit while it is trained.

    x: all the rows, on the device.
    rows, validation_rows: the numbers of those to train on, and of those for early stopping.
    generator: the source of all random numbers. It is on the CPU, so that every device gets the
        same ones.
    """

    def __init__(
        self,
        model: "NeuralModel",
        network: "Network",
        x: Tensor,
        rows: Tensor,
        validation_rows: Tensor,
        generator: torch.Generator,
    ) -> None:
        self.model = model
        self.network = network
        self.x = x
        self.rows = rows
        self.validation_rows = validation_rows
        self.generator = generator
        self.watcher = Watcher()
        self.stopping = EarlyStopping(self) if len(validation_rows) else None
        self.term_names: list[str] = []
        self.history: list[list[float]] = []  # for each epoch, the mean of each term
        self.curve: dict[int, float] = {}  # the training error after some of the epochs
        self.is_finished = False

    def batches(self, sizes: list[int]) -> Iterator[tuple[Tensor, ...]]:
        """Yield the batches of one epoch."""
        for rows in self.shuffled_rows(sizes).split(sizes):
            yield self.batch(rows, self.generator)

    def shuffled_rows(self, sizes: list[int]) -> Tensor:
        """The numbers of the training rows in a random order, for batches of these sizes."""
        if sizes == [len(self.rows)]:  # the order within a full batch changes nothing
            return self.rows
        order = torch.randperm(len(self.rows), generator=self.generator)
        # In a stack, a network with fewer rows than the others sees some of them twice.
        return self.rows[order[torch.arange(sum(sizes)) % len(order)]]

    def batch(self, rows: Tensor, generator: torch.Generator) -> tuple[Tensor, ...]:
        """The rows with these numbers, and then the noise that the model draws for them."""
        x = self.x.index_select(0, rows.to(self.x.device))
        noise = self.model.draw(self.network, x, generator)
        return x, *(tensor.to(x.device) for tensor in noise)

    def loss(self, *batch: Tensor) -> Terms:
        """The model's loss on a batch."""
        terms = self.model.loss(self.network, *batch)
        has_loss = isinstance(terms, Mapping) and "loss" in terms
        if not has_loss or any(getattr(value, "ndim", None) != 0 for value in terms.values()):
            raise UserError(
                f'{type(self.model).__name__}.loss must return a dict with the key "loss", and '
                "each of its values must be a tensor of one number, such as a mean over the batch."
            )
        return terms

    def end_epoch(self, means: Terms, epochs_left: int) -> None:
        """Record the epoch's mean of each term, and decide whether to train on."""
        terms = {name: float(value) for name, value in means.items()}
        self.term_names = [name for name in terms if name != "loss"] or ["loss"]
        self.history.append([terms[name] for name in self.term_names])
        epoch = len(self.history)
        self.watcher.after_epoch(epoch, terms)
        if self.model.record_every and epoch % self.model.record_every == 0:
            self.curve[epoch] = self._training_error()

        self.is_finished = epochs_left == 0 or not all(map(math.isfinite, terms.values()))
        if self.stopping:
            self.stopping.validate(epoch, epochs_left)
            self.is_finished |= epoch - self.stopping.best_epoch >= self.model.patience

    def finish(self) -> None:
        """Go back to the best weights, if there were validation rows to find them."""
        if self.stopping:
            self.network.load_state_dict(self.stopping.best_weights)

    @torch.no_grad()
    def _training_error(self) -> float:
        """The mean squared error that the fit would have if it ended here."""
        x = self.x[self.rows]
        self.network.eval()
        x_hat = self.network.decode(self.network.encode(x))
        self.network.train()
        return float((x_hat - x).square().nanmean())
