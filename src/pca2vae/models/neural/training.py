"""The one training loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from tqdm import tqdm

from pca2vae.models.neural.adam import Adam
from pca2vae.models.neural.checkpoint import Checkpoint
from pca2vae.models.neural.graph import Replayed
from pca2vae.models.neural.hardware import keep_heap
from pca2vae.models.neural.learners import Group, Single
from pca2vae.models.neural.stopping import EarlyStopping

# Looking at the loss makes the host wait for a GPU, so it is done between epochs, and seldom.
CHECK_EVERY = 25


@dataclass(frozen=True)
class Plan:
    label: str
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    bf16: bool
    cuda_graph: bool = False
    #: AdamW with a short warm-up and a cosine decay, in place of the paper's constant Adam.
    annealed: bool = False

    def rate(self, progress: float) -> float:
        if not self.annealed:
            return self.learning_rate
        return self.learning_rate * min(1, progress / 0.05) * (1 + math.cos(math.pi * progress)) / 2


def train(
    learner: Single | Group,
    x: Tensor,
    plan: Plan,
    stopping: EarlyStopping | None = None,
    checkpoint: Checkpoint | None = None,
) -> Tensor:
    """Train on ``x``. Returns the mean reconstruction term and penalty: (epochs, members, 2)."""
    keep_heap()
    network = learner.network.train()
    optimizer = Adam(learner.parameters(), plan.weight_decay, decoupled=plan.annealed)
    history = x.new_zeros(plan.epochs, learner.size, 2)
    sizes = batch_sizes(len(x), plan.batch_size)
    learning_rate = plan.learning_rate

    def descend(*batch: Tensor) -> Tensor:
        with torch.autocast(x.device.type, torch.bfloat16, plan.bf16, cache_enabled=False):
            terms = learner.terms(*batch)
        reconstruction, penalty = terms.unbind(dim=1)
        optimizer.descend((reconstruction + network.weight * penalty).sum(), learning_rate)
        return terms.detach()

    # A graph would freeze the learning rate, so only the constant one is captured.
    captured = plan.cuda_graph and x.is_cuda and not plan.annealed
    step: Callable[..., Tensor] = Replayed(descend) if captured else descend

    state = {"history": history, **network.state_dict(), **optimizer.state()}
    state |= stopping.state() if stopping else {}
    done = checkpoint.restore(state) if checkpoint else 0

    # disable=None shows the bar on a terminal only.
    bar = tqdm(desc=plan.label, total=plan.epochs, initial=done, disable=None, delay=1, leave=False)
    with bar, torch.enable_grad():
        while done < plan.epochs:
            for index, batch in enumerate(learner.batches(x, sizes)):
                learning_rate = plan.rate((done + (index + 0.5) / len(sizes)) / plan.epochs)
                history[done].add_(step(*batch), alpha=sizes[index] / len(x))
            done += 1
            bar.update()
            looking = x.is_cpu or done % CHECK_EVERY == 0
            if looking and not history[done - 1].isfinite().all(dim=1).any():
                break  # every member has diverged
            if stopping and stopping.should_stop(done):
                break
            if checkpoint:
                checkpoint.save_if_due(state, done)
    if stopping:
        stopping.restore_best()
    learner.finish()
    return history[:done].cpu()


def batch_sizes(rows: int, batch_size: int) -> list[int]:
    """BatchNorm cannot train on one row, so a last batch of one joins the batch before."""
    sizes = [min(batch_size, rows - start) for start in range(0, rows, batch_size)]
    if len(sizes) > 1 and sizes[-1] == 1 < batch_size:
        sizes[-2:] = [batch_size + 1]
    return sizes
