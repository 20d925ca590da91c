"""Time all of `dvc repro --force` beside the plain loop on the same network fits."""

import subprocess
import time

import baselines
from measuring import hardware

from pca2vae.support.settings import compose

if __name__ == "__main__":
    start = time.perf_counter()
    subprocess.run(["dvc", "repro", "--force", "--quiet"], check=True, capture_output=True)
    pipeline, loop = time.perf_counter() - start, 0.0
    for experiment in ("table1", "table2"):
        settings = compose([f"experiment={experiment}"])
        X = baselines.faces(settings.data.resize).train.X
        baselines.plain(X, "ae", 2, 1, len(X))
        for model, epochs in baselines.EPOCHS.items():
            for k in settings.k:
                start = time.perf_counter()
                baselines.plain(X, model, k, epochs, len(X))
                loop += time.perf_counter() - start
    print(hardware())
    print(f"dvc repro {pipeline:.0f} s, plain loop {loop:.0f} s, ratio {pipeline / loop:.2f}")
