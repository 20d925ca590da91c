"""Time the paper's fits and `compare` on a CUDA card."""

import time
from collections.abc import Iterator
from itertools import product

import baselines
import numpy as np
import pandas as pd
import public
import torch
from measuring import ROOT, Row, lowest_error, run_benchmarks

from pca2vae import VAE, Autoencoder, compare
from pca2vae.data import olivetti
from pca2vae.data.prepared import prepare
from pca2vae.experiments.stacking import fit_stack, plan_stacks
from pca2vae.training.watcher import Watcher

KS = [2, 3, 5, 10, 100]
SEEDS = range(5)
PRECISIONS = ["float64", "float32", "bf16"]
MODELS = {"ae": Autoencoder, "vae": VAE}
PAPER_EPOCHS = {"ae": 300, "vae": 400}

Fitted = dict[str, list[Autoencoder | VAE]]


def gpu_fits() -> Iterator[Row]:
    """The seconds of 5 seeds x 5 K x {AE, VAE} in stacks, beside a plain loop over the fits."""
    X = prepare(olivetti.load(baselines.IMAGE_SIZE, "lanczos"), "olivetti").train.X  # Table 2's
    warm_up(X.astype(np.float32))
    plain_seconds = time_plain_loop(X.astype(np.float32))
    yield {
        "training": "plain loop",
        "precision": "float32",
        "seconds": plain_seconds,
        "speed-up": 1,
    }

    for precision, cuda_graph in product(PRECISIONS, [False, True]):
        start = time.perf_counter()
        fitted = {model: fit_stacked(X, model, precision, cuda_graph) for model in MODELS}
        seconds = time.perf_counter() - start  # a fit ends by copying to the host
        yield {
            "training": "stacked, with a CUDA graph" if cuda_graph else "stacked",
            "precision": precision,
            "seconds": seconds,
            "speed-up": plain_seconds / seconds,
            "largest relative difference from Table 2": difference_from_table_2(fitted, X),
        }


def warm_up(X: np.ndarray) -> None:
    """Load CUDA's libraries, which would otherwise count against the first row."""
    baselines.fit_plain(X, "vae", k=2, epochs=2, batch_size=len(X), device="cuda")
    for precision in PRECISIONS:
        VAE(epochs=2, device="cuda", precision=precision).fit(X)


def time_plain_loop(X: np.ndarray) -> float:
    """The seconds for all fits, made one after another by the plain loop."""
    start = time.perf_counter()
    for model, k, seed in product(MODELS, KS, SEEDS):
        baselines.fit_plain(X, model, k, PAPER_EPOCHS[model], len(X), seed=seed, device="cuda")
    torch.cuda.synchronize()
    return time.perf_counter() - start


def fit_stacked(
    X: np.ndarray, model: str, precision: str, cuda_graph: bool
) -> list[Autoencoder | VAE]:
    """Fit one model at every K and seed, in stacks as large as the card has memory for."""
    estimators = [
        MODELS[model](
            k,
            random_state=seed,
            epochs=PAPER_EPOCHS[model],
            device="cuda",
            precision=precision,
            cuda_graph=cuda_graph,
        )
        for k, seed in product(KS, SEEDS)
    ]
    for indices in plan_stacks(estimators, *X.shape):
        stack = [estimators[index] for index in indices]
        fit_stack(stack, [(X, None, None)] * len(stack), [Watcher()] * len(stack))
    return estimators


def difference_from_table_2(fitted: Fitted, X: np.ndarray) -> float:
    """How far the errors of seed 0 are from the CPU's, which `make regression` compares with."""
    reference = pd.read_csv(ROOT / "tests/reference/paper.csv")
    cells = reference.query("experiment == 'table2' and statistic == 'mse'")
    expected = cells.set_index(["model", "k"]).value
    return max(
        abs(-estimator.score(X) / expected[model, estimator.n_components] - 1)
        for model, estimators in fitted.items()
        for estimator in estimators
        if estimator.random_state == 0 and (model, estimator.n_components) in expected
    )


def gpu_compare() -> Iterator[Row]:
    """The seconds and the answer of `compare` with its defaults, on the CPU and on the card."""
    warm_up(baselines.load_faces())
    inputs = {
        "wine": public.load_table("wine").features,
        "digits": public.load_table("digits").features,
        "400 faces of 64 x 64": olivetti.fetch(),
    }
    for (name, data), device in product(inputs.items(), ["cpu", "cuda"]):
        start = time.perf_counter()
        result = compare(data, device=device)
        yield {
            "data": name,
            "device": device,
            "seconds": time.perf_counter() - start,
            "verdict": result.verdict,
            "K": result.k,
            "lowest error": lowest_error(result.results),
        }


if __name__ == "__main__":
    run_benchmarks(__doc__, gpu_fits, gpu_compare)
