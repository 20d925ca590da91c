"""Choosing a device and a precision, and getting the most out of them."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor, nn

from pca2vae.errors import UserError, check_choice
from pca2vae.training import products
from pca2vae.training.cuda_graphs import Replayed


def pick_device(name: str) -> torch.device:
    """``auto`` is what the variable PCA2VAE_DEVICE says, or else CUDA if it works, or the CPU.

    It is never MPS, since that path has not been run.
    """
    if name == "auto":
        name = os.environ.get("PCA2VAE_DEVICE") or name
    check_choice("device", name, ("auto", "cpu", "cuda", "mps"))
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name == "auto":
        if present["cuda"] and (fault := _fault("cuda")):
            warnings.warn(
                f"Using the CPU, since torch cannot run on this GPU: {fault}", stacklevel=1
            )
        return torch.device("cuda" if present["cuda"] and not fault else "cpu")
    if name != "cpu" and (fault := _fault(name) if present[name] else "torch finds none"):
        raise UserError(f"device={name!r} was asked for, but {fault}. Use auto or cpu.")
    return torch.device(name)


@cache
def _fault(device: str) -> str | None:
    """torch also counts cards for which its build has no kernels, so try one."""
    try:
        torch.ones(2, device=device).sum().item()
    except (RuntimeError, AssertionError) as error:
        return str(error).partition("\n")[0]
    return None


def pick_precision(name: str, device: torch.device) -> str:
    """``bf16`` means bf16 products over float32 weights. Emulated, it is slower than float32."""
    check_choice("precision", name, ("auto", "float32", "bf16"))
    if name != "auto":
        return name
    return "bf16" if has_native_bf16(device) else "float32"


def has_native_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    features = torch.cpu.get_capabilities()
    return any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


@contextmanager
def tuned(modules: Sequence[nn.Module]) -> Iterator[None]:
    """Speed up plain layers while they are trained. They compute the same, to rounding."""
    emulates = not has_native_bf16(torch.device("cpu"))
    plain = [m for m in modules if type(m) is nn.Linear and m.weight.is_cpu and m.bias is not None]
    for layer in plain:
        vars(layer)["forward"] = partial(products.linear, layer, emulates)
    try:
        yield
    finally:
        for layer in plain:
            del vars(layer)["forward"]


class Threads(AbstractContextManager["Threads"]):
    """OpenMP's threads spin while they wait for each other. On a quiet machine that is fastest.
    Beside other work, they spin for one that is not running, and a fit takes many times as long.

    GNU OpenMP all but stops spinning while it has more threads than cores (see GOMP_SPINCOUNT in
    its manual). So once a fit is seen to lose time to others, an idle team is kept until it ends.
    """

    def __init__(self) -> None:
        self.ended, self.yielding = threading.Event(), torch.get_num_threads() == 1
        self.clocks = time.monotonic(), time.process_time()

    def yield_if_crowded(self) -> None:
        wall, cpu = time.monotonic() - self.clocks[0], time.process_time() - self.clocks[1]
        if not self.yielding and wall > 0.25:
            self.clocks = time.monotonic(), time.process_time()
            self.yielding = cpu < 0.8 * wall * torch.get_num_threads()
            if self.yielding:
                threading.Thread(target=self._idle, daemon=True).start()

    def _idle(self) -> None:
        torch.ones(2**20).sum()  # large enough to start a team
        self.ended.wait()

    def __exit__(self, *_: object) -> None:
        self.ended.set()


def captured(
    step: Callable[..., Tensor], device: torch.device, wanted: bool
) -> Callable[..., Tensor]:
    return Replayed(step) if wanted and device.type == "cuda" else step


def as_tensor(array: np.ndarray) -> Tensor:
    """Share the array's memory, unless torch cannot (it is read-only, or runs backwards)."""
    return torch.from_numpy(np.require(array, requirements=["C", "W"]))
