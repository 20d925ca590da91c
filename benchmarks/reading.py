"""Time reading a table beside pandas on the same file."""

import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measuring import Row, main

from pca2vae.io import read


def measure(folder: Path, rows: int, kind: str) -> Row:
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.standard_normal((rows, 100))).add_prefix("x")
    path = folder / ("table.parquet" if kind == "Parquet" else "table.csv")
    if "empty" in kind:
        frame = frame.mask(generator.random(frame.shape) < 0.001)
    (frame.to_parquet if kind == "Parquet" else frame.to_csv)(path, index=False)
    readers = pd.read_parquet if kind == "Parquet" else pd.read_csv, read
    times = [[timeit.timeit(partial(one, path), number=1) for one in readers] for _ in range(3)]
    theirs, ours = np.median(times, axis=0)
    return {
        "file": kind,
        "rows": rows,
        "pandas, s": theirs,
        "ours, s": ours,
        "ratio": ours / theirs,
    }


def reading() -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        for rows in (20_000, 200_000):
            for kind in ("CSV", "CSV, 0.1% empty", "Parquet"):
                yield measure(Path(scratch), rows, kind)


if __name__ == "__main__":
    main(__doc__, reading)
