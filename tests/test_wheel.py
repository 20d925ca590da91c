"""The wheel holds every file of the package, and works without the checkout."""

import re
import sys
import zipfile

import pandas as pd
import pytest
from project import ROOT, SOURCE, copy_project, edit, leave_figures_blank, run
from sklearn.datasets import load_wine

import pca2vae

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]

PAGE = (ROOT / "docs/pipelines.md").read_text(encoding="utf-8")
INIT, MODEL_CODE, MODEL_SETTINGS, *_ = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)


def names_in_wheel(folder, package):
    """The name that each file of a folder should have, when the folder ships as ``package``."""
    return {
        f"{package}/{path.relative_to(folder).as_posix()}"
        for path in folder.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(*PIP, "wheel", *OFFLINE, copy_project(folder / "source"), cwd=folder)
    (wheel,) = folder.glob("*.whl")
    run(*PIP, "install", *OFFLINE, "--target", "installed", wheel, cwd=folder)
    return wheel


def test_the_wheel_holds_every_file_and_runs_outside_the_checkout(wheel, tmp_path):
    shipped = set(zipfile.ZipFile(wheel).namelist())
    assert names_in_wheel(ROOT / "src/pca2vae", "pca2vae") <= shipped
    assert names_in_wheel(SOURCE / "conf", "pca2vae/conf") <= shipped

    def run_in_shell(script, cwd):
        return run("sh", "-ec", script, cwd=cwd, PYTHONPATH=str(wheel.parent / "installed")).stdout

    load_wine(as_frame=True).frame.to_csv(tmp_path / "wine.csv", index=False)
    compare = "pca2vae compare wine.csv --out out --k 2 --epochs 1 --seeds 1 --holdout 0.3"
    assert "Recommendation" in run_in_shell(compare, tmp_path)

    leave_figures_blank(wheel.parent / "installed/pca2vae")
    init, rest = INIT.split("\n", maxsplit=1)
    run_in_shell(init, tmp_path)
    project = tmp_path / "wines"
    edit(project / "conf/config.yaml", "[2, 3, 5, 10]", "[2, 10]")
    edit(project / "conf/config.yaml", "[0, 1, 2]", "[0]")
    run_in_shell(rest, tmp_path)
    results = pd.read_csv(project / "outputs/results.csv", dtype={"commit": str})
    assert set(results.commit) == {pca2vae.__version__}  # so it was not the checkout that ran
    assert len(results) == 3 * 2 * 2  # models, K and splits
    assert {path.stem for path in project.glob("outputs/figure*")} == {"figure9", "figure10"}

    (project / "conf/model/capacity.py").write_text(MODEL_CODE)
    (project / "conf/model/capacity.yaml").write_text(MODEL_SETTINGS)
    (project / "outputs/notes.txt").write_text("mine")
    assert run_in_shell("dvc repro", project).count("is finished") == 3
    assert (project / "outputs/notes.txt").read_text() == "mine"
    _caption, _, header, *_ = (project / "outputs/summary.md").read_text("utf-8").splitlines()
    assert header.replace("|", " ").split() == ["K", "PCA", "AE", "VAE", "capacity"]
    summary = pd.read_csv(project / "outputs/summary.csv").query("split == 'train' and k == 10")
    kl = summary.set_index("model").kl_mean
    assert kl["capacity"] < kl["vae"] / 2
