"""The training loop: for each epoch, for each batch, one step of gradient descent."""

import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from pca2vae.training import cuda_graphs
from pca2vae.training.adam import Adam
from pca2vae.training.checkpoint import Checkpoint
from pca2vae.training.muon import Muon
from pca2vae.training.run import TrainingRun
from pca2vae.training.settings import TrainingSettings
from pca2vae.training.stopping import EarlyStopping

# Reading the loss makes the host wait for a GPU, so there it is read once in this many epochs.
GPU_DIVERGENCE_INTERVAL = 25


def train_step(run: TrainingRun, optimizer: Adam | Muon, bf16: bool, *batch: Tensor) -> Tensor:
    """Take one step on a batch, which is its rows and their noise. Return the loss's terms."""
    with torch.autocast(run.device.type, torch.bfloat16, enabled=bf16, cache_enabled=False):
        loss, terms = run.loss(*batch)  # calls the network's ``loss``
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return terms.detach()


@torch.enable_grad()
def train(
    run: TrainingRun,
    settings: TrainingSettings,
    checkpoint: Checkpoint | None,
    on_progress: Callable[[float], None],
    on_epoch: Callable[[int], None],
) -> list[Tensor]:
    """Train the run's network in place, and return a history for each network in the run.

    A history is the mean of each term of the loss in each epoch: (epochs, terms).
    ``on_progress`` gets the share of the training that is done, and ``on_epoch`` the epochs done.
    """
    optimizer_class = Muon if settings.muon else Adam
    optimizer = optimizer_class(
        run.parameters(), settings.weight_decay, decoupled=settings.annealed, betas=settings.betas
    )
    stopping = EarlyStopping(run, settings.patience)
    sizes = batch_sizes(run.rows, settings.batch_size)
    step: Callable[..., Tensor] = partial(train_step, run, optimizer, settings.bf16)
    step = cuda_graphs.replay_if_enabled(step, settings, run)  # the same step, but faster

    state = run.state | optimizer.state() | stopping.state()
    history = checkpoint.restore(state) if checkpoint else []
    start_time = time.monotonic()

    for epoch in range(len(history), settings.epochs):
        mean_terms = torch.zeros((), device=run.device)
        rows_seen = 0
        for index, batch in enumerate(run.batches(sizes)):
            position = epoch + (index + 0.5) / len(sizes)  # in epochs, at the middle of the batch
            progress = settings.progress(position, time.monotonic() - start_time)
            optimizer.learning_rate = settings.learning_rate_at(progress)

            terms = step(*batch)

            mean_terms = mean_terms + terms * (sizes[index] / run.rows)
            rows_seen += sizes[index]
            on_progress(progress)
            out_of_time = progress == 1
            if out_of_time:
                break

        epochs_done = epoch + 1
        history.append(mean_terms * (run.rows / rows_seen))  # the epoch may have been cut short
        on_epoch(epochs_done)
        if has_diverged(history):
            break
        if out_of_time or settings.validates_after(epochs_done):
            stopping.validate(epochs_done)
            if out_of_time or stopping.is_out_of_patience(epochs_done):
                break
        if checkpoint:
            checkpoint.save_if_due(state, history)

    stopping.restore_best_weights()
    run.finish()
    return stopping.split_history(history)


def batch_sizes(rows: int, batch_size: int) -> list[int]:
    """The number of rows in each batch of an epoch.

    BatchNorm cannot train on one row, so a last batch of one row joins the batch before it.
    """
    sizes = [min(batch_size, rows - start) for start in range(0, rows, batch_size)]
    if batch_size > 1 and len(sizes) > 1 and sizes[-1] == 1:
        sizes.pop()
        sizes[-1] += 1
    return sizes


def has_diverged(history: list[Tensor]) -> bool:
    """Whether no network had a finite loss in the last epoch."""
    last_terms = history[-1]  # (networks, terms)
    if not last_terms.is_cpu and len(history) % GPU_DIVERGENCE_INTERVAL != 0:
        return False
    is_finite = last_terms.isfinite().all(dim=1)
    return not is_finite.any()
