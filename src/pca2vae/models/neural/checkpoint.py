"""Keeping a fit's whole state on disk, so that it can go on to the same bits."""

import time
from pathlib import Path

import torch
from torch import Tensor

from pca2vae.errors import UserError
from pca2vae.files import read_arrays, write_arrays

LEAST_INTERVAL = 2.0  # seconds
MOST_OVERHEAD = 0.02  # the share of a fit's time that may go on checkpoints


class Checkpoint:
    """``fingerprint`` stands for the data and settings: a file with another is not used."""

    def __init__(self, path: Path, fingerprint: str, generator: torch.Generator) -> None:
        self.path, self.fingerprint, self.generator = path, fingerprint, generator
        self.due = time.monotonic() + LEAST_INTERVAL

    @torch.no_grad()
    def restore(self, state: dict[str, Tensor]) -> int:
        """Fill ``state`` in place, and return the number of epochs already done."""
        try:
            arrays, about = read_arrays(self.path, "checkpoint")
        except UserError:  # absent or damaged: starting again loses only time
            return 0
        if about["fingerprint"] != self.fingerprint:
            return 0
        for name, tensor in state.items():
            tensor.copy_(torch.from_numpy(arrays[name]))
        self.generator.set_state(torch.from_numpy(arrays["generator"]))
        return about["epochs"]

    def save_if_due(self, state: dict[str, Tensor], epochs: int) -> None:
        if (start := time.monotonic()) < self.due:
            return
        tensors = {**state, "generator": self.generator.get_state()}
        arrays = {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
        about = {"fingerprint": self.fingerprint, "epochs": epochs}
        write_arrays(self.path, "checkpoint", arrays, about)
        end = time.monotonic()
        self.due = end + max(LEAST_INTERVAL, (end - start) / MOST_OVERHEAD)
