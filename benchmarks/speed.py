"""Time whole commands: beside the last release, on a busy machine, and as the rows grow."""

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
from measuring import ROOT, Row, run_benchmarks

Command = Sequence[object]

RELEASE = "ed08840"  # version 0.2.0

FIT_PAPERS_AE: Command = [
    sys.executable,
    "-c",
    "import numpy, pca2vae; pca2vae.Autoencoder(10).fit(numpy.random.randn(400, 2500))",
]
OCCUPY_ONE_CORE: Command = [sys.executable, "-c", "while True: pass"]

# The large table's size, and each run on its first rows: (rows, budget in minutes).
LARGE_TABLE_SHAPE = (200_000, 100)
LARGE_TABLE_RUNS = [(20_000, None), (200_000, None), (200_000, 1)]


@contextmanager
def running(command: Command, source: Path | None = None) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command silently until the block ends, with pca2vae from ``source`` if it is given."""
    environment = dict(os.environ)
    if source:
        environment["PYTHONPATH"] = str(source)
    with subprocess.Popen(
        [str(word) for word in command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=ROOT,
        env=environment,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def seconds_to_run(*commands: Command, source: Path | None = None) -> float:
    """Start the commands together, and time them until all have ended."""
    start = time.perf_counter()
    with ExitStack() as stack:
        processes = [stack.enter_context(running(command, source)) for command in commands]
        for process in processes:
            exit_code = process.wait()
            if exit_code != 0:
                raise subprocess.CalledProcessError(exit_code, process.args)
    return time.perf_counter() - start


def compare_command(file: Path, out: Path) -> list[object]:
    """The command line of `pca2vae compare` with its defaults."""
    return [sys.executable, "-m", "pca2vae", "compare", file, "--out", out, "--force"]


def extract_release(folder: Path) -> Path:
    """Write the release's code into ``folder``, and return the path to import it from."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "src", "conf"], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
    return folder / "src"


def seconds_to_verdict_and_end(command: Command) -> tuple[float, float]:
    """When `compare` prints its recommendation, and when it ends."""
    start = time.perf_counter()
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        assert process.stdout is not None
        (verdict_time,) = [
            time.perf_counter() for line in process.stdout if line.startswith("Recommendation")
        ]
    return verdict_time - start, time.perf_counter() - start


def release() -> Iterator[Row]:
    """The seconds of the default `compare`, beside those of the last release."""
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        release_source = extract_release(scratch)
        for name in ("wine", "breast_cancer", "digits"):
            file = scratch / f"{name}.csv"
            public.load_table(name).features.to_csv(file, index=False)
            to_verdict, to_end = seconds_to_verdict_and_end(compare_command(file, scratch / "new"))
            of_release = seconds_to_run(
                compare_command(file, scratch / "old"), source=release_source
            )
            yield {
                "data": name,
                "to the verdict, s": to_verdict,
                "whole command, s": to_end,
                "version 0.2.0, s": of_release,
            }


def busy() -> Iterator[Row]:
    """How much longer three jobs take when they share the machine."""
    yield slowdowns("a fit of the paper's AE", FIT_PAPERS_AE, second_run=FIT_PAPERS_AE)
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "table.csv")
        public.load_table("breast_cancer").features.to_csv(file, index=False)
        yield slowdowns(
            "compare on breast cancer",
            compare_command(file, Path(scratch, "first")),
            second_run=compare_command(file, Path(scratch, "second")),
        )
    # DVC locks the checkout, so it cannot run twice at once.
    yield slowdowns("make", ["dvc", "repro", "--force"], second_run=None)


def slowdowns(job: str, command: Command, second_run: Command | None) -> Row:
    """A command's seconds alone, and its slowdown beside a busy process and ``second_run``."""
    quiet_seconds = seconds_to_run(command)
    with running(OCCUPY_ONE_CORE):
        busy_seconds = seconds_to_run(command)
    two_at_once = None
    if second_run:
        two_at_once = seconds_to_run(command, second_run) / quiet_seconds
    return {
        "job": job,
        "quiet, s": quiet_seconds,
        "beside a busy process": busy_seconds / quiet_seconds,
        "two at once": two_at_once,
    }


def rows() -> Iterator[Row]:
    """The seconds and the peak memory of `compare` on a large curved table."""
    with TemporaryDirectory() as scratch:
        for n_rows, budget in LARGE_TABLE_RUNS:
            file = Path(scratch, f"{n_rows}.csv")
            if not file.exists():
                write_large_table(file, n_rows)
            command = compare_command(file, Path(scratch, "out"))
            if budget:
                command += ["--budget", budget]
            yield {"rows": n_rows, "--budget": budget, **seconds_and_memory(command)}


def write_large_table(file: Path, n_rows: int) -> None:
    """Write the first rows of the large table.

    The values are freed on return. That matters, since a child's peak memory starts at the size
    of its parent.
    """
    values, _ = generated.curved(np.random.default_rng(0), *LARGE_TABLE_SHAPE, shape="sines")
    table = pd.DataFrame(values[:n_rows]).add_prefix("x")
    table.to_csv(file, index=False, float_format="%.5f")


def seconds_and_memory(command: Command) -> Row:
    """Run a command to its end, and measure its time and its peak memory."""
    start = time.perf_counter()
    with running(command) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
    peak_gigabytes = usage.ru_maxrss / 2**20  # Linux counts kilobytes
    return {"seconds": time.perf_counter() - start, "peak, GB": peak_gigabytes}


if __name__ == "__main__":
    run_benchmarks(__doc__, release, busy, rows)
