import signal
import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from project import run, run_here

import pca2vae
from pca2vae.experiments import provenance

TINY = ["data=digits", "data.rows=60", "epochs=3", "threads=1"]


@pytest.fixture(autouse=True)
def work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_finished_job_is_skipped_and_another_changes_nothing_in_its_folder(tmp_path, capsys):
    for _ in range(2):
        run_here("job", *TINY, "model=pca")
    assert len(list(tmp_path.glob("outputs/jobs/*/results.csv"))) == 2

    job = ["job", *TINY, "model=ae", "hydra.run.dir=same"]
    run_here(*job)
    before = contents("same")
    run_here(*job)
    assert "is finished" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="results of other data or settings"):
        run_here(*job, "k=3")
    with pytest.raises(SystemExit, match="n_components=99"):
        run_here(*job, "k=99")
    assert contents("same") == before

    run_here(*job, "k=3", "force=true")
    assert list(pd.read_csv("same/results.csv").k) == [3]
    assert [path.stem for path in Path("same").rglob("ae-*")] == ["ae-k3-seed0"] * 3


MORTAL = """
import os, signal
import pca2vae
from pca2vae.training import checkpoint
from offsets import OFFSET

checkpoint.MIN_INTERVAL = 0
checkpoint.MAX_OVERHEAD = float("inf")


class Mortal(pca2vae.VAE):
    def loss(self, network, x, epsilon):
        with open("steps.txt", "a+") as steps:
            steps.write(str(self.random_state))
            if steps.tell() == int(os.environ["LAST_STEP"]):
                steps.flush()
                os.kill(os.getpid(), signal.SIGKILL)
        return super().loss(network, x + OFFSET, epsilon)
"""


def test_a_killed_job_resumes_and_an_edit_to_its_model_makes_it_another(tmp_path):
    (tmp_path / "mine/model").mkdir(parents=True)
    (tmp_path / "mine/model/mortal.py").write_text(MORTAL)
    (tmp_path / "mine/offsets.py").write_text("OFFSET = 0")
    (tmp_path / "mine/model/mortal.yaml").write_text("_target_: mortal.Mortal\nhidden: [8]")
    settings = ["data=digits", "data.rows=60", "epochs=6", "threads=1", "seed=[0,1]"]

    def job(last_step):
        command = [sys.executable, "-m", "pca2vae.job", "--config-dir", "mine", "model=mortal"]
        command += [*settings, "hydra.run.dir=killed"]
        return run(*command, cwd=tmp_path, check=False, LAST_STEP=str(last_step))

    assert job(last_step=10).returncode == -signal.SIGKILL  # in the second fit's fourth step
    assert job(last_step=0).returncode == 0
    assert Path("steps.txt").read_text() == "0" * 6 + "1" * 4 + "1" * 3

    run_here("job", *settings, "model=vae", "model.hidden=[8]", "hydra.run.dir=whole")
    for name, columns in [("results", ["seed", "mse", "kl"]), ("losses", ["epoch", "kl"])]:
        killed, whole = (pd.read_csv(f"{job}/{name}.csv")[columns] for job in ("killed", "whole"))
        assert_frame_equal(killed, whole, check_exact=True)

    (tmp_path / "mine/offsets.py").write_text("OFFSET = 0.5")
    assert "of other code" in job(last_step=0).stderr


def test_the_terms_are_logged_live_and_no_dvc_project_is_made_for_that(tmp_path):
    run("git", "init", cwd=tmp_path)
    run_here("job", *TINY, "model=vae", "model.beta=2", "hydra.run.dir=out")
    logs = {
        term: pd.read_csv(f"out/live/plots/metrics/vae-k10-seed0/{term}.tsv", sep="\t")[term]
        for term in ("loss", "reconstruction", "kl")
    }
    assert_allclose(logs["kl"], pd.read_csv("out/losses.csv").kl, rtol=1e-7)
    assert_allclose(logs["loss"], logs["reconstruction"] + 2 * logs["kl"], rtol=1e-5)
    assert not (tmp_path / ".dvc").exists()


def test_a_transformer_of_scikit_learn_gets_k_as_its_n_components():
    def results_of(target):
        model = ["~model", f"+model={{_target_:sklearn.{target}}}"]
        run_here("job", *TINY, *model, "k=[2,5]", "protocol=random", f"hydra.run.dir={target}")
        return pd.read_csv(f"{target}/results.csv")

    run_here("job", *TINY, "model=pca", "k=[2,5]", "protocol=random", "hydra.run.dir=ours")
    ours = pd.read_csv("ours/results.csv")
    assert_allclose(results_of("decomposition.PCA").mse, ours.mse, rtol=1e-6)
    linear_kernel = results_of("decomposition.KernelPCA")
    assert_allclose(linear_kernel.trustworthiness, ours.trustworthiness)
    assert linear_kernel.mse.notna().all()
    without_decoder = results_of("manifold.Isomap")
    assert without_decoder.mse.isna().all()
    assert without_decoder.trustworthiness[0] > 0.7
    with pytest.raises(SystemExit, match="must have `transform` and `n_components`"):
        results_of("manifold.TSNE")


def test_a_relative_path_starts_where_the_command_does(table):
    reading = ["data=files", f"data.path={table.name}", "data.label=kind"]
    run_here("job", *reading, "model=pca", "hydra.job.chdir=true", "hydra.run.dir=out")
    assert list(pd.read_csv("out/results.csv").rows) == [60]


def test_the_commit_is_marked_where_the_source_has_changes(tmp_path, monkeypatch):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return run("git", *identity, *arguments, cwd=tmp_path).stdout

    monkeypatch.setattr(provenance, "PACKAGE", tmp_path / "package")
    commit = provenance.commit.__wrapped__
    provenance.PACKAGE.mkdir()
    (provenance.PACKAGE / "__init__.py").touch()
    git("init")
    git("commit", "--allow-empty", "-m.")
    assert commit() == pca2vae.__version__  # installed within a repository that does not track it
    git("add", ".")
    git("commit", "-m.")
    (tmp_path / "notes.txt").touch()
    assert commit() == git("rev-parse", "HEAD")[:12]
    (provenance.PACKAGE / "__init__.py").write_text("# an edit")
    assert commit() == git("rev-parse", "HEAD")[:12] + "-dirty"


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
