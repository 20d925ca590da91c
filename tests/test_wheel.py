"""The wheel holds every file of the package, and works without the checkout."""

import os
import site
import sys
import sysconfig
import zipfile

import pandas as pd
from project import ROOT, SOURCE, copy_project, run

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def names_in_wheel(folder, package):
    """The name that each file of a folder should have, when the folder ships as ``package``."""
    return {
        f"{package}/{path.relative_to(folder).as_posix()}"
        for path in folder.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def run_installed(installed, *arguments, cwd):
    """Run Python with the pca2vae in the folder ``installed``, and no other."""
    search_path = [str(installed), sysconfig.get_path("stdlib"), *site.getsitepackages()]
    # -S skips .pth files, so the dependencies are found and the editable checkout is not.
    return run(sys.executable, "-S", *arguments, cwd=cwd, PYTHONPATH=os.pathsep.join(search_path))


def test_the_wheel_is_whole_and_runs_outside_the_checkout(tmp_path, table):
    run(*PIP, "wheel", *OFFLINE, copy_project(tmp_path / "source"), cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    shipped = set(zipfile.ZipFile(wheel).namelist())
    assert names_in_wheel(ROOT / "src/pca2vae", "pca2vae") <= shipped
    assert names_in_wheel(SOURCE / "conf", "pca2vae/conf") <= shipped

    installed = tmp_path / "installed"
    run(*PIP, "install", *OFFLINE, "--target", installed, wheel, cwd=tmp_path)
    compare = ["compare", table, "--out", "out", "--k", "2", "--epochs", "1", "--seeds", "1"]
    process = run_installed(installed, installed / "bin/pca2vae", *compare, cwd=tmp_path)
    assert "Recommendation" in process.stdout

    with_gap = pd.read_csv(table)
    with_gap.loc[0, "x0"] = None
    with_gap.to_csv(tmp_path / "gap.csv", index=False)
    for command in ("impute", "outliers"):
        arguments = [command, "gap.csv", "--out", f"{command}.csv"]
        run_installed(installed, installed / "bin/pca2vae", *arguments, cwd=tmp_path)
    assert pd.read_csv(tmp_path / "impute.csv").x0.notna().all()
    assert pd.read_csv(tmp_path / "outliers.csv").score.count() == len(with_gap)

    job = ["data=digits", "model=pca", "k=2", "hydra.run.dir=job"]
    run_installed(installed, "-m", "pca2vae.job", *job, cwd=tmp_path)
    assert list(pd.read_csv(tmp_path / "job/results.csv").rows) == [1797]
