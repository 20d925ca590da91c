import numpy as np
import pandas as pd
import pytest
from project import copy_project, module_and_arguments, run_here, stages

from pca2vae.paper.studies import docs, rule, verdicts

TINY = ["data=digits", "data.rows=150", "data.size=[11,11]", "epochs=2", "workers=1"]
CHEAP = {
    "pca": [],
    "pca_augmented": ["model.strengths=[1]"],
    "best": ["model.refine_steps=2"],
    "conv": ["model.hidden=[4]"],
}


def test_every_study_runs_on_the_digits(tmp_path, monkeypatch):
    monkeypatch.chdir(copy_project(tmp_path / "project"))
    studies = [s for s in stages(tmp_path / "project") if "studies" in s.addressing]
    for stage in studies:
        module, arguments = module_and_arguments(stage)
        if module == "job":
            given = dict(argument.split("=") for argument in arguments[1:])
            extra = CHEAP.get(given["model"], ["model.hidden=[8]"])
            if given["study"] == "linear" and given["model"] == "ae":
                extra = ["variations.ae.linear.epochs=2"]
            if given.get("data.resize") == "none":
                extra = ["k=[2,3,5,10]"]  # 8x8 images have no hundred components
            arguments = [*arguments[1:], *TINY, *extra]
        run_here(module, *arguments)
        assert all(out.exists for out in stage.outs), stage.addressing

    def read(name):
        return pd.read_csv(f"outputs/studies/{name}.csv")

    seeds = read("seeds").set_index(["table", "model", "k"])
    fits = pd.read_csv("outputs/studies/fits/seeds/table2/ae/results.csv").query("k == 5").mse
    assert seeds.mse[2, "ae", 5] == pytest.approx(fits.mean())
    assert seeds.ci_high[2, "ae", 5] == pytest.approx(fits.mean() + 2.7764 * fits.sem())
    assert len(read("verdicts")) == 18
    assert len(read("claims")) == 5 * 3
    held_out = read("held_out").query("split == 'train'")
    assert set(held_out.protocol) == {"photos", "people"}
    floor = held_out.query("model == 'mean'").mse
    assert held_out.query("model == 'pca'").mse.max() < floor.min() <= floor.max() <= 1
    variants = read("variants").query("split == 'test'").groupby("protocol")
    assert variants.size().to_dict() == {"photos": 10 * 3 * 3, "people": 3 * 3}
    generation = read("generation").set_index("sampler")
    assert generation.log_likelihood[["vae_bernoulli", "ae_normal"]].isna().all()
    assert generation.nearest_train["copies"] == pytest.approx(0, abs=1e-4)
    for name in docs.TABLES.keys() - {"paper"}:
        text = docs.filled(f"<!-- table: {name} -->\nstale\n<!-- end -->")
        assert "|:--" in text
        assert "stale" not in text


@pytest.mark.parametrize(
    ("printed", "mse", "width", "expected"),
    [
        ("0.5932", 0.593284, 0, True),  # truncated
        ("0.45", 0.445064, 0, True),  # rounded
        ("0.45", 0.4449, 0, False),
        ("0.45", 0.4601, 0, False),
        ("0.20", 0.15, 0.31, True),
        ("0.20", 0.15, 0.29, False),
    ],
)
def test_a_match_allows_for_printing_and_seeds(printed, mse, width, expected):
    assert rule.matches(printed, mse, width) == expected


def test_a_claim_needs_more_than_seed_noise():
    low, noisy = np.array([1.0, 1.1, 0.9]), np.array([0.2, 1.4, 2.9])
    assert rule.is_lower(low, low + 1) is True
    assert rule.is_lower(low, np.array([0.2])) is False
    assert rule.is_lower(low, noisy) is None
    outcomes = [[True, True], [True, None], [None, False]]
    assert list(map(rule.claim_verdict, outcomes)) == ["holds", "undecided", "fails"]


def test_a_verdict_names_the_reading_or_the_side():
    cell = {"table": 2, "model": "ae", "mse": 0.1, "mse_std": 0.001, "seeds": 5}
    printed = {1: "0.10", 2: "0.20", 3: "0.50"}
    seeds = pd.DataFrame([{**cell, "k": k, "paper_mse": text} for k, text in printed.items()])
    readings = pd.concat([seeds.assign(reading="default"), seeds.assign(reading="other", mse=0.2)])
    found = verdicts.cell_verdicts(seeds, readings)
    assert list(found.verdict) == [rule.REPRODUCED, rule.UNDER_READING, rule.NOT_REPRODUCED]
    assert list(found.readings) == ["default", "other", ""]
    assert list(found.side) == ["", "ours is lower", "ours is lower"]
    assert list(found.readings_tried) == [2, 2, 2]
