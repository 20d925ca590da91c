"""The one training loop."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from pca2vae.training import hardware
from pca2vae.training.adam import Adam
from pca2vae.training.checkpoint import Checkpoint
from pca2vae.training.learners import Learner
from pca2vae.training.stopping import EarlyStopping

# Looking at the loss makes the host wait for a GPU, so it is done between epochs, and seldom.
CHECK_EVERY = 25
SCORINGS = 15


@dataclass(frozen=True)
class Plan:
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    patience: int
    bf16: bool
    cuda_graph: bool = False
    #: AdamW with a short warm-up and a cosine decay, in place of the paper's constant Adam.
    annealed: bool = False
    seconds: float = math.inf  # the schedule is hurried, if need be, to end within this time

    def rate(self, progress: float) -> float:
        if not self.annealed:
            return self.learning_rate
        return self.learning_rate * min(1, progress / 0.05) * (1 + math.cos(math.pi * progress)) / 2


def train(
    learner: Learner,
    plan: Plan,
    checkpoint: Checkpoint | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
    on_epoch: Callable[[int], None] = lambda done: None,
) -> list[Tensor]:
    """Returns each member's history: the mean of every term of its loss, (epochs, terms)."""
    optimizer = Adam(learner.parameters(), plan.weight_decay, decoupled=plan.annealed)
    stopping = EarlyStopping(learner, plan.patience)
    # Where patience cannot run out, scoring every short epoch would cost more than it tells.
    every = max(1, plan.epochs // SCORINGS) if plan.patience >= plan.epochs and plan.annealed else 1
    sizes = batch_sizes(learner.rows, plan.batch_size)

    def train_step(*batch: Tensor) -> Tensor:
        with torch.autocast(learner.device.type, torch.bfloat16, plan.bf16, cache_enabled=False):
            loss, terms = learner.loss(*batch)  # the network's own ``loss``
        optimizer.zero_grad()
        loss.backward()
        optimizer.step(learning_rate)
        return terms.detach()

    # A graph would freeze the learning rate, so only the constant one is captured.
    step = hardware.captured(train_step, learner.device, plan.cuda_graph and not plan.annealed)
    state = learner.state | optimizer.state() | stopping.state()
    history, start = checkpoint.restore(state) if checkpoint else [], time.monotonic()
    with torch.enable_grad(), hardware.tuned(learner.modules()), hardware.Threads() as threads:
        for epoch in range(len(history), plan.epochs):
            mean = torch.zeros((), device=learner.device)
            for index, batch in enumerate(learner.batches(sizes)):
                progress = (epoch + (index + 0.5) / len(sizes)) / plan.epochs
                progress = min(1, max(progress, (time.monotonic() - start) / plan.seconds))
                learning_rate = plan.rate(progress)
                mean = mean + step(*batch) * (sizes[index] / learner.rows)
                on_progress(progress)
                if progress == 1:
                    break
            history.append(mean * (learner.rows / sum(sizes[: index + 1])))
            on_epoch(epoch + 1)
            threads.yield_if_crowded()
            looking = learner.device.type == "cpu" or (epoch + 1) % CHECK_EVERY == 0
            diverged = looking and not history[-1].isfinite().all(dim=1).any()
            due = (plan.epochs - epoch - 1) % every == 0 or progress == 1
            if diverged or (due and stopping.should_stop(epoch + 1)) or progress == 1:
                break
            if checkpoint:
                checkpoint.save_if_due(state, history)
    lengths = stopping.finish(len(history))
    learner.finish()
    return [own[:n] for own, n in zip(torch.stack(history, dim=1).cpu(), lengths, strict=True)]


def batch_sizes(rows: int, batch_size: int) -> list[int]:
    """BatchNorm cannot train on one row, so a last batch of one joins the batch before."""
    sizes = [min(batch_size, rows - start) for start in range(0, rows, batch_size)]
    if len(sizes) > 1 and sizes[-1] == 1 < batch_size:
        sizes[-2:] = [batch_size + 1]
    return sizes
