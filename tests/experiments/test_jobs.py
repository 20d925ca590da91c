import shutil
import sys

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from project import run, run_here

TINY = ["data=digits", "data.rows=60", "epochs=3", "threads=1"]


def rows(folder):
    table = pd.read_csv(folder / "results.csv").drop(
        columns=["fit_seconds", "job"], errors="ignore"
    )
    return table.sort_values(["model", "k", "seed"], ignore_index=True)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_sweep_gives_the_same_bits_in_any_order_and_through_joblib(tmp_path, cli):
    run_here("job", "-m", *TINY, "model=pca,ae,vae", "k=2,10", "seed=0,1", "hydra.sweep.dir=turn")
    backwards = ["seed=1,0", "k=10,2", "model=vae,ae,pca", "hydra.sweep.dir=local"]
    launcher = ["hydra/launcher=local", "hydra.launcher.n_jobs=2"]
    run(sys.executable, "-m", "pca2vae.job", "-m", *TINY, *backwards, *launcher, cwd=tmp_path)
    assert cli("collect", "turn").error is cli("collect", "local").error is None
    assert len(rows(tmp_path / "turn")) == 12
    assert_frame_equal(rows(tmp_path / "turn"), rows(tmp_path / "local"), check_exact=True)

    run_here("job", *TINY, "model=vae", "k=[2,10]", "seed=[0,1]", "hydra.run.dir=alone")
    copies = [path.read_bytes() for path in tmp_path.rglob("vae-k10-seed1.safetensors")]
    assert len(copies) == 3
    assert len(set(copies)) == 1


def test_collect_averages_over_seeds_alone_and_names_what_is_lacking(tmp_path, cli):
    with pytest.raises(SystemExit, match="n_components=99"):
        run_here("job", "-m", *TINY, "k=99,2", "model.beta=1,9", "seed=0,1", "hydra.sweep.dir=s")
    shutil.rmtree(tmp_path / "s" / "7")
    faults = cli("collect", "s").error.splitlines()
    assert len(faults) == 1 + 4 + 1
    assert "k=99 model.beta=1 seed=0) failed: vae: n_components=99" in faults[1]
    assert "k=2 model.beta=9 seed=1) is missing" in faults[-1]
    table = pd.read_csv("s/results.csv")
    assert list(table.seeds) == [2, 2, 1]
    assert table.mse_mean[0] == pytest.approx(table.mse[:2].mean())
    assert table.mse_std[0] == pytest.approx(table.mse[:2].std(), rel=1e-3)


def test_no_job_writes_over_another(tmp_path):
    for _ in range(2):
        run_here("job", *TINY, "model=pca")
    assert len(list(tmp_path.glob("outputs/jobs/*/results.csv"))) == 2
    run_here("job", *TINY, "model=pca", "hydra.run.dir=same")
    with pytest.raises(SystemExit, match="another job's results"):
        run_here("job", *TINY, "model=pca", "k=3", "hydra.run.dir=same")
    assert list(pd.read_csv("same/results.csv").k) == [10]


def test_a_diverging_fit_writes_no_table(tmp_path):
    with pytest.raises(SystemExit, match="stopped being finite in epoch"):
        run_here("job", *TINY, "model.learning_rate=1e30", "hydra.run.dir=out")
    assert not (tmp_path / "out" / "results.csv").exists()


@pytest.mark.parametrize("model", ["bayesian", "diffusion", "recurrent", "masked", "ppca"])
def test_every_family_runs_as_a_job_on_workers(model):
    run_here(
        "job",
        *TINY,
        f"model={model}",
        "k=[2,3]",
        "workers=2",
        "protocol=random",
        "hydra.run.dir=out",
    )
    result = pd.read_csv("out/results.csv")
    assert list(result.k) == [2, 2, 3, 3]
    assert (result.mse > 0).all()


def test_a_job_reads_a_users_table(table, monkeypatch):
    monkeypatch.setenv("PCA2VAE_DATA", str(table.rename(table.with_name("é, [x]=.csv"))))
    run_here("job", "data=files", "data.label=kind", "model=pca", "k=12", "hydra.run.dir=out")
    result = pd.read_csv("out/results.csv").iloc[0]
    assert (result.rows, result.mse) == (60, pytest.approx(0, abs=1e-10))


@pytest.mark.parametrize("typo", ["model=vea", "model.betta=2", "k=two", "+model.betta=2"])
def test_a_mistyped_setting_is_named_without_a_traceback(typo):
    with pytest.raises(SystemExit, match=r"(?s)error: .*(vea|betta|two)"):
        run_here("job", *TINY, typo)
