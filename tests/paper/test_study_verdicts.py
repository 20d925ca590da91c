import pandas as pd

from pca2vae.paper.studies import rule, verdicts


def test_a_verdict_names_the_reading_or_the_side():
    cell = {"table": 2, "model": "ae", "mse": 0.1, "mse_std": 0.001, "seeds": 5}
    printed = {1: "0.10", 2: "0.20", 3: "0.50"}
    seeds = pd.DataFrame([{**cell, "k": k, "paper_mse": text} for k, text in printed.items()])
    readings = pd.concat([seeds.assign(reading="default"), seeds.assign(reading="other", mse=0.2)])
    cells = verdicts.cell_verdicts(seeds, readings)
    assert list(cells.verdict) == [rule.REPRODUCED, rule.UNDER_READING, rule.NOT_REPRODUCED]
    assert list(cells.readings) == ["default", "other", ""]
    assert list(cells.side) == ["", "ours is lower", "ours is lower"]
    assert list(cells.readings_tried) == [2, 2, 2]
