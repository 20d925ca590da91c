"""What a command loads, and how many threads it allows, in a process of its own."""

import json
import sys

import pytest
from project import run

from pca2vae import PCA, Autoencoder, FactorAnalysis
from pca2vae.data.prepared import prepare
from pca2vae.io import read

# Runs the commands that are given as JSON. Whenever one prints, the size of each pool of threads is
# noted. By the last line, that includes any library that was loaded along the way.
RUN_COMMANDS = """
import contextlib, io, json, sys
from pca2vae.cli import main

threads = {}

class Output(io.StringIO):
    def write(self, text):
        if "sklearn" in sys.modules:
            import pyarrow, threadpoolctl
            pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
            threads[command[0]] = [*pools, pyarrow.cpu_count()]
        return len(text)

for command in json.loads(sys.argv[1]):
    with contextlib.redirect_stdout(Output()), contextlib.redirect_stderr(Output()):
        try:
            main(command)
        except SystemExit as stop:
            assert not stop.code, stop.code
print(json.dumps({"modules": list(sys.modules), "threads": threads}))
"""
# A worker fits PCA before torch is imported, and then a network.
FIT_NETWORK_LATE = """
import json, sys
import numpy as np
import pca2vae
from pca2vae.data.prepared import prepare
from pca2vae.experiments.fits import plan_fits
from pca2vae.experiments.runner import FitRunner
from pca2vae.io import read

data = prepare(read(np.random.default_rng(0).normal(size=(40, 4))), "files")
threads = {}
with FitRunner(threads=1).open() as runner:
    (result,) = runner.submit(plan_fits("pca", pca2vae.PCA, {}, [2], [0], data))()
    threads["pca"] = result.rows[0]["threads"]
    assert "torch" not in sys.modules
    import torch
    torch.set_num_threads(2)
    settings = {"epochs": 1, "hidden": [4]}
    (result,) = runner.submit(plan_fits("ae", pca2vae.Autoencoder, settings, [2], [0], data))()
    threads["network"] = result.rows[0]["threads"]
    threads["caller"] = torch.get_num_threads()
threads["afterwards"] = torch.get_num_threads()
print(json.dumps(threads))
"""
# Imputes with a saved network, and notes the threads of torch while the network predicts.
IMPUTE_WITH_NETWORK = """
import sys
from pca2vae.apply import impute
from pca2vae.cli import main

predict = impute._predict

def print_threads_and_predict(*arguments):
    print(sys.modules["torch"].get_num_threads())
    return predict(*arguments)

impute._predict = print_threads_and_predict
main(["impute", "network.safetensors", "table.csv", "--out", "filled.csv", "--jobs", "1"])
"""
TWO_THREADS = {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}


def run_commands(commands, folder):
    script = [sys.executable, "-c", RUN_COMMANDS, json.dumps(commands)]
    return json.loads(run(*script, cwd=folder, **TWO_THREADS).stdout)


def write_table_with_a_gap(folder):
    rows = [f"{number},{number**2}" for number in range(12)]
    (folder / "table.csv").write_text("\n".join(["a,b", *rows, "5.5,"]))


def save_fitted(model, table, path):
    data = prepare(read(table), "files")
    model.fit(data.train.X, preprocessing=data.preprocessing).save(path)


@pytest.fixture(scope="module")
def on_one_core(tmp_path_factory):
    """What `outliers` and `impute` load, and their threads, with --jobs 1."""
    folder = tmp_path_factory.mktemp("one core")
    write_table_with_a_gap(folder)
    commands = [
        [name, "table.csv", "--out", f"{name}.csv", "--jobs", "1"]
        for name in ("outliers", "impute")
    ]
    return run_commands(commands, folder)


def test_help_and_version_load_nothing_heavy(tmp_path):
    commands = [["--help"], ["--version"], ["impute", "--help"], ["outliers", "--help"]]
    modules = run_commands(commands, tmp_path)["modules"]
    assert "pca2vae.cli" in modules
    assert not {"numpy", "hydra"} & set(modules)


def test_impute_and_outliers_load_no_network_and_no_figure(on_one_core):
    modules = on_one_core["modules"]
    assert "pca2vae.apply.impute" in modules
    assert not {"torch", "pca2vae.training.loop", "matplotlib"} & set(modules)


def test_a_text_file_loads_no_library_for_workbooks(on_one_core):
    assert "openpyxl" not in on_one_core["modules"]


@pytest.mark.parametrize("command", ["outliers", "impute"])
def test_one_job_leaves_every_library_one_thread(on_one_core, command):
    assert set(on_one_core["threads"][command]) == {1}


def test_comparing_linear_models_loads_no_torch(table):
    command = ["compare", table.name, "--label", "kind", "--ignore", "who", "--models", "pca"]
    options = ["--k", "2", "--seeds", "1", "--out", "out"]
    modules = run_commands([[*command, *options]], table.parent)["modules"]
    assert "pca2vae.comparison.reporting" in modules
    assert "torch" not in modules


def test_applying_a_linear_model_loads_no_torch(tmp_path):
    write_table_with_a_gap(tmp_path)
    save_fitted(PCA(1), tmp_path / "table.csv", tmp_path / "pca.safetensors")
    save_fitted(FactorAnalysis(1), tmp_path / "table.csv", tmp_path / "ppca.safetensors")
    commands = [
        [name, f"{model}.safetensors", "table.csv", "--out", f"{name}-{model}.csv"]
        for model in ("pca", "ppca")
        for name in ("encode", "reconstruct", "impute")
    ]
    assert "torch" not in run_commands(commands, tmp_path)["modules"]


def test_the_runner_limits_torch_though_it_is_imported_after_the_workers_started(tmp_path):
    output = run(sys.executable, "-c", FIT_NETWORK_LATE, cwd=tmp_path, **TWO_THREADS).stdout
    assert json.loads(output) == {"pca": 1, "network": 1, "caller": 1, "afterwards": 2}


def test_one_job_limits_torch_though_it_is_imported_with_the_saved_network(tmp_path):
    write_table_with_a_gap(tmp_path)
    network = Autoencoder(1, hidden=[4], epochs=1)
    save_fitted(network, tmp_path / "table.csv", tmp_path / "network.safetensors")
    output = run(sys.executable, "-c", IMPUTE_WITH_NETWORK, cwd=tmp_path, **TWO_THREADS).stdout
    assert output.split() == ["1"]
