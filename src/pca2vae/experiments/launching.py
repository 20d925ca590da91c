"""What Hydra calls before it launches the jobs of a sweep."""

from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, read_write

from pca2vae.errors import without_traceback
from pca2vae.experiments import sweeps

ALL_CORES = -1  # joblib's n_jobs


class KeepOtherSweeps(Callback):
    """Ends a sweep before it writes anything, if its folder holds another."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        """Check the folder. Hydra turns any error of a callback but an exit into a warning."""
        with without_traceback():
            sweeps.check_folder(config.hydra)


class OneProcessOnGpu(Callback):
    """Runs a sweep's jobs in turn if they train on a GPU, unless the user has set ``n_jobs``.

    Each process would make a CUDA context of its own, which takes some of the GPU's memory, and
    would size its stacks as if all the free memory were its alone.
    """

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        """Lower ``n_jobs`` before Hydra makes the launcher."""
        launcher = config.hydra.launcher
        if launcher.n_jobs != ALL_CORES or not any(map(_is_gpu, _devices(config))):
            return
        with read_write(launcher):
            launcher.n_jobs = 1
        print("The jobs share a GPU, so they run in turn. Add device=cpu for a process per core.")


def _devices(config: DictConfig) -> list[str]:
    """The values that ``device`` takes in the sweep."""
    overrides = OverridesParser.create().parse_overrides(list(config.hydra.overrides.task))
    for override in overrides:
        if override.key_or_group == "device" and override.is_sweep_override():
            return list(override.sweep_string_iterator())
    return [config.device]


def _is_gpu(device: str) -> bool:
    if device != "auto":
        return device != "cpu"
    from pca2vae.training.hardware import pick_device  # torch is slow to import

    return pick_device(device).type != "cpu"
