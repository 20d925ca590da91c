import pandas as pd
import pytest
from numpy.testing import assert_allclose
from project import run_here

import pca2vae

TINY = ["data=digits", "data.rows=60", "epochs=3", "threads=1"]


@pytest.fixture(autouse=True)
def work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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


def test_losses_csv_has_every_term_of_every_epoch():
    run_here("job", *TINY, "model=sparse", "k=[2,3]", "hydra.run.dir=out")
    losses = pd.read_csv("out/losses.csv").query("k == 3")
    model = pca2vae.load("out/models/sparse-k3-seed0.safetensors")
    assert list(losses.epoch) == [1, 2, 3]
    assert_allclose(losses[["reconstruction", "density"]], model.history_, rtol=1e-7)
