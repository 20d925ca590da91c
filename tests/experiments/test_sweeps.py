import shutil
import sys

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from project import run, run_here

TINY = ["data=digits", "data.rows=60", "epochs=3", "threads=1"]


def sorted_results(folder):
    table = pd.read_csv(folder / "results.csv").drop(columns=["fit_seconds", "job"])
    return table.sort_values(["model", "k", "seed"], ignore_index=True)


@pytest.fixture(autouse=True)
def work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_sweep_gives_the_same_bits_in_any_order_and_through_joblib(tmp_path, cli):
    run_here("job", "-m", *TINY, "model=pca,ae,vae", "k=2,10", "seed=0,1", "hydra.sweep.dir=serial")
    backwards = ["seed=1,0", "k=10,2", "model=vae,ae,pca", "hydra.sweep.dir=local"]
    launcher = ["hydra/launcher=local", "hydra.launcher.n_jobs=2"]
    run(sys.executable, "-m", "pca2vae.job", "-m", *TINY, *backwards, *launcher, cwd=tmp_path)
    assert cli("collect", "serial").error is None
    assert cli("collect", "local").error is None
    assert len(sorted_results(tmp_path / "serial")) == 12
    assert_frame_equal(
        sorted_results(tmp_path / "serial"), sorted_results(tmp_path / "local"), check_exact=True
    )

    run_here("job", *TINY, "model=vae", "k=[2,10]", "seed=[0,1]", "hydra.run.dir=alone")
    copies = [path.read_bytes() for path in tmp_path.rglob("vae-k10-seed1.safetensors")]
    assert len(copies) == 3
    assert len(set(copies)) == 1


def test_collect_averages_over_seeds_alone_and_names_what_is_lacking(tmp_path, cli):
    with pytest.raises(SystemExit, match="n_components=99"):
        run_here("job", "-m", *TINY, "k=99,2", "model.beta=1,9", "seed=0,1", "hydra.sweep.dir=s")
    shutil.rmtree(tmp_path / "s" / "7")
    problems = cli("collect", "s").error.splitlines()
    assert len(problems) == 1 + 4 + 1  # a heading, the jobs with k=99, and the removed job
    assert "k=99 model.beta=1 seed=0) failed: vae: n_components=99" in problems[1]
    assert "k=2 model.beta=9 seed=1) is missing" in problems[-1]
    table = pd.read_csv("s/results.csv")
    assert list(table.seeds) == [2, 2, 1]
    assert table.mse_mean[0] == pytest.approx(table.mse[:2].mean())
    assert table.mse_std[0] == pytest.approx(table.mse[:2].std(), rel=1e-3)
