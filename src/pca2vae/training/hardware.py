"""Choosing the device and the precision that a network is trained in."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
import torch
from torch import Tensor

from pca2vae.errors import UserError, check_choice

DEVICES = ("auto", "cpu", "cuda", "mps")
PRECISIONS = ("auto", "float64", "float32", "bf16")
BF16_CPU_FEATURES = ("avx512_bf16", "amx_bf16", "bf16")  # two of x86, and one of ARM

_GPU_LOCK = threading.RLock()


def pick_device(name: str) -> torch.device:
    """The device of this name, checked to work.

    ``auto`` is what the environment variable PCA2VAE_DEVICE says, or else CUDA if it works, or
    else the CPU. It never chooses MPS, on which this code has not been run.
    """
    if name == "auto":
        name = os.environ.get("PCA2VAE_DEVICE") or "auto"
    check_choice("device", name, DEVICES)
    if name == "auto":
        return _cuda_or_cpu()
    if name != "cpu":
        problem = _kernel_error(name) if _is_available(name) else "torch finds none"
        if problem:
            raise UserError(f"device={name!r} was asked for, but {problem}. Use auto or cpu.")
    return torch.device(name)


def _cuda_or_cpu() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    error = _kernel_error("cuda")
    if error:
        warnings.warn(f"Using the CPU, since torch cannot run on this GPU: {error}", stacklevel=1)
        return torch.device("cpu")
    return torch.device("cuda")


def _is_available(gpu: str) -> bool:
    return torch.cuda.is_available() if gpu == "cuda" else torch.backends.mps.is_available()


@cache
def _kernel_error(device: str) -> str | None:
    """The first line of the error that a small computation on ``device`` raises, if any.

    torch calls a card available even when its build has no kernels for that card.
    """
    try:
        with _GPU_LOCK:
            torch.ones(2, device=device).sum().item()
    except (RuntimeError, AssertionError) as error:
        return str(error).partition("\n")[0]
    return None


@contextmanager
def training_on(device: torch.device) -> Iterator[None]:
    """A block to train in. It has gradients, even if the caller has turned them off."""
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        if device.type != "cpu":
            # Apple's Metal aborts the process when two threads submit work at once.
            stack.enter_context(_GPU_LOCK)
            # By default cuDNN rounds the factors of float32 convolutions and GRUs to 10 bits.
            stack.enter_context(torch.backends.cudnn.flags(enabled=True, allow_tf32=False))
        yield


def pick_precision(name: str, device: torch.device) -> str:
    """Return "float64", "float32", or "bf16" for bfloat16 matrix products over float32 weights.

    ``auto`` takes bf16 only where the hardware has it, since it is slower than float32 elsewhere.
    """
    check_choice("precision", name, PRECISIONS)
    if name == "float64" and device.type == "mps":
        raise UserError(
            "Apple's GPUs (device=mps) have no float64. Set device=cpu for exact results, or "
            "precision=float32."
        )
    if name != "auto":
        return name
    return "bf16" if has_native_bf16(device) else "float32"


def has_native_bf16(device: torch.device) -> bool:
    """Whether the device has instructions that multiply bfloat16 numbers."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(feature) for feature in BF16_CPU_FEATURES)


def as_tensor(array: np.ndarray) -> Tensor:
    """The array as a tensor. It is copied only if it is read-only or not contiguous."""
    return torch.from_numpy(np.require(array, requirements=["C_CONTIGUOUS", "WRITEABLE"]))
