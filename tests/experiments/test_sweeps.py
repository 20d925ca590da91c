import json
import shutil
import sys

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from project import edit, run, run_here

from pca2vae.support.settings import CONF

TINY = ["data=digits", "data.rows=60", "epochs=3", "threads=1"]
SMALL_VAE = [*TINY, "model.hidden=[4]"]


def sorted_results(folder):
    table = pd.read_csv(folder / "results.csv").drop(columns=["fit_seconds", "job", "commit"])
    return table.sort_values(["model", "k", "seed"], ignore_index=True)


@pytest.fixture(autouse=True)
def work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("blank_figures")
def test_a_sweep_gives_the_same_bits_in_any_order_and_through_joblib(tmp_path, cli):
    run_here("job", "-m", *TINY, "model=pca,vae", "k=2,10", "seed=0,1", "hydra.sweep.dir=serial")
    backwards = ["seed=1,0", "k=10,2", "model=vae,pca", "hydra.sweep.dir=local"]
    launcher = ["hydra/launcher=local", "hydra.launcher.n_jobs=2"]
    run(sys.executable, "-m", "pca2vae.job", "-m", *TINY, *backwards, *launcher, cwd=tmp_path)
    assert cli("collect", "serial").error is None
    assert cli("collect", "local").error is None
    assert len(sorted_results(tmp_path / "serial")) == 8
    assert_frame_equal(
        sorted_results(tmp_path / "serial"), sorted_results(tmp_path / "local"), check_exact=True
    )

    run_here("job", *TINY, "model=vae", "k=[2,10]", "seed=[0,1]", "hydra.run.dir=alone")
    copies = [path.read_bytes() for path in tmp_path.rglob("models/vae-k10-seed1.safetensors")]
    assert len(copies) == 3
    assert len(set(copies)) == 1


@pytest.mark.usefixtures("blank_figures")
def test_collect_averages_over_seeds_alone_and_names_what_is_lacking(tmp_path, cli):
    with pytest.raises(SystemExit, match="n_components=99"):
        run_here(
            "job", "-m", *SMALL_VAE, "k=99,2", "model.beta=1,9", "seed=0,1", "hydra.sweep.dir=s"
        )
    shutil.rmtree(tmp_path / "s" / "7")
    problems = cli("collect", "s").error.splitlines()
    assert len(problems) == 1 + 4 + 1  # a heading, the jobs with k=99, and the removed job
    assert "k=99 model.beta=1 seed=0) failed: vae: n_components=99" in problems[1]
    assert "k=2 model.beta=9 seed=1) is missing" in problems[-1]
    table = pd.read_csv("s/results.csv")
    assert list(table.seeds) == [2, 2, 1]
    assert table.mse_mean[0] == pytest.approx(table.mse[:2].mean())
    assert table.mse_std[0] == pytest.approx(table.mse[:2].std(), rel=1e-3)


def collected_betas(sweep):
    """Each job's `overrides` in results.csv, and the beta that its model really had."""
    table = pd.read_csv(f"{sweep}/results.csv")
    typed = table.overrides.str.extract(r"model\.beta=(\d+)")[0].astype(int)
    return list(zip(typed, [json.loads(text)["beta"] for text in table.settings], strict=True))


@pytest.mark.parametrize(
    "naming",
    [
        ["hydra.sweep.subdir=${model.beta}"],  # looks like the jobs' numbers, but in reverse
        ["hydra.sweep.subdir=${hydra.job.override_dirname}/deeper", "hydra.output_subdir=null"],
    ],
)
@pytest.mark.usefixtures("blank_figures")
def test_collect_finds_each_job_under_a_custom_subdir(cli, naming):
    run_here("job", "-m", *SMALL_VAE, "model.beta=1,0", "hydra.sweep.dir=s", *naming)
    assert cli("collect", "s").error is None
    assert collected_betas("s") == [(1, 1), (0, 0)]


@pytest.mark.usefixtures("blank_figures")
def test_collect_gives_no_job_the_results_of_another_with_the_same_subdir(cli):
    with pytest.raises(SystemExit, match="results of other data or settings"):
        run_here(
            "job", "-m", *SMALL_VAE, "model.beta=1,9", "hydra.sweep.dir=s", "hydra.sweep.subdir=x"
        )
    _heading, problem = cli("collect", "s").error.splitlines()
    assert "model.beta=9) is missing" in problem
    assert collected_betas("s") == [(1, 1)]


@pytest.mark.usefixtures("blank_figures")
def test_a_sweep_that_is_run_again_fills_its_gaps(tmp_path, cli):
    sweep = ["job", "-m", *SMALL_VAE, "model.beta=1,9", "hydra.sweep.dir=s"]
    run_here(*sweep)
    first = (tmp_path / "s/0/models/vae-k10-seed0.safetensors").stat().st_mtime_ns
    (tmp_path / "s/1/results.csv").rename(tmp_path / "s/1/error.txt")
    run_here(*sweep)
    assert (tmp_path / "s/0/models/vae-k10-seed0.safetensors").stat().st_mtime_ns == first

    description = (tmp_path / "s/multirun.yaml").read_text()
    with pytest.raises(SystemExit, match=r"another model\.beta"):
        run_here("job", "-m", *SMALL_VAE, "model.beta=2,3", "hydra.sweep.dir=s")
    assert (tmp_path / "s/multirun.yaml").read_text() == description
    assert cli("collect", "s").error is None
    assert collected_betas("s") == [(1, 1), (9, 9)]


@pytest.mark.parametrize("has_records", [True, False])
@pytest.mark.usefixtures("blank_figures")
def test_collect_reads_the_sweep_of_an_earlier_release(has_records, tmp_path, cli):
    run_here("job", "-m", *SMALL_VAE, "model.beta=1,9", "hydra.sweep.dir=s")
    edit(tmp_path / "s/multirun.yaml", "\nforce: false", "")
    for number, beta in enumerate([1, 9]):
        job = tmp_path / f"s/{number}"
        shutil.rmtree(job / ".hydra")
        shutil.rmtree(job / "previews")
        (job / "losses.csv").unlink()
        pd.read_csv(job / "results.csv").drop(columns="commit").to_csv(
            job / "results.csv", index=False
        )
        if has_records:
            (job / "overrides.json").write_text(json.dumps([*SMALL_VAE, f"model.beta={beta}"]))
    assert cli("collect", "s").error is None
    assert collected_betas("s") == [(1, 1), (9, 9)]


def test_the_summary_has_each_swept_setting_and_leads_with_held_out_rows(tmp_path, cli):
    sweep = ["model.beta=0.5,4", "model.batch_norm=none,after", "seed=0,1", "protocol=random"]
    run_here("job", "-m", *SMALL_VAE, *sweep, "hydra.sweep.dir=s")
    assert cli("collect", "s").error is None

    results = pd.read_csv("s/results.csv")
    assert list(results["model.beta"]) == [json.loads(text)["beta"] for text in results.settings]
    summary = pd.read_csv("s/summary.csv")
    assert list(summary.split) == ["test"] * 4 + ["train"] * 4
    for row in summary.to_dict("records"):
        keys = ["split", "model.beta", "model.batch_norm"]
        fits = results[(results[keys] == [row[key] for key in keys]).all(axis="columns")]
        assert len(fits) == row["seeds"] == 2
        for metric in ("mse", "kl", "trustworthiness"):
            assert row[f"{metric}_mean"] == pytest.approx(fits[metric].mean(), rel=1e-5)
            assert row[f"{metric}_std"] == pytest.approx(fits[metric].std(), rel=1e-3)

    first = summary.iloc[0]
    latex = (tmp_path / "s/summary.tex").read_text()
    assert r"model.beta & model.batch\_norm & K & VAE" in latex
    assert rf"0.5 & none & 10 & {first.mse_mean:.4f} $\pm$ {first.mse_std:.4f}" in latex
    metrics = json.loads((tmp_path / "s/metrics.json").read_text())
    assert list(metrics) == ["test", "train"]
    assert list(metrics["test"].values()) == pytest.approx(list(summary.mse_mean[:4]), abs=1e-5)
    figures = {path.stem for path in tmp_path.glob("s/*.png")}
    assert {"error_by_model.beta", "error_by_model.batch_norm", "rate_distortion"} < figures


@pytest.mark.usefixtures("blank_figures")
def test_a_models_variations_are_swept_settings_too(cli):
    variations = "+variations.vae={low:{beta:0.5},high:{beta:4}}"
    run_here("job", "-m", *TINY, "model=pca,vae", variations, "hydra.sweep.dir=s")
    assert cli("collect", "s").error is None
    betas = pd.read_csv("s/summary.csv").set_index("variation")["model.beta"]
    assert betas.dropna().to_dict() == {"low": 0.5, "high": 4}


def test_two_models_of_one_name_are_not_averaged(cli):
    run_here("job", "-m", *TINY, "model=pca,ppca", "model.name=same", "hydra.sweep.dir=s")
    assert 'both have "name: same"' in cli("collect", "s").error


@pytest.mark.usefixtures("blank_figures")
def test_collect_expands_a_glob(cli):
    sweep = ["experiment=glob(*)", "model=pca", "k=2", "protocol=none", "hydra.sweep.dir=s"]
    run_here("job", "-m", *TINY, *sweep)
    assert cli("collect", "s").error is None
    table = pd.read_csv("s/results.csv")
    table.index = table.overrides.str.extract(r"experiment=(\w+)")[0]
    assert list(table.index) == sorted(path.stem for path in CONF.glob("experiment/*.yaml"))
    assert list(table["resize"][["table1", "table2"]]) == ["bilinear", "lanczos"]


def test_collect_takes_a_sweep_in_which_no_model_decodes(tmp_path, cli):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/isomap.yaml").write_text("_target_: sklearn.manifold.Isomap\nname: isomap\n")
    sweep = ["model=isomap", "+model.n_neighbors=10,20", "hydra.sweep.dir=s"]
    run_here("job", "--config-dir=.", "-m", *TINY, *sweep)
    (tmp_path / "s/rate_distortion.png").touch()  # as if from an earlier sweep, of a VAE
    assert cli("collect", "s").error is None
    assert list(pd.read_csv("s/summary.csv")["model.n_neighbors"]) == [10, 20]
    assert [path.name for path in tmp_path.glob("s/*.png")] == ["figure9.png"]


def test_collect_names_a_mistake_in_a_loss(cli, monkeypatch):
    monkeypatch.setattr("pca2vae.VAE.loss", lambda *_: {}["kl"])
    with pytest.raises(KeyError):
        run_here("job", "-m", *SMALL_VAE, "hydra.sweep.dir=s")
    assert "failed: KeyError: 'kl'" in cli("collect", "s").error
