"""Handing estimators' networks to the training loop: one alone, or several as a stack."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from pca2vae.errors import UserError
from pca2vae.training.checkpoint import Checkpoint
from pca2vae.training.hardware import as_tensor, exclusive_use, pick_device
from pca2vae.training.loop import train
from pca2vae.training.products import faster_linear_layers
from pca2vae.training.run import TrainingRun
from pca2vae.training.settings import TrainingSettings
from pca2vae.training.stack import Stack
from pca2vae.training.threads import ContentionMonitor

ProgressCallback = Callable[[float], None]


class Estimator(Protocol):
    """What ``fit_networks`` needs from a model. ``NeuralModel`` defines and describes each part."""

    device: str
    n_components: int

    def _prepare_run(self, X: np.ndarray, x: Tensor, groups: np.ndarray | None) -> TrainingRun: ...
    def _training_settings(self, rows: int) -> TrainingSettings: ...
    def _fingerprint(self, X: np.ndarray, run: TrainingRun) -> str: ...
    def _after_epoch(self, run: TrainingRun, epochs_done: int) -> None: ...
    def _finish_fit(self, run: TrainingRun, history: Tensor, X: np.ndarray) -> UserError | None: ...


@torch.inference_mode(False)  # training needs gradients, even if the caller has turned them off
def fit_networks(
    models: Sequence[Estimator],
    Xs: Sequence[np.ndarray],
    checkpoint: Path | None = None,
    on_progress: ProgressCallback | None = None,
    groups: Sequence[np.ndarray | None] | None = None,
    seconds: float | None = None,
    *,
    progress_bar: bool = True,
) -> list[UserError | None]:
    """Fit each model to its rows in ``Xs``, which it has already checked.

    Several models are trained as one stack, with the settings of the first. ``on_progress`` gets
    the share of the training that is done, after each step. ``groups`` gives, for each model, the
    group of each row: a group's rows become validation rows together. ``seconds`` is a time limit.

    Returns for each model the error that made its fit fail, or None.
    """
    first_model = models[0]
    device = pick_device(first_model.device)
    with exclusive_use(device):
        runs = _prepare_runs(models, Xs, groups or [None] * len(models), device)
        run = Stack(runs) if len(runs) > 1 else runs[0]
        settings = first_model._training_settings(run.rows)
        settings = replace(settings, max_seconds=seconds or math.inf)
        saved_state = _open_checkpoint(checkpoint, models, Xs, runs) if checkpoint else None

        with (
            _progress_bar(first_model, settings.epochs, progress_bar) as move_bar,
            faster_linear_layers(run.layers_to_speed_up()),
            ContentionMonitor() as monitor,
        ):

            def on_step(progress: float) -> None:
                move_bar(progress)
                if on_progress:
                    on_progress(progress)

            def on_epoch(epochs_done: int) -> None:
                first_model._after_epoch(runs[0], epochs_done)
                monitor.check()

            histories = train(run, settings, saved_state, on_step, on_epoch)

        if checkpoint:
            checkpoint.unlink(missing_ok=True)
        return [
            model._finish_fit(model_run, history, X)
            for model, model_run, history, X in zip(models, runs, histories, Xs, strict=True)
        ]


def _prepare_runs(
    models: Sequence[Estimator],
    Xs: Sequence[np.ndarray],
    groups: Sequence[np.ndarray | None],
    device: torch.device,
) -> list[TrainingRun]:
    # Models that are given the same array get the same tensor, which a stack can then share.
    tensors = {id(X): as_tensor(X).to(device, torch.float32) for X in Xs}
    return [
        model._prepare_run(X, tensors[id(X)], row_groups)
        for model, X, row_groups in zip(models, Xs, groups, strict=True)
    ]


def _open_checkpoint(
    path: Path, models: Sequence[Estimator], Xs: Sequence[np.ndarray], runs: Sequence[TrainingRun]
) -> Checkpoint:
    fingerprint = "".join(
        model._fingerprint(X, run) for model, X, run in zip(models, Xs, runs, strict=True)
    )
    return Checkpoint(path, fingerprint, [run.generator for run in runs])


@contextmanager
def _progress_bar(model: Estimator, epochs: int, wanted: bool) -> Iterator[ProgressCallback]:
    """Yield a callback that moves a progress bar, or does nothing if no bar is ``wanted``."""
    if not wanted:
        yield lambda progress: None
        return
    label = f"{type(model).__name__} K={model.n_components}"
    # disable=None shows the bar on a terminal only.
    with tqdm(desc=label, total=epochs, disable=None, delay=1, leave=False) as bar:
        yield lambda progress: bar.update(int(progress * epochs) - bar.n)
