"""Time reading a table beside pandas on the same file."""

import timeit
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measuring import publish

from pca2vae.data.readers import read


def measure(folder: Path, rows: int, kind: str) -> dict[str, object]:
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.standard_normal((rows, 100))).add_prefix("x")
    path = folder / ("table.parquet" if kind == "Parquet" else "table.csv")
    if "empty" in kind:
        frame = frame.mask(generator.random(frame.shape) < 0.001)
    (frame.to_parquet if kind == "Parquet" else frame.to_csv)(path, index=False)
    readers = pd.read_parquet if kind == "Parquet" else pd.read_csv, partial(read, missing="mean")
    times = [[timeit.timeit(partial(one, path), number=1) for one in readers] for _ in range(7)]
    theirs, ours = np.median(times, axis=0)
    return {
        "file": kind,
        "rows": rows,
        "pandas, s": theirs,
        "ours, s": ours,
        "ratio": ours / theirs,
    }


if __name__ == "__main__":
    kinds = ("CSV", "CSV, 0.1% empty", "Parquet")
    with TemporaryDirectory() as scratch:
        found = [measure(Path(scratch), n, kind) for n in (20_000, 200_000) for kind in kinds]
    publish("reading", pd.DataFrame(found))
