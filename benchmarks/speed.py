"""Whole commands, timed: against the first release, beside other work, and as the rows grow."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import generated
import numpy as np
import pandas as pd
import public
from measuring import ROOT, Row, main

RELEASE = "99dc842"
FIT = "import numpy, pca2vae; pca2vae.Autoencoder(10).fit(numpy.random.randn(400, 2500))"


@contextmanager
def running(*command: object, **variables: str) -> Iterator[subprocess.Popen[bytes]]:
    words, quiet = list(map(str, command)), subprocess.DEVNULL
    with subprocess.Popen(
        words, stdout=quiet, stderr=quiet, cwd=ROOT, env=os.environ | variables
    ) as own:
        try:
            yield own
        finally:
            own.kill()


def timed(*commands: Sequence[object], limit: float | None = None, **variables: str) -> float:
    """The seconds until all of ``commands`` have ended, or ``limit`` if that is sooner."""
    start = time.perf_counter()
    with ExitStack() as stack:
        for process in [stack.enter_context(running(*own, **variables)) for own in commands]:
            try:
                assert process.wait(limit) == 0, f"{process.args!r} failed"
            except subprocess.TimeoutExpired:
                break
    return time.perf_counter() - start


def compare(file: Path, out: Path, *flags: object) -> list[object]:
    return [sys.executable, "-m", "pca2vae", "compare", file, "--out", out, "--force", *flags]


def release() -> Iterator[Row]:
    """The default compare. On the images, the release is stopped once it has plainly lost."""
    with TemporaryDirectory() as name:
        scratch = Path(name)
        archive = subprocess.check_output(["git", "archive", RELEASE, "src", "conf"], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=scratch, check=True)
        files = {name: scratch / f"{name}.csv" for name in ("wine", "breast_cancer", "digits")}
        for name, file in files.items():
            public.table(name)[0].to_csv(file, index=False)
        np.save(images := scratch / "images.npy", public.fashion("t10k")[0][:2000])
        for name, file in (files | {"2,000 Fashion-MNIST images": images}).items():
            now = timed(compare(file, scratch / "now"))
            limit = 2.1 * now if file == images else None
            then = timed(
                compare(file, scratch / "then"), limit=limit, PYTHONPATH=str(scratch / "src")
            )
            stopped = bool(limit and then >= limit)
            yield {
                "data": name,
                "now, s": now,
                "release, s": then,
                "ratio": then / now,
                "stopped": stopped,
            }


def busy() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        public.table("breast_cancer")[0].to_csv(file := Path(name, "table.csv"), index=False)
        pairs: dict[str, list[Sequence[object]]] = {
            "a fit of the paper's AE": [[sys.executable, "-c", FIT]] * 2,
            "compare on breast cancer": [compare(file, Path(name, out)) for out in "ab"],
            "make": [["dvc", "repro", "--force"]],  # a checkout has room for one
        }
        for job, commands in pairs.items():
            quiet = timed(commands[0])
            with running(sys.executable, "-c", "while True: pass"):
                crowded = timed(commands[0])
            two = timed(*commands) / quiet if commands[1:] else None
            yield {
                "job": job,
                "quiet, s": quiet,
                "beside a busy process": crowded / quiet,
                "two at once": two,
            }


def rows() -> Iterator[Row]:
    """The default compare on a curved table of 100 columns."""
    with TemporaryDirectory() as name:
        for count, budget in [(20_000, None), (200_000, None), (200_000, 1)]:
            values = generated.curved(np.random.default_rng(0), 200_000, 100, "sines")[:count]
            if not (file := Path(name, f"{count}.csv")).exists():
                pd.DataFrame(values).add_prefix("x").to_csv(file, index=False, float_format="%.5f")
            del values  # a child's peak starts at its parent's size
            start, flags = time.perf_counter(), ["--budget", budget] * bool(budget)
            with running(*compare(file, Path(name, "out"), *flags)) as process:
                _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            seconds, peak = time.perf_counter() - start, usage.ru_maxrss / 2**20
            yield {"rows": count, "--budget": budget, "seconds": seconds, "peak, GB": peak}


if __name__ == "__main__":
    main(__doc__, release, busy, rows)
