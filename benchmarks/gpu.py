"""Time 5 seeds x 5 K x {AE, VAE} in groups, beside the plain loop run in turn on that device."""

import argparse
import time
from itertools import product

import baselines
import pandas as pd
import torch

from pca2vae import VAE, Autoencoder
from pca2vae.experiments.scheduling import bundles
from pca2vae.models.neural.fitting import fit_networks

KS, SEEDS = [2, 3, 5, 10, 100], range(5)
CASES = list(product(KS, SEEDS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--epochs", type=int, help="in place of the paper's")
    options = parser.parse_args()
    epochs = {model: options.epochs or own for model, own in baselines.EPOCHS.items()}
    X = baselines.faces("lanczos").train.X
    reference = pd.read_csv("tests/reference/paper.csv").query("statistic == 'mse'")
    # Table 2's bands, and Table 1's for K=3, where the other resize moves the error a little.
    bands = reference.drop_duplicates(["model", "k"], keep="last").set_index(["model", "k"])

    seconds = {}
    for graph in (True, False):  # first, so that the device's warm-up counts against the graph
        start, fitted = time.perf_counter(), []
        for model, kind in {"ae": Autoencoder, "vae": VAE}.items():
            settings = {"epochs": epochs[model], "device": options.device, "cuda_graph": graph}
            members = [kind(k, random_state=seed, **settings) for k, seed in CASES]
            on_cuda = options.device == "cuda"
            for bundle in bundles(members, *X.shape) if on_cuda else [list(range(len(members)))]:
                stack = [members[at] for at in bundle]
                fit_networks(stack, [member._start_fit(X, None) for member in stack])
            fitted += [(model, member) for member in members]
        name = f"grouped, cuda_graph={graph}"
        seconds[name] = time.perf_counter() - start  # a fit ends by copying to the host
        inside = sum(
            bands.low[model, own.n_components]
            <= -own.score(X)
            <= bands.high[model, own.n_components]
            for model, own in fitted
        )
        print(f"{name}: {inside} of {len(fitted)} errors are inside the CPU's band")

    start = time.perf_counter()
    for model, (k, seed) in product(epochs, CASES):
        baselines.plain(X, model, k, epochs[model], len(X), seed, options.device)
    if options.device == "cuda":
        torch.cuda.synchronize()
        print(torch.cuda.get_device_name())
    loop = time.perf_counter() - start
    print(f"plain loop: {loop:.1f} s")
    for name, own_seconds in seconds.items():
        print(f"{name}: {own_seconds:.1f} s, {loop / own_seconds:.1f} times as fast")


if __name__ == "__main__":
    main()
