"""Saving the state of a fit, so that an interrupted fit resumes and ends with the same bits."""

import time
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from pca2vae.errors import UserError
from pca2vae.support.files import read_arrays, stored_tensor, write_arrays

MIN_INTERVAL = 2.0  # seconds between saves; losing less work than this does not matter
MAX_OVERHEAD = 0.02  # the share of a fit's time that may go on saving


class Checkpoint:
    """A file with the tensors, the history and the random generators of an unfinished fit.

    ``fingerprint`` identifies the data and the settings. A file with another one is ignored.
    """

    def __init__(self, path: Path, fingerprint: str, generators: Sequence[torch.Generator]) -> None:
        self.path = path
        self.fingerprint = fingerprint
        self.generators = generators
        self.due = time.monotonic() + MIN_INTERVAL

    @torch.no_grad()
    def restore(self, state: dict[str, Tensor]) -> list[Tensor]:
        """Fill ``state`` in place, and return the history of the epochs that are already done."""
        try:
            arrays, metadata = read_arrays(self.path, "checkpoint")
        except UserError:  # the file is absent or damaged, and starting again loses only time
            return []
        if metadata["fingerprint"] != self.fingerprint:
            return []

        for name, tensor in state.items():
            tensor.copy_(torch.from_numpy(stored_tensor(arrays, name)))
        generator_states = torch.from_numpy(arrays["generator"]).chunk(len(self.generators))
        for generator, generator_state in zip(self.generators, generator_states, strict=True):
            generator.set_state(generator_state.clone())
        history = torch.from_numpy(arrays["history"][: metadata["epochs"]])
        return list(history.to(self.generators[0].device))

    def save_if_due(self, state: dict[str, Tensor], history: list[Tensor]) -> None:
        """Write the file, unless it was written too recently."""
        start = time.monotonic()
        if start < self.due:
            return

        generator_states = torch.cat([generator.get_state() for generator in self.generators])
        tensors = {**state, "history": torch.stack(history), "generator": generator_states}
        arrays = {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
        metadata = {"fingerprint": self.fingerprint, "epochs": len(history)}
        write_arrays(self.path, "checkpoint", arrays, metadata)

        end = time.monotonic()
        self.due = end + max(MIN_INTERVAL, (end - start) / MAX_OVERHEAD)
