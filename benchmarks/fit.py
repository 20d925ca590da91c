"""Time one fit of the paper's AE and VAE beside the plain loop and pythae, on the CPU."""

import argparse
import contextlib
import io
import time
from collections.abc import Callable
from importlib.util import find_spec
from itertools import pairwise, product

import baselines
import numpy as np
import pandas as pd
import torch
from measuring import in_fresh_process, peak_megabytes, publish

from pca2vae import VAE, Autoencoder
from pca2vae.training.hardware import has_native_bf16
from pca2vae.training.products import onednn_product, prefers_onednn

K = 10


def ours(X: np.ndarray, model: str, epochs: int, batch: int, precision: str) -> baselines.Rebuild:
    kind = VAE if model == "vae" else Autoencoder
    fitted = kind(K, epochs=epochs, batch_size=batch, device="cpu", precision=precision).fit(X)
    return lambda rows: fitted.inverse_transform(fitted.transform(rows))


def measure(contender: str, X: np.ndarray, model: str, epochs: int, batch: int) -> dict[str, float]:
    def fit(epochs: int) -> baselines.Rebuild:
        if contender == "plain loop":
            return baselines.plain(X, model, K, epochs, batch)
        if contender == "pythae":
            return baselines.with_pythae(X, model, K, epochs, batch)
        return ours(X, model, epochs, batch, contender.removeprefix("pca2vae "))

    with contextlib.redirect_stderr(io.StringIO()):  # progress bars
        fit(1)  # imports and first calls are not what is compared
        start = time.perf_counter()
        rebuild = fit(epochs)
        seconds = time.perf_counter() - start
    measured = {"seconds": seconds, "peak": peak_megabytes(), "mse": baselines.mse(rebuild, X)}
    dtype = torch.bfloat16 if contender.endswith("bf16") else torch.float32
    share = epochs * epoch_flops(*X.shape) / seconds / product_rate(dtype)
    return measured | {"share": share}


def epoch_flops(rows: int, features: int) -> float:
    """Three products for each layer, less the gradient of the input, which nothing needs."""
    sizes = [a * b for a, b in pairwise([features, *baselines.HIDDEN, K])]
    return 2.0 * rows * (3 * 2 * sum(sizes) - sizes[0])


def product_rate(dtype: torch.dtype) -> float:
    """The most operations a second that a large product reaches, in either library."""
    a, b = torch.randn(2, 1536, 1536).to(dtype)
    libraries: list[Callable[..., object]] = [torch.mm, *[onednn_product] * prefers_onednn()]
    times = []
    for multiply in libraries * 4:
        start = time.perf_counter()
        multiply(a, b)
        times.append(time.perf_counter() - start)
    return 2 * len(a) ** 3 / min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=100, help="a fifth of it at batch 64")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    X = baselines.faces().train.X
    rivals = ["plain loop", *["pythae"] * bool(find_spec("pythae"))]
    own = ["pca2vae float32", *["pca2vae bf16"] * has_native_bf16(torch.device("cpu"))]
    rows = []
    cases = product(range(options.repeats), [len(X), 64], ["ae", "vae"], rivals + own)
    for _, batch, model, contender in cases:  # interleaved, so that a slow minute hits all alike
        epochs = options.epochs if batch == len(X) else max(1, options.epochs // 5)
        measured = in_fresh_process(measure, contender, X, model, epochs, batch)
        case = {"batch": batch, "model": model, "epochs": epochs, "contender": contender}
        rows.append(case | measured)
    grouped = pd.DataFrame(rows).groupby(["batch", "model", "epochs", "contender"], sort=False)
    table = grouped.median()
    rival = table.seconds[table.index.isin(rivals, level="contender")]
    fastest = rival.groupby(["batch", "model", "epochs"]).min()
    shown = {
        "median s": table.seconds.map("{:.2f}".format),
        "range s": grouped.seconds.agg(lambda times: f"{times.min():.2f}-{times.max():.2f}"),
        "speed-up": [f"{fastest[case[:3]] / t:.2f}" for case, t in table.seconds.items()],
        "MSE": table.mse.map("{:.3f}".format),
        "peak MB": table.peak.map("{:.0f}".format),
        "of product rate": table.share.map("{:.0%}".format),
    }
    publish("fit", pd.DataFrame(shown).reset_index())


if __name__ == "__main__":
    main()
