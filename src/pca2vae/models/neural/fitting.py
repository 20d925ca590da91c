"""Training estimators' networks: one, or several that can be stacked."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from tqdm import tqdm

from pca2vae.errors import UserError
from pca2vae.models.common.base import as_generator
from pca2vae.support.files import to_json
from pca2vae.training.checkpoint import Checkpoint
from pca2vae.training.hardware import as_tensor, pick_device, pick_precision
from pca2vae.training.learners import Learner, Stack
from pca2vae.training.loop import train

if TYPE_CHECKING:
    from pca2vae.models.neural.estimator import NeuralModel

# A checkpoint serves only the arithmetic that wrote it. Change this when the arithmetic changes.
TRAINING = "0.1.0"
# Settings that format 1 did not have. At their defaults, a fit is what it was then.
ADDED = ("annealed", "blend", "dropout", "output", "record_every")


def fit_networks(
    models: Sequence["NeuralModel"],
    Xs: Sequence[np.ndarray],
    checkpoint: Path | None = None,
    on_progress: Callable[[float], None] | None = None,
    groups: Sequence[np.ndarray | None] | None = None,
    seconds: float | None = None,
) -> list[UserError | None]:
    """Train models that have checked their rows. Returns what went wrong with each alone.

    Rows of one of ``groups`` are set aside for early stopping together, or not at all.
    """
    first, device = models[0], pick_device(models[0].device)
    tensors = {id(X): as_tensor(X).to(device, torch.float32) for X in Xs}
    members = [
        _learner(model, X, tensors[id(X)], own)
        for model, X, own in zip(models, Xs, groups or [None] * len(Xs), strict=True)
    ]
    learner = Stack(members) if members[1:] else members[0]
    plan, saved = first._plan(learner.rows), None
    if checkpoint:
        fingerprint = "".join(map(_fingerprint, models, Xs, members))
        saved = Checkpoint(checkpoint, fingerprint, [member.generator for member in members])
    label = f"{type(first).__name__} K={first.n_components}"
    # disable=None shows the bar on a terminal only.
    quiet = True if on_progress else None
    with tqdm(desc=label, total=plan.epochs, disable=quiet, delay=1, leave=False) as bar:
        watch = on_progress or (lambda share: bar.update(int(share * plan.epochs) - bar.n))
        histories = train(
            learner,
            replace(plan, seconds=seconds or math.inf),
            saved,
            watch,
            _recorder(first, members[0]),
        )
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return [
        model._keep(member.network, history.numpy().copy(), member.names, X)
        for model, member, history, X in zip(models, members, histories, Xs, strict=True)
    ]


def _learner(
    model: "NeuralModel", X: np.ndarray, x: torch.Tensor, groups: np.ndarray | None
) -> Learner:
    model.device_, model.precision_ = x.device.type, pick_precision(model.precision, x.device)
    generator = as_generator(model.random_state)
    for_weights, for_training = map(int, generator.integers(2**63, size=2))
    stream = torch.Generator(x.device).manual_seed(for_training)
    validation = x[:0]
    groups = None if groups is None or len(np.unique(groups)) == len(groups) else groups
    if aside := min(math.ceil(model._validation_share() * len(X)), len(X) - 2):
        order = torch.randperm(len(x), generator=stream, device=x.device)
        if groups is not None:  # each group moves up to its first row, and the cut to a group's end
            _, firsts, own = np.unique(groups[order.cpu()], return_index=True, return_inverse=True)
            order, ranks = order[np.argsort(firsts[own], kind="stable")], np.sort(firsts[own])
            aside = min(int(np.searchsorted(ranks, ranks[aside - 1], "right")), len(X) // 2)
        validation, x = x[order[:aside]], x[order[aside:]]
        if not model._starts_from_all:
            X = X[order[aside:].cpu()]
    if (repeats := model._repeats_per_epoch(len(X))) > 1:
        validation, x = validation.repeat(repeats, 1), x.repeat(repeats, 1)
    network = model._seeded_network(for_weights)
    model._start(network, X, generator)
    return Learner(network.to(x.device), stream, x, validation)


def _recorder(model: "NeuralModel", learner: Learner) -> Callable[[int], None]:
    """Keeps in ``curve_`` the error that the fit would have had, had it ended after each epoch."""
    every, network = getattr(model, "record_every", 0), learner.network
    if every:
        model.curve_ = {}

    @torch.no_grad()
    def record(done: int) -> None:
        if every and done % every == 0:
            model.curve_[done] = float(network.eval().score(learner.x).sum()) / learner.x.numel()
            network.train()

    return record


def _fingerprint(model: "NeuralModel", X: np.ndarray, learner: Learner) -> str:
    defaults = signature(type(model)).parameters
    settings = {
        n: v for n, v in model.get_params().items() if n not in ADDED or v != defaults[n].default
    }
    settings["random_state"] = learner.generator.initial_seed()
    setting = [type(model).__name__, settings, model.device_, model.precision_, X.shape]
    digest = hashlib.sha256(to_json([setting, TRAINING, torch.__version__]).encode())
    digest.update(X.data)
    if model.preprocessing_:
        digest.update(np.stack([model.preprocessing_.offset, model.preprocessing_.scale]).data)
    return digest.hexdigest()
