"""Keeping a fit's whole state on disk, so that it can go on to the same bits."""

import time
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from pca2vae.errors import UserError
from pca2vae.support.files import read_arrays, weight, write_arrays

MIN_INTERVAL = 2.0  # seconds
MAX_OVERHEAD = 0.02  # the share of a fit's time that may go on checkpoints


class Checkpoint:
    """``fingerprint`` stands for the data and settings: a file with another is not used."""

    def __init__(self, path: Path, fingerprint: str, generators: Sequence[torch.Generator]) -> None:
        self.path, self.fingerprint, self.generators = path, fingerprint, generators
        self.due = time.monotonic() + MIN_INTERVAL

    @torch.no_grad()
    def restore(self, state: dict[str, Tensor]) -> list[Tensor]:
        """Fill ``state`` in place, and return the history of the epochs already done."""
        try:
            arrays, about = read_arrays(self.path, "checkpoint")
        except UserError:  # absent or damaged: starting again loses only time
            return []
        if about["fingerprint"] != self.fingerprint:
            return []
        for name, tensor in state.items():
            tensor.copy_(torch.from_numpy(weight(arrays, name)))
        streams = torch.from_numpy(arrays["generator"]).chunk(len(self.generators))
        for generator, stream in zip(self.generators, streams, strict=True):
            generator.set_state(stream.clone())
        history = torch.from_numpy(arrays["history"][: about["epochs"]])
        return list(history.to(self.generators[0].device))

    def save_if_due(self, state: dict[str, Tensor], history: list[Tensor]) -> None:
        if (start := time.monotonic()) < self.due:
            return
        streams = torch.cat([generator.get_state() for generator in self.generators])
        tensors = {**state, "history": torch.stack(history), "generator": streams}
        arrays = {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
        about = {"fingerprint": self.fingerprint, "epochs": len(history)}
        write_arrays(self.path, "checkpoint", arrays, about)
        end = time.monotonic()
        self.due = end + max(MIN_INTERVAL, (end - start) / MAX_OVERHEAD)
