"""Time 5 seeds x 5 K x {AE, VAE} in stacks, beside the plain loop fitting them one by one."""

import argparse
import time
from itertools import product

import baselines
import numpy as np
import pandas as pd
import torch
from measuring import ROOT

from pca2vae import VAE, Autoencoder
from pca2vae.experiments.scheduling import plan_stacks
from pca2vae.models.neural.fitting import fit_networks

KS = [2, 3, 5, 10, 100]
SEEDS = range(5)
MODELS = {"ae": Autoencoder, "vae": VAE}
PAPER_EPOCHS = {"ae": 300, "vae": 400}


def fit_stacked(
    X: np.ndarray, model: str, epochs: int, device: str, cuda_graph: bool
) -> list[Autoencoder | VAE]:
    """Fit one model at every K and seed, in stacks as large as the device has memory for."""
    estimators = [
        MODELS[model](k, random_state=seed, epochs=epochs, device=device, cuda_graph=cuda_graph)
        for k, seed in product(KS, SEEDS)
    ]
    if device == "cuda":
        stacks = [[estimators[i] for i in indices] for indices in plan_stacks(estimators, *X.shape)]
    else:
        stacks = [estimators]
    for stack in stacks:
        fit_networks(stack, [estimator._check_fit_input(X, None) for estimator in stack])
    return estimators


def reference_bands() -> pd.DataFrame:
    """The ``low`` and ``high`` training error that the CPU gives, by model and K.

    They are Table 2's. K=3 is only in Table 1, whose other resize moves the error a little.
    """
    reference = pd.read_csv(ROOT / "tests/reference/paper.csv").query("statistic == 'mse'")
    return reference.drop_duplicates(["model", "k"], keep="last").set_index(["model", "k"])


def time_stacked(X: np.ndarray, epochs: dict[str, int], device: str, cuda_graph: bool) -> float:
    """The seconds for all fits in stacks. Prints how many of their errors agree with the CPU's."""
    start = time.perf_counter()
    fitted = {model: fit_stacked(X, model, epochs[model], device, cuda_graph) for model in MODELS}
    seconds = time.perf_counter() - start  # a fit ends by copying to the host, so the GPU is done

    bands = reference_bands()
    is_inside = []
    for model, estimators in fitted.items():
        for estimator in estimators:
            band = bands.loc[model, estimator.n_components]
            is_inside.append(band.low <= -estimator.score(X) <= band.high)
    print(
        f"stacked, cuda_graph={cuda_graph}: "
        f"{sum(is_inside)} of {len(is_inside)} errors are inside the CPU's band"
    )
    return seconds


def time_plain_loop(X: np.ndarray, epochs: dict[str, int], device: str) -> float:
    """The seconds for the same fits, made one after another by the plain loop."""
    start = time.perf_counter()
    for model, k, seed in product(MODELS, KS, SEEDS):
        baselines.fit_plain(X, model, k, epochs[model], len(X), seed=seed, device=device)
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def main() -> None:
    """Time the stacks with and without a CUDA graph, and print their speed-ups."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--epochs", type=int, help="in place of the paper's")
    options = parser.parse_args()
    epochs = {model: options.epochs or PAPER_EPOCHS[model] for model in MODELS}
    X = baselines.load_faces("lanczos")  # Table 2's resize

    # The graph goes first, so that the device's warm-up counts against it.
    stacked_seconds = {
        cuda_graph: time_stacked(X, epochs, options.device, cuda_graph)
        for cuda_graph in (True, False)
    }
    plain_seconds = time_plain_loop(X, epochs, options.device)

    if options.device == "cuda":
        print(torch.cuda.get_device_name())
    print(f"plain loop: {plain_seconds:.1f} s")
    for cuda_graph, seconds in stacked_seconds.items():
        speed_up = plain_seconds / seconds
        print(f"stacked, cuda_graph={cuda_graph}: {seconds:.1f} s, {speed_up:.1f} times as fast")


if __name__ == "__main__":
    main()
