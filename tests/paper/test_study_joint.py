"""The search for one reading that gives a whole table, and how its results are scored."""

import pandas as pd

from pca2vae.paper.studies import joint
from pca2vae.paper.studies.fitting import joint_search


def curve(reading, half_length, full_length):
    """A reading's errors at two training lengths, each given as [AE, VAE]."""
    return pd.DataFrame(
        {
            "reading": reading,
            "share": [0.5, 0.5, 1, 1],
            "model": ["ae", "vae", "ae", "vae"],
            "mse": [*half_length, *full_length],
        }
    )


def test_a_reading_gets_credit_only_for_cells_that_one_length_matches_together():
    seeds = pd.DataFrame({"model": ["ae", "vae"], "paper_mse": ["0.30", "0.40"]})
    seeds = seeds.assign(table=1, k=2, mse=0.1, mse_std=0.001, seeds=5)
    in_turn = curve("in turn", half_length=[0.3, 0.6], full_length=[0.2, 0.4])
    together = curve("together", half_length=[0.3, 0.4], full_length=[0.1, 0.1])
    curves = pd.concat([in_turn, together]).assign(table=1, k=2, against=False)

    winners = joint.best_readings(joint.score_readings(curves, seeds))
    winners = winners.drop_duplicates("against_text")
    rows = winners[["against_text", "reading", "share", "cells_matched"]].to_numpy().tolist()
    assert rows == [[False, "in turn", 1, 1], [True, "together", 0.5, 2]]


def test_a_finalist_that_keeps_to_the_text_is_chosen_at_full_length():
    readings = [{"batch_norm": value} for value in ("before", "after", "none")]
    before, after, none = (joint_search.reading_name(reading) for reading in readings)
    # At K=10 the paper prints 0.20 for the AE and 0.06 for the VAE.
    curves = [
        curve(before, half_length=[0.2, 0.06], full_length=[0.02, 0.02]),
        curve(after, half_length=[0.9, 0.9], full_length=[0.1, 0.05]),
        curve(none, half_length=[0.9, 0.9], full_length=[0.15, 0.06]),
    ]
    mask_extreme_values = pd.concat(curves).assign(k=10)
    assert joint_search.choose_finalists(mask_extreme_values, readings, count=1) == readings[:2]
