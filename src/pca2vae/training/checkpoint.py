"""Saving the state of a fit, so that an interrupted fit resumes and ends with the same bits."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pca2vae.errors import UserError
from pca2vae.support import migrations
from pca2vae.support.files import (
    Arrays,
    read_arrays,
    to_json,
    with_prefix,
    without_prefix,
    write_arrays,
)
from pca2vae.training.run import Run

MIN_INTERVAL = 2.0  # seconds between saves; losing less work than this does not matter
MAX_OVERHEAD = 0.02  # the share of a fit's time that may go on saving
# What a checkpoint holds of a run and of its early stopping, beside their tensors.
RUN_FIELDS = ("term_names", "history", "is_finished")
STOPPING_FIELDS = ("best_epoch", "best_error")


class Checkpoint:
    """The file of an unfinished fit. ``runs`` is that fit, or the several fits of a stack.

    ``Xs`` are the rows that each of them was given.
    """

    def __init__(
        self, path: str | PathLike[str], runs: Sequence[Run], Xs: Sequence[np.ndarray]
    ) -> None:
        self.path = Path(path)
        self.runs = runs
        self.Xs = Xs
        self.fingerprint = "".join(map(_fingerprint, runs, Xs))
        self.due = time.monotonic() + MIN_INTERVAL

    def save_if_due(self, optimizer: torch.optim.Optimizer) -> None:
        """Write the file, unless it was written too recently."""
        start = time.monotonic()
        if start < self.due:
            return

        arrays: Arrays = {}
        for index, state in optimizer.state_dict()["state"].items():
            arrays |= with_prefix(f"optimizer.{index}", _as_arrays(state))
        for index, run in enumerate(self.runs):
            arrays |= with_prefix(f"run.{index}", _arrays_of(run))
        metadata = {"fingerprint": self.fingerprint, "runs": list(map(_fields_of, self.runs))}
        write_arrays(self.path, "checkpoint", arrays, metadata)

        end = time.monotonic()
        self.due = end + max(MIN_INTERVAL, (end - start) / MAX_OVERHEAD)

    def restore(self, optimizer: torch.optim.Optimizer) -> int:
        """Bring the runs and the optimizer to the saved state. Returns the epochs that are done."""
        if not self.path.exists():
            return 0
        arrays, metadata = self._read_own_file()
        for index, (run, fields) in enumerate(zip(self.runs, metadata["runs"], strict=True)):
            _restore_run(run, without_prefix(f"run.{index}", arrays), fields)

        parameters = [tensor for group in optimizer.param_groups for tensor in group["params"]]
        state: dict[int, dict[str, Tensor]] = {}
        for name, array in without_prefix("optimizer", arrays).items():
            number, key = name.split(".")
            parameter = parameters[int(number)]
            tensor = torch.tensor(array)
            if tensor.shape == parameter.shape:
                # Fused Adam takes for granted that its state lies in memory as the parameter does.
                tensor = torch.empty_like(parameter).copy_(tensor)
            state.setdefault(int(number), {})[key] = tensor
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        return max(len(run.history) for run in self.runs)

    def remove(self) -> None:
        """Remove the file of a fit that has ended."""
        self.path.unlink(missing_ok=True)

    def _read_own_file(self) -> tuple[Arrays, dict[str, Any]]:
        """The file's contents. Any other file is refused, since the fit would overwrite it."""
        remedy = "The fit would overwrite it. Remove it, or name another checkpoint."
        try:
            arrays, metadata = read_arrays(self.path, "checkpoint")
        except UserError as error:
            raise UserError(f"{error} {remedy}") from None
        if metadata["fingerprint"] != self.fingerprint and not migrations.is_old_checkpoint_of(
            metadata, self.runs[0], self.Xs[0], torch.__version__
        ):
            raise UserError(
                f"{self.path} is the checkpoint of a fit with other data, other settings or "
                f"another seed. {remedy}"
            )
        return arrays, metadata


def _fingerprint(run: Run, X: np.ndarray) -> str:
    """A hash of the model's class, its settings, its seed and its data."""
    model = run.model
    settings = model.get_params() | {"random_state": run.generator.initial_seed()}
    digest = hashlib.sha256(to_json([type(model).__name__, settings, X.shape]).encode())
    digest.update(X.data)
    digest.update(run.rows.numpy().data)
    if model.preprocessing_:
        digest.update(np.stack([model.preprocessing_.offset, model.preprocessing_.scale]).data)
    return digest.hexdigest()


def _arrays_of(run: Run) -> Arrays:
    arrays = with_prefix("network", _as_arrays(run.network.state_dict()))
    arrays["generator"] = run.generator.get_state().numpy()
    if run.stopping:
        arrays |= with_prefix("best", _as_arrays(run.stopping.best_weights))
    return arrays


def _fields_of(run: Run) -> dict[str, Any]:
    fields = {name: getattr(run, name) for name in RUN_FIELDS}
    fields["curve"] = list(run.curve.items())  # JSON would turn its keys into text
    if run.stopping:
        fields |= {name: getattr(run.stopping, name) for name in STOPPING_FIELDS}
    return fields


def _restore_run(run: Run, arrays: Arrays, fields: Mapping[str, Any]) -> None:
    _fill(run.network.state_dict(), without_prefix("network", arrays))
    run.generator.set_state(torch.tensor(arrays["generator"]))
    run.curve = dict(fields["curve"])
    for name in RUN_FIELDS:
        setattr(run, name, fields[name])
    if run.stopping:
        _fill(run.stopping.best_weights, without_prefix("best", arrays))
        for name in STOPPING_FIELDS:
            setattr(run.stopping, name, fields[name])


def _as_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}


def _fill(tensors: Mapping[str, Tensor], arrays: Arrays) -> None:
    for name, tensor in tensors.items():
        tensor.copy_(torch.tensor(arrays[name]))
