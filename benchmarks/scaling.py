"""Time per epoch and memory as the rows grow, with 2,500 features and the default batch."""

import time

import numpy as np
import pandas as pd
from measuring import hardware, in_fresh_process, peak_megabytes

from pca2vae import PCA, Autoencoder


def measure(model: str, rows: int) -> dict[str, object]:
    X = np.random.default_rng(0).standard_normal((rows, 2500), dtype=np.float32)
    epochs = max(4, 160_000 // rows) if model == "ae" else 1
    Autoencoder(10, hidden=(4,), epochs=1, device="cpu").fit(X[:16])
    before = peak_megabytes()
    start = time.perf_counter()
    (Autoencoder(10, epochs=epochs, device="cpu") if model == "ae" else PCA(10)).fit(X)
    seconds = (time.perf_counter() - start) / epochs
    return {
        "model": model,
        "rows": rows,
        "s per epoch or fit": round(seconds, 3),
        "microseconds per row": round(1e6 * seconds / rows),
        "data MB": round(X.nbytes / 2**20),
        "added MB": round(peak_megabytes() - before),
    }


if __name__ == "__main__":
    cases = [(model, rows) for model in ("ae", "pca") for rows in (400, 4000, 40_000)]
    table = pd.DataFrame([in_fresh_process(measure, *case) for case in cases])
    print(f"{hardware()}\n\n{table.to_markdown(index=False)}")
