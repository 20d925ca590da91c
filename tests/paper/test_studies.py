import numpy as np
import pandas as pd
import pytest
from project import copy_project, module_and_arguments, run_here, stages

from pca2vae.paper.studies import best, joint, joint_search, matched, people, rule, verdicts

TINY = ["data=digits", "data.rows=150", "data.size=[11,11]", "epochs=2", "workers=1"]
CHEAP = {
    "pca": [],
    "pca_augmented": ["model.strengths=[1]"],
    "best": ["model.refine_steps=2"],
    "conv": ["model.hidden=[4]"],
    "diffusion": ["model.denoising_steps=2"],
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
            if given["study"] == "matched":
                extra += ["variations.ae.as_vae.epochs=3", "variations.vae.as_ae.epochs=1"]
            arguments = [*arguments[1:], *TINY, *extra]
        elif module.endswith("joint_search"):
            arguments = [
                *TINY,
                "model.hidden=[8]",
                "search.drawn=1",
                "search.open.batch_size=[auto]",
            ]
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
    assert len(read("variants").query("split == 'test'")) == (9 * 3 + 2) * 3
    own = read("best").query("method == 'best'").mse
    assert list(own) == pytest.approx(
        list(read("variants").query("model == 'best' and split == 'test'").mse), rel=1e-4
    )
    assert read("joint").query("cells_fitted == cells").reading.nunique() >= 4 + 9
    generation = read("generation").set_index("sampler")
    assert generation.log_likelihood[["vae_bernoulli", "vae_mixture", "ae_normal"]].isna().all()
    assert generation.nearest_train["copies"] == pytest.approx(0, abs=1e-4)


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


AS_CLAIMED = {
    "pca": {2: 0.60, 3: 0.55, 5: 0.45, 10: 0.33, 100: 0.06},
    "ae": {2: 0.43, 3: 0.30, 5: 0.25, 10: 0.20, 100: 0.02},
    "vae": {2: 0.34, 3: 0.20, 5: 0.10, 10: 0.042, 100: 0.04},
}


@pytest.mark.parametrize(
    ("cell", "column", "value", "changed"),
    [
        (("pca", 2), "mse", 0.60, {}),
        (("pca", 2), "mse", 0.40, {0: "fails"}),
        (("ae", 5), "mse", 0.09, {1: "fails"}),
        (("ae", 5), "mse", 0.1001, {1: "undecided"}),
        (("ae", 100), "mse", 0.05, {2: "fails"}),
        (("pca", 100), "mse", 0.01, {0: "fails", 2: "fails"}),
        (("vae", 3), "nn_accuracy", 0.1, {3: "fails"}),
        (("vae", 10), "mse", 0.06, {4: "fails"}),  # K=100 is far better
        (("vae", 5), "mse", 0.041, {4: "fails"}),  # K=5 is as good
    ],
)
def test_each_claim_turns_on_the_comparisons_that_it_makes(cell, column, value, changed):
    rows = pd.DataFrame(
        {"model": model, "k": k, "mse": mse, "nn_accuracy": 0.3 if model == "pca" else 0.6}
        for model, own in AS_CLAIMED.items()
        for k, mse in own.items()
    ).set_index(["model", "k"])
    rows.loc[cell, column] = value
    seeds = pd.concat([rows * factor for factor in (0.99, 1, 1.01)]).reset_index()
    found = [verdict for _, verdict, _ in verdicts.claims(seeds)]
    assert found == [changed.get(place, "holds") for place in range(5)]


def test_a_reading_gets_credit_only_for_cells_that_one_length_matches_together():
    cell = {"table": 1, "k": 2, "mse": 0.1, "mse_std": 0.001, "seeds": 5}
    seeds = pd.DataFrame(
        [{**cell, "model": m, "paper_mse": p} for m, p in [("ae", "0.30"), ("vae", "0.40")]]
    )
    errors = {"in turn": [0.3, 0.6, 0.2, 0.4], "at once": [0.3, 0.4, 0.1, 0.1]}
    curves = pd.concat(
        pd.DataFrame({"share": [0.5, 0.5, 1, 1], "model": ["ae", "vae"] * 2, "mse": own}).assign(
            reading=name, table=1, k=2, against=False
        )
        for name, own in errors.items()
    )
    best = joint.best_readings(joint.judged(curves, seeds)).drop_duplicates("against_text")
    found = best[["against_text", "reading", "share", "cells_matched"]].to_numpy().tolist()
    assert found == [[False, "in turn", 1, 1], [True, "at once", 0.5, 2]]


def test_a_finalist_that_keeps_to_the_text_is_chosen_at_full_length():
    readings = [{"batch_norm": name} for name in ("before", "after", "none")]
    errors = [[0.2, 0.06, 0.02, 0.02], [0.9, 0.9, 0.1, 0.05], [0.9, 0.9, 0.15, 0.06]]
    screened = pd.concat(
        pd.DataFrame({"share": [0.5, 0.5, 1, 1], "model": ["ae", "vae"] * 2, "mse": own}).assign(
            reading=joint_search.name(reading), k=10
        )
        for reading, own in zip(readings, errors, strict=True)
    )
    assert joint_search.finalists(screened, readings, 1) == readings[:2]


def test_the_control_shows_a_gain_that_is_owed_to_training():
    errors = {"vae default": 1, "ae default": 2, "ae as_vae": 0.8, "vae as_ae": 2, "vae no_kl": 1.5}
    rows = pd.DataFrame(
        [
            (*fit.split(), 5, mse + noise)
            for fit, mse in errors.items()
            for noise in (-0.01, 0, 0.01)
        ],
        columns=["model", "variation", "k", "mse"],
    )
    assert list(matched.verdicts(rows).verdict) == ["holds", "fails", "undecided", "holds"]


def test_a_rounded_code_takes_so_many_values_over_the_known_range():
    codes = best.rounded(np.linspace(-1, 4, 99)[:, None], np.array([[0.0], [3.0]]), bits=2)
    assert list(np.unique(codes)) == [0, 1, 2, 3]


def test_the_gain_on_unseen_people_is_over_the_better_pca():
    errors = {"pca": [4, 4], "pca_augmented": [1, 2], "best": [0.9, 1.4]}
    rows = (
        pd.DataFrame(errors)
        .rename_axis("fold")
        .melt(var_name="model", value_name="mse", ignore_index=False)
    )
    found = people.summary(rows.reset_index().assign(k=2)).iloc[0]
    assert (found.gain, found.high) == pytest.approx((0.2, 0.2 + 12.706 * 0.1 * 3**0.5), abs=1e-3)
