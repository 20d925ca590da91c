"""Time one fit of the paper's AE and VAE beside the plain loop and pythae, on the CPU."""

import argparse
import contextlib
import io
import multiprocessing
import resource
import sys
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from itertools import pairwise, product

import baselines
import numpy as np
import pandas as pd
import torch
from measuring import Row, publish

from pca2vae import VAE, Autoencoder
from pca2vae.training.hardware import has_native_bf16

K = 10
BASELINES = {"plain loop": baselines.fit_plain, "pythae": baselines.fit_pythae}

# Small batches take more steps in an epoch, so they get this many times fewer epochs.
SMALL_BATCH = 64
SMALL_BATCH_EPOCH_DIVISOR = 5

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


def fit(
    method: str, X: np.ndarray, model: str, epochs: int, batch_size: int
) -> baselines.Reconstruct:
    """Fit the model "ae" or "vae" in one of the ways of ``available_methods``."""
    if method in BASELINES:
        return BASELINES[method](X, model, K, epochs, batch_size)
    model_class = VAE if model == "vae" else Autoencoder
    precision = method.removeprefix("pca2vae ")
    estimator = model_class(
        K, epochs=epochs, batch_size=batch_size, device="cpu", precision=precision
    )
    estimator.fit(X)
    return lambda rows: estimator.inverse_transform(estimator.transform(rows))


def measure(method: str, X: np.ndarray, model: str, epochs: int, batch_size: int) -> Row:
    """One fit's seconds, peak memory, training error and share of the CPU's peak rate."""
    with contextlib.redirect_stderr(io.StringIO()):  # hides progress bars
        fit(method, X, model, 1, batch_size)  # keeps imports and first calls out of the time
        start = time.perf_counter()
        reconstruct = fit(method, X, model, epochs, batch_size)
        seconds = time.perf_counter() - start
    peak = peak_megabytes()
    mse = float(np.square(reconstruct(X) - X).mean(dtype=np.float64))
    flops_per_second = epochs * flops_per_epoch(*X.shape) / seconds
    dtype = DTYPES.get(method.split()[-1], torch.float32)
    share = flops_per_second / peak_flops_per_second(dtype)
    return {"seconds": seconds, "peak": peak, "mse": mse, "share": share}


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


def measure_all(X: np.ndarray, full_batch_epochs: int, repeats: int) -> pd.DataFrame:
    """A row for each repeat, batch size, model and method."""
    epochs_by_batch_size = {
        len(X): full_batch_epochs,
        SMALL_BATCH: max(1, full_batch_epochs // SMALL_BATCH_EPOCH_DIVISOR),
    }
    rows = []
    # The methods take turns, so that a slow minute of the machine affects them all.
    cases = product(range(repeats), epochs_by_batch_size, ["ae", "vae"], available_methods())
    for _, batch_size, model, method in cases:
        epochs = epochs_by_batch_size[batch_size]
        # A fresh process inherits no other method's heap or peak memory.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            measurement = pool.submit(measure, method, X, model, epochs, batch_size).result()
        case = {"batch": batch_size, "model": model, "epochs": epochs, "contender": method}
        rows.append(case | measurement)
    return pd.DataFrame(rows)


def summarize(measurements: pd.DataFrame) -> pd.DataFrame:
    """The medians over the repeats, with each method's speed-up over the faster baseline."""
    task = ["batch", "model", "epochs"]
    repeats = measurements.groupby([*task, "contender"], sort=False)
    medians = repeats.median()
    is_baseline = medians.index.isin(list(BASELINES), level="contender")
    baseline_seconds = medians.seconds.where(is_baseline).groupby(task).transform("min")
    columns = {
        "median s": medians.seconds.map("{:.2f}".format),
        "range s": repeats.seconds.agg(lambda times: f"{times.min():.2f}-{times.max():.2f}"),
        "speed-up": (baseline_seconds / medians.seconds).map("{:.2f}".format),
        "MSE": medians.mse.map("{:.3f}".format),
        "peak MB": medians.peak.map("{:.0f}".format),
        "of product rate": medians.share.map("{:.0%}".format),
    }
    return pd.DataFrame(columns).reset_index()


def main() -> None:
    """Measure the fits that the command line asks for, and publish their table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--epochs",
        type=int,
        default=100,
        help=f"with all rows in one batch; 1/{SMALL_BATCH_EPOCH_DIVISOR} of it at {SMALL_BATCH}",
    )
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    measurements = measure_all(baselines.load_faces(), options.epochs, options.repeats)
    publish("fit", summarize(measurements))


if __name__ == "__main__":
    main()
