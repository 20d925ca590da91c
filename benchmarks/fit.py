"""Time one fit of the paper's VAE beside the plain loop and pythae, on the CPU."""

import contextlib
import io
import multiprocessing
import resource
import sys
import time
import timeit
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from itertools import pairwise

import baselines
import numpy as np
import torch
from measuring import Row, run_benchmarks

from pca2vae import VAE
from pca2vae.training.hardware import has_native_bf16

K = 10
EPOCHS = 50
BASELINES = {"plain loop": baselines.fit_plain, "pythae": baselines.fit_pythae}

# The CPU's peak rate is the best of a few products of two square matrices of this size.
PRODUCT_SIZE = 2048
PRODUCT_REPEATS = 8
DTYPES = {"float64": torch.float64, "bf16": torch.bfloat16}


def available_methods() -> list[str]:
    """The ways to fit a network that this machine offers."""
    methods = ["plain loop"]
    if find_spec("pythae"):
        methods.append("pythae")
    methods += ["pca2vae float64", "pca2vae float32"]
    if has_native_bf16(torch.device("cpu")):
        methods.append("pca2vae bf16")
    return methods


def train(method: str, X: np.ndarray, epochs: int) -> baselines.Reconstruct:
    """Fit the VAE in one of the ways of ``available_methods``."""
    if method in BASELINES:
        return BASELINES[method](X, "vae", K, epochs, len(X))
    precision = method.removeprefix("pca2vae ")
    estimator = VAE(K, epochs=epochs, device="cpu", precision=precision)
    estimator.fit(X)
    return lambda rows: estimator.inverse_transform(estimator.transform(rows))


def measure(method: str, X: np.ndarray) -> Row:
    """One fit's seconds, peak memory, training error and share of the CPU's peak rate."""
    with contextlib.redirect_stderr(io.StringIO()):  # hides progress bars
        train(method, X, 1)  # keeps imports and first calls out of the time
        start = time.perf_counter()
        reconstruct = train(method, X, EPOCHS)
        seconds = time.perf_counter() - start
    peak = peak_megabytes()
    mse = float(np.square(reconstruct(X) - X).mean(dtype=np.float64))
    flops_per_second = EPOCHS * flops_per_epoch(*X.shape) / seconds
    dtype = DTYPES.get(method.split()[-1], torch.float32)
    share = flops_per_second / peak_flops_per_second(dtype)
    return {"seconds": seconds, "peak, MB": peak, "MSE": mse, "share of the product rate": share}


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # macOS counts bytes, and Linux counts kilobytes.
    return peak / 2**20 if sys.platform == "darwin" else peak / 2**10


def flops_per_epoch(rows: int, features: int, k: int = K) -> float:
    """The floating-point operations in the matrix products of one epoch."""
    widths = [features, *baselines.HIDDEN, k]
    encoder_weights = [inputs * outputs for inputs, outputs in pairwise(widths)]
    weights = 2 * sum(encoder_weights)  # the decoder mirrors the encoder
    # A layer takes three products: its output, its weights' gradient and its input's gradient.
    # The first layer's input is the data, whose gradient is not needed.
    multiplications = 3 * weights - encoder_weights[0]
    return 2.0 * rows * multiplications  # each multiplication comes with an addition


def peak_flops_per_second(dtype: torch.dtype) -> float:
    """The best rate that one large matrix product reaches on all cores."""
    left, right = torch.randn(2, PRODUCT_SIZE, PRODUCT_SIZE).to(dtype)
    seconds = timeit.repeat(lambda: left @ right, number=1, repeat=PRODUCT_REPEATS)
    return 2 * PRODUCT_SIZE**3 / min(seconds)


def fit() -> Iterator[Row]:
    """One fit by each method."""
    X = baselines.load_faces()
    for method in available_methods():
        # A fresh process inherits no other method's heap or peak memory.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            yield {"fitted by": method} | pool.submit(measure, method, X).result()


if __name__ == "__main__":
    run_benchmarks(__doc__, fit)
