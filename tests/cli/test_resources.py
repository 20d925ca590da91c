"""What a command loads, and how many threads it allows, in a process of its own."""

import json
import sys

import pytest
from project import run

# Runs the commands that are given as JSON. Whenever one prints, the size of each pool of threads is
# noted. By the last line, that includes any library that was loaded along the way.
RUN_COMMANDS = """
import contextlib, io, json, sys
from pca2vae.cli import main

threads = {}

class Output(io.StringIO):
    def write(self, text):
        if "torch" in sys.modules:
            import pyarrow, threadpoolctl, torch
            pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
            threads[command[0]] = [*pools, torch.get_num_threads(), pyarrow.cpu_count()]
        return len(text)

for command in json.loads(sys.argv[1]):
    with contextlib.redirect_stdout(Output()), contextlib.redirect_stderr(Output()):
        try:
            main(command)
        except SystemExit as stop:
            assert not stop.code, stop.code
print(json.dumps({"modules": list(sys.modules), "threads": threads}))
"""
TWO_THREADS = {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}


def run_commands(commands, folder):
    script = [sys.executable, "-c", RUN_COMMANDS, json.dumps(commands)]
    return json.loads(run(*script, cwd=folder, **TWO_THREADS).stdout)


@pytest.fixture(scope="module")
def on_one_core(tmp_path_factory):
    """What `outliers` and `impute` load, and their threads, with --jobs 1."""
    folder = tmp_path_factory.mktemp("one core")
    rows = [f"{number},{number**2}" for number in range(12)]
    (folder / "table.csv").write_text("\n".join(["a,b", *rows, "5.5,"]))
    commands = [
        [name, "table.csv", "--out", f"{name}.csv", "--jobs", "1"]
        for name in ("outliers", "impute")
    ]
    return run_commands(commands, folder)


def test_help_and_version_load_neither_torch_nor_matplotlib(tmp_path):
    commands = [["--help"], ["--version"], ["impute", "--help"], ["outliers", "--help"]]
    modules = run_commands(commands, tmp_path)["modules"]
    assert "pca2vae.cli" in modules
    assert not {"torch", "matplotlib"} & set(modules)


def test_impute_and_outliers_load_no_network_and_no_figure(on_one_core):
    modules = on_one_core["modules"]
    assert "pca2vae.apply.impute" in modules
    assert not {"pca2vae.models.neural", "pca2vae.training", "matplotlib"} & set(modules)


@pytest.mark.parametrize("command", ["outliers", "impute"])
def test_one_job_leaves_every_library_one_thread(on_one_core, command):
    assert set(on_one_core["threads"][command]) == {1}
