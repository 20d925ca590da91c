"""The training loop: for each epoch, for each batch, one step of gradient descent."""

import math
import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from tqdm import trange

from pca2vae.training import cuda_graphs
from pca2vae.training.checkpoint import Checkpoint
from pca2vae.training.run import Run, Terms


def train_step(run: Run, optimizer: torch.optim.Optimizer, *batch: Tensor) -> Terms:
    """Take one step on a batch, which is its rows and their noise. Return the loss's terms."""
    in_bf16 = run.model.precision_ == "bf16"
    with torch.autocast(run.x.device.type, torch.bfloat16, enabled=in_bf16, cache_enabled=False):
        terms = run.loss(*batch)  # calls the model's ``loss``
    optimizer.zero_grad()
    terms["loss"].sum().backward()  # a stack of networks has one loss for each
    optimizer.step()
    return {name: value.detach() for name, value in terms.items()}


def train(run: Run, checkpoint: Checkpoint | None = None, max_seconds: float = math.inf) -> None:
    """Train the run's network in place.

    The schedule of the learning rate is shortened, if need be, to end within ``max_seconds``.
    """
    model = run.model
    optimizer = model.optimizer(run.network)
    step: Callable[..., Terms] = partial(train_step, run, optimizer)
    if model.cuda_graph:
        step = cuda_graphs.replay(step, run, optimizer)

    epochs = model.count_epochs(len(run.rows))
    sizes = model.batch_sizes(len(run.rows))
    first_epoch = checkpoint.restore(optimizer) if checkpoint else 0
    start_time = time.monotonic()

    with _progress_bar(run, first_epoch, epochs) as bar:
        for epoch in bar:
            sums: Terms = {}
            rows_seen = 0
            for index, batch in enumerate(run.batches(sizes)):
                share_of_epochs = (epoch + (index + 0.5) / len(sizes)) / epochs
                share_of_time = (time.monotonic() - start_time) / max_seconds
                progress = min(1, max(share_of_epochs, share_of_time))
                for group in optimizer.param_groups:
                    group["lr"] = model.learning_rate_at(progress)

                terms = step(*batch)

                for name, value in terms.items():
                    sums[name] = sums.get(name, 0) + sizes[index] * value
                rows_seen += sizes[index]
                run.watcher.after_step(progress)
                if progress == 1:  # the time is up
                    break

            means = {name: total.cpu() / rows_seen for name, total in sums.items()}
            bar.set_postfix(loss=float(means["loss"].mean()), refresh=False)
            epochs_left = 0 if progress == 1 else epochs - epoch - 1
            run.end_epoch(means, epochs_left)
            if run.is_finished:
                break
            if checkpoint:
                checkpoint.save_if_due(optimizer)

    run.finish()
    if checkpoint:
        checkpoint.remove()


def _progress_bar(run: Run, first_epoch: int, epochs: int) -> trange:
    """The numbers of the epochs, with a bar on a terminal once the fit has taken a second."""
    label = f"{type(run.model).__name__} K={run.model.n_components}"
    disable = None if run.watcher.wants_bar else True  # None asks whether there is a terminal
    return trange(first_epoch, epochs, desc=label, disable=disable, delay=1, leave=False)
