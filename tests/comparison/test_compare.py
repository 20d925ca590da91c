import inspect
import json
import re
import shlex
import subprocess
import sys
import time
import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from project import run
from sklearn import decomposition
from sklearn.preprocessing import StandardScaler

from pca2vae import VAE, compare, load
from pca2vae.comparison.evaluation_setup import set_up_evaluation
from pca2vae.comparison.settings import CompareSettings
from pca2vae.io import read
from pca2vae.support.files import lock_folder
from pca2vae.support.settings import model_names

QUICK = ["--k", "2", "--seeds", "1", "--models", "pca", "--transform", "none"]


@pytest.mark.usefixtures("blank_figures")
def test_held_out_error_is_scikit_learns(cli, table, tmp_path):
    cli("compare", table, "--out", tmp_path / "out", "--label", "kind", "--holdout", "0.2", *QUICK)
    settings = CompareSettings(holdout=0.2)
    dataset = read(table, label="kind")
    ((_, held_out),) = set_up_evaluation(dataset, settings).cv.splits
    assert len(held_out) == 12
    test = np.isin(np.arange(60), held_out)
    values = pd.read_csv(table).iloc[:, 2:].to_numpy()
    X = StandardScaler().fit(values[~test]).transform(values)
    pca = decomposition.PCA(2).fit(X[~test])
    errors = np.square(pca.inverse_transform(pca.transform(X)) - X).mean(axis=1)
    found = pd.read_csv(tmp_path / "out/results.csv").set_index("split").mse.to_dict()
    assert found == pytest.approx({"train": errors[~test].mean(), "test": errors[test].mean()})


@pytest.mark.usefixtures("blank_figures")
def test_without_held_out_rows_there_is_no_verdict(cli, table, tmp_path):
    done = cli("compare", table, "--out", tmp_path / "out", "--holdout", "0", *QUICK)
    assert "No recommendation: no rows were held out" in done.out
    assert list(pd.read_csv(tmp_path / "out/results.csv").split) == ["train"]


def test_every_model_runs_on_colour_images(cli, tmp_path, rng):
    for number in range(10):
        Image.fromarray(rng.integers(0, 256, (9, 7, 3), np.uint8)).save(tmp_path / f"{number}.png")
    names = set(model_names()) - {"graph"}
    models = ["--models", ",".join(names), "--likelihood", "bernoulli", "--holdout", "0.2"]
    options = ["--k", "1", "--seeds", "1", "--epochs", "1", "--size", "6x4", *models]
    assert cli("compare", tmp_path, "--out", tmp_path / "out", *options).error is None
    assert set(pd.read_csv(tmp_path / "out/results.csv").model) == names
    cli("sample", tmp_path / "out/models/conv-k1-seed0.safetensors", "--out", tmp_path / "new")
    assert Image.open(tmp_path / "new/sample-1.png").size == (6, 4)


@pytest.mark.usefixtures("blank_figures")
def test_another_runs_results_are_kept_unless_forced(cli, table, tmp_path):
    out = tmp_path / "out"
    cli("compare", table, "--out", out, *QUICK)
    (out / "models/mine.safetensors").write_text("mine")
    before = (out / "results.csv").read_bytes()
    assert "Resumed from" in cli("compare", table, "--out", out, *QUICK).err
    assert "--force" in cli("compare", table, "--out", out, *QUICK, "--k", "3").error
    pd.read_csv(table).replace({"x1": {pd.read_csv(table).x1[0]: 0}}).to_csv(table, index=False)
    assert "--force" in cli("compare", table, "--out", out, *QUICK).error
    assert cli("compare", table, "--out", out, *QUICK, "--k", "99", "--force").error
    assert (out / "results.csv").read_bytes() == before
    assert cli("compare", table, "--out", out, *QUICK, "--k", "3", "--force").error is None
    assert {path.stem for path in (out / "models").iterdir()} == {"mine", "pca-k3-seed0"}


@pytest.mark.usefixtures("blank_figures")
def test_force_refits_a_finished_run_and_resumes_an_unfinished_one(cli, table, tmp_path):
    command = ["compare", table, "--out", tmp_path / "out", *QUICK, "--force"]
    cli(*command)
    again = cli(*command)
    assert again.error is None
    assert "Resumed from" not in again.err
    (tmp_path / "out/report.html").unlink()
    assert "Resumed from" in cli(*command).err


@pytest.mark.parametrize("name", ["report.html", "losses.png", "pca2vae.json"])
def test_a_file_that_compare_did_not_write_is_never_replaced(cli, table, tmp_path, name):
    (tmp_path / name).write_text("[]")
    error = cli("compare", table, "--out", tmp_path, *QUICK, "--force").error
    assert name in error
    assert "did not write" in error
    assert (tmp_path / name).read_text() == "[]"


@pytest.mark.usefixtures("blank_figures")
def test_neither_the_input_nor_a_bystander_is_lost(cli, table, tmp_path):
    mine = [tmp_path / name for name in (".progress/mine", ".lock", ".partial-1.csv")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    for _ in range(2):
        assert cli("compare", table, "--out", tmp_path, *QUICK, "--force").error is None
    assert [path.read_text() for path in mine] == ["mine"] * 3
    results = table.replace(tmp_path / "results.csv")
    before = results.read_bytes()
    assert "input itself" in cli("compare", results, "--out", tmp_path, *QUICK, "--force").error
    assert results.read_bytes() == before


def test_a_label_folder_cannot_be_the_output(cli, tmp_path, rng):
    for number in range(8):
        (folder := tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (4, 4), np.uint8)).save(folder / f"{number}.png")
    assert "of the data itself" in cli("compare", tmp_path, "--out", folder, *QUICK).error


@pytest.mark.usefixtures("blank_figures")
def test_a_diverging_fit_is_named_and_the_others_are_reported(cli, table, tmp_path, monkeypatch):
    def spoil(self, network, *_):
        if self.n_components == 3:
            network.log_var.bias.data.fill_(1e4)

    monkeypatch.setattr(VAE, "initialize", spoil)
    options = ["--models", "pca,vae", "--k", "2,3", "--seeds", "1", "--epochs", "2"]
    done = cli("compare", table, "--out", tmp_path / "out", *options)
    assert done.error is None
    assert "vae-k3-seed0 failed" in done.out
    assert "vae-k3-seed0 failed" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    fits = pd.read_csv(tmp_path / "out/results.csv").query("split == 'test'")
    assert list(zip(fits.model, fits.k, strict=True)) == [("pca", 2), ("pca", 3), ("vae", 2)]


@pytest.mark.parametrize("row", [0, 3, 4])
@pytest.mark.usefixtures("blank_figures")
def test_a_fill_value_is_no_traceback(cli, X, tmp_path, row):
    X[row, 1] = 9.96921e36
    np.save(tmp_path / "data.npy", X / 100)
    options = ["--k", "2", "--seeds", "1", "--epochs", "2"]
    assert cli("compare", tmp_path / "data.npy", "--out", tmp_path / "out", *options).error is None


def test_two_runs_cannot_share_a_folder(cli, table, tmp_path):
    with lock_folder(tmp_path / "out"):
        assert "another run" in cli("compare", table, "--out", tmp_path / "out", *QUICK).error


@pytest.mark.usefixtures("blank_figures")
def test_a_killed_run_goes_on_to_the_same_bits(cli, table, tmp_path):
    fits = ["--k", "2", "--seeds", "2", "--models", "pca,vae", "--epochs", "6"]
    options = ["compare", str(table), *fits, "--holdout", "0.3", "--out"]
    # The child stalls after its third checkpoint, so that the kill surely lands inside the fit.
    child = f"""
import pathlib, time
from pca2vae.cli import main
from pca2vae.experiments import runner
from pca2vae.training.checkpoint import Checkpoint
runner.MIN_SECONDS_TO_STORE = 0  # so that there are finished fits to resume from too
save = Checkpoint.save_if_due
def stall(self, optimizer):
    self.due = 0
    save(self, optimizer)
    if len(self.runs[0].history) == 3:
        pathlib.Path("stalled").touch()
        time.sleep(600)
Checkpoint.save_if_due = stall
main({[*options, "killed"]!r})
"""
    with subprocess.Popen([sys.executable, "-c", child], cwd=tmp_path) as process:
        try:
            while not (tmp_path / "stalled").exists():
                assert process.poll() is None
                time.sleep(0.05)
        finally:
            process.kill()
    assert list((tmp_path / "killed/.progress").glob("*.checkpoint"))
    assert "Resumed from" in cli(*options, tmp_path / "killed").err
    cli(*options, tmp_path / "whole")
    folders = [tmp_path / "killed", tmp_path / "whole"]
    for name in ("models/vae-k2-seed0.safetensors", "model.safetensors", "verdict.json"):
        assert len({(out / name).read_bytes() for out in folders}) == 1
    tables = [pd.read_csv(out / "results.csv").drop(columns="fit_seconds") for out in folders]
    pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--k", "13", "--label", "kind"], "Pass --k with values from 1 to 12"),
        (["--label", "knid"], 'no column "knid"'),
        (["--models", "pca,umap"], "'umap' is not one of"),
        (["--models", ""], "'' is not one of"),
        (["--models", "conv"], "conv: This model needs images"),
        (["--holdout", "20"], "holdout=20.0 must be"),
        (["--models", "graph"], "needs edges"),
        (["--goal", "predict"], "needs a label"),
        (["--goal", "outliers", "--label", "kind"], "commonest value"),
        (["--group", "kind"], "3 groups are too few"),
        (["--size", "8x8"], "--size is for images"),
    ],
)
def test_a_user_error_is_one_line_and_writes_nothing(cli, table, tmp_path, options, message):
    error = cli("compare", table, "--out", tmp_path / "out", *options).error
    assert message in error
    assert "\n" not in error
    assert not (tmp_path / "out").exists()


def test_errors_exit_non_zero_without_a_traceback(tmp_path):
    done = run("pca2vae", "compare", "absent.csv", "--out", "out", cwd=tmp_path, check=False)
    assert (done.returncode, done.stderr) == (1, "error: absent.csv: no such file or folder.\n")


def test_each_flag_is_an_argument_with_the_same_meaning(cli):
    flags = set(re.findall(r"^  --([a-z-]+)", cli("compare", "--help").out, re.MULTILINE))
    arguments = set(inspect.signature(compare).parameters)
    only_in_python = {"data", "verdict_only", "verbose", "command"}
    names = {flag.replace("jobs", "n_jobs").replace("-", "_") for flag in flags}
    assert names == arguments - only_in_python
    assert all(f"\n{name}: " in compare.__doc__ for name in arguments - {"data"})
    with pytest.raises(TypeError, match="epoch"):
        compare("absent.csv", epoch=3)


def test_the_first_releases_files_are_all_written_beside_the_answer(cli, table, tmp_path):
    done = cli("compare", table, "--out", tmp_path / "out", "--epochs", "1")
    written = {
        path.relative_to(tmp_path / "out").as_posix() for path in (tmp_path / "out").rglob("*.*")
    }
    fits = product(["pca", "ae", "vae", "best"], [2, 3, 6], range(3))
    assert {name for name in written if name.startswith("models/")} == {
        "models/{}-k{}-seed{}.safetensors".format(*fit) for fit in fits
    }
    assert {
        "results.csv",
        "report.html",
        "errors.png",
        "codes.png",
        "losses.png",
        "components.png",
    } <= written
    verdict = json.loads((tmp_path / "out/verdict.json").read_text())
    _, *command = shlex.split(
        next(line for line in done.out.splitlines() if "pca2vae encode" in line)
    )
    codes = cli(*command[:-2]).out
    assert codes.splitlines()[0].endswith(",".join([f"z{verdict['k']}", *verdict["kept"]]))
    assert verdict["k"] in verdict["tried"][verdict["model"]]
    assert verdict["rows_scored"] == 60
    refitted = load(tmp_path / "out/model.safetensors").preprocessing_
    assert refitted.mean[-1] == pytest.approx(pd.read_csv(table).x11.mean(), abs=1e-6)


def test_from_python_it_leaves_no_file_until_saved_and_leaves_its_host_alone(tmp_path, X):
    pd.DataFrame(X).add_prefix("x").to_pickle(tmp_path / "frame")
    program = """
import os, hydra, matplotlib, pandas, torch, pca2vae
with hydra.initialize(version_base="1.3"):
    host = lambda: (matplotlib.rcParams["font.size"], torch.get_num_threads(), dict(os.environ))
    import sklearn
    torch.optim.Adam([torch.ones(1)])  # both libraries set variables of their own
    torch.set_num_threads(2)
    before, frame = host(), pandas.read_pickle("frame")
    result = pca2vae.compare(frame, models=["pca", "ae"], k=[2, 3], seeds=1, epochs=1, holdout=0.3)
    assert os.listdir() == ["frame"]
    result.save("saved")
    assert host() == before
    assert hydra.core.global_hydra.GlobalHydra.instance().is_initialized()
again = pca2vae.load_pipeline("saved/model.safetensors")
assert (again.transform(frame) == result.pipeline.transform(frame.iloc[:, ::-1])).all()
assert "<strong>Recommendation" in result._repr_html_()
"""
    run(sys.executable, "-c", program, cwd=tmp_path)
    assert len(list(tmp_path.glob("saved/models/*"))) == 4


def test_a_budget_that_is_too_short_gives_the_linear_answer_and_no_false_verdict(rng):
    curved = np.sin(rng.uniform(-3, 3, (300, 1)) @ rng.standard_normal((1, 6)))
    with pytest.warns(UserWarning, match="The budget cut"):
        result = compare(curved, budget=1e-6)
    assert (result.verdict, result.model) == ("undecided", "ppca")


@pytest.mark.parametrize(("flag", "n_rows"), [("--skip", 58), ("--keep", 60)])
@pytest.mark.usefixtures("blank_figures")
def test_the_printed_command_reads_the_rows_that_were_compared(cli, X, tmp_path, flag, n_rows):
    frame = pd.DataFrame(X[:, :4] + 50, columns=list("äbcd")).rename("S{}".format)
    frame = frame.rename({"S59": "Total"}).round(2)  # a firm of that name, or a total?
    frame.iloc[3, 0] = 7
    frame.to_csv(tmp_path / "t.csv", sep=";", decimal=",", encoding="cp1252")
    reading = ["--encoding", "cp1252", "--na-values", "7", "--missing", "drop", flag, "60,61"]
    done = cli("compare", tmp_path / "t.csv", "--out", tmp_path / "out", *QUICK, *reading)
    (line,) = (line for line in done.out.splitlines() if "pca2vae encode" in line)
    codes = cli(*shlex.split(line)[1:-2]).out
    assert len(codes.splitlines()[1:]) == n_rows - 1  # one is dropped for its 7


def test_the_callers_filters_of_warnings_outlive_what_the_workers_do_to_them(X):
    class Forgetful(decomposition.PCA):
        def fit(self, X, y=None):
            warnings.resetwarnings()
            warnings.simplefilter("default")
            return super().fit(X)

    warnings.filterwarnings("error", "of the caller")
    before = list(warnings.filters)
    result = compare(X, models=[Forgetful()], k=2, seeds=1, goal="compress")
    assert "Forgetful" in set(result.results.model)
    assert [each for each in before if each not in warnings.filters] == []
