"""Every stage of the studies, run end to end on a few digits."""

from functools import partialmethod
from pathlib import Path

import committed
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from project import copy_project, edit, modules_and_arguments, run_here, stages

from pca2vae import VAE
from pca2vae.experiments import jobs
from pca2vae.support.settings import compose

TINY = ["data=digits", "data.rows=150", "data.size=[11,11]", "epochs=2", "workers=1"]
SMALL_NETWORK = ["model.hidden=[8]"]
SMALL_MODELS = {
    "pca": [],
    "pca_augmented": ["model.strengths=[1]"],
    "best": ["model.refine_steps=2"],
    "conv": ["model.hidden=[4]"],
    "diffusion": ["model.denoising_steps=2"],
}
SMALL_SEARCH = ["search.drawn=1", "search.open.batch_size=[auto]"]
STUDIES_OF_SEVERAL_SEEDS = {"seeds", "held_out", "generation", "variants", "matched"}
T_QUANTILE_OF_TWO_SEEDS = 12.706205


def small_job_overrides(settings):
    if settings["study"] == "linear":
        return ["variations.ae.linear.epochs=2"]
    if settings["study"] == "matched":
        return [*SMALL_NETWORK, "variations.ae.as_vae.epochs=3", "variations.vae.as_ae.epochs=1"]
    return SMALL_MODELS.get(settings["model"], SMALL_NETWORK)


def run_job(overrides):
    """As `python -m pca2vae.job` does, without the time that Hydra takes to set up a run."""
    settings = dict(override.split("=") for override in overrides)
    out = Path(settings.pop("hydra.run.dir"))
    if settings["study"] in STUDIES_OF_SEVERAL_SEEDS:
        settings["seed"] = "[0,1]"
    del settings["data.fetched"]
    own = [f"{key}={value}" for key, value in settings.items()]
    jobs.run(compose([*own, *TINY, *small_job_overrides(settings)]), out)


def run_on_the_digits(module, arguments):
    if module == "job":
        run_job(arguments)
    elif module.endswith("joint_search"):
        run_here(module, *TINY, *SMALL_NETWORK, *SMALL_SEARCH)
    elif module.endswith("learning_curve"):
        run_here(module, *TINY, "draws=1")
    else:
        run_here(module, *arguments)


def draw_without_saving(figure, path):
    """Fails on what matplotlib cannot draw. Layout and pixels would take most of the time."""
    figure.set_layout_engine("none")
    figure.draw_without_rendering()
    path.touch()


def read(name):
    return pd.read_csv(f"outputs/studies/{name}.csv")


def test_every_study_runs_on_the_digits(tmp_path, monkeypatch):
    root = copy_project(tmp_path / "project")
    edit(root / "conf/grids.yaml", ", bicubic, antialiased, box, nearest, none]", "]")
    edit(root / "conf/grids.yaml", "fold: [0, 1, 2, 3, 4]", "fold: [0, 4]")
    monkeypatch.setattr("pca2vae.support.settings.CONF", root / "conf")
    monkeypatch.setattr("pca2vae.plots.style.save", draw_without_saving)
    monkeypatch.setattr(VAE, "log_likelihood", partialmethod(VAE.log_likelihood, n_samples=10))
    monkeypatch.chdir(root)
    for stage in stages(root):
        if "studies" in stage.addressing:
            for command in modules_and_arguments(stage):
                run_on_the_digits(*command)
            assert all(out.exists for out in stage.outs), stage.addressing

    cell = read("seeds").set_index(["table", "model", "k"]).loc[2, "ae", 5]
    errors = read("fits/seeds/table2/ae/results").query("k == 5").mse
    assert cell.mse == pytest.approx(errors.mean())
    assert cell.ci_high == pytest.approx(errors.mean() + T_QUANTILE_OF_TWO_SEEDS * errors.sem())

    assert len(read("verdicts")) == 18
    assert len(read("claims")) == 5 * 3

    training = read("held_out").query("split == 'train'")
    assert set(training.protocol) == {"photos", "people"}
    baseline = training.query("model == 'mean'").mse_mean
    assert training.query("model == 'pca'").mse_mean.max() < baseline.min() <= baseline.max() <= 1

    variants = read("variants")
    assert variants.seeds.sum() == 10 * 3 * 2  # models, Ks and seeds
    of_reloaded_models = list(read("best").query("method == 'best'").groupby("k").mse.mean())
    when_fitted = list(variants.query("model == 'best'").mse_mean)
    assert of_reloaded_models == pytest.approx(when_fitted, rel=1e-4)

    curve = read("learning_curve").query("k == 10").groupby(["training", "people"]).mse.mean()
    assert curve["with the test photos", 10] < curve["fewer people", 8] < curve["fewer people", 2]

    assert read("joint").query("cells_fitted == cells").reading.nunique() >= 4 + 9

    generation = read("generation").set_index("sampler")
    assert generation.log_likelihood[["vae_bernoulli", "vae_mixture", "ae_normal"]].isna().all()
    assert generation.nearest_train["copies"] == pytest.approx(0, abs=1e-4)


def test_the_committed_tables_are_those_of_the_committed_fits(tmp_path, monkeypatch):
    if not committed.extract(["outputs/studies"], tmp_path):
        pytest.skip("without a clone, the committed outputs are not known")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pca2vae.plots.style.save", lambda *_: None)
    tables = {path: pd.read_csv(path) for path in Path("outputs/studies").glob("*.csv")}
    assert len(tables) > 10
    for path in tables:
        path.unlink()
    run_here("paper.studies.report")
    for path, table in tables.items():
        assert_frame_equal(pd.read_csv(path), table, obj=path.name)
