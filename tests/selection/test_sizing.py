"""The presets that size a network to the data, and conf/compare.yaml's settings on top."""

import pytest

from pca2vae.selection import sizing
from pca2vae.selection.released_sizing import apply_overrides

TABLE = sizing.DataSize(rows=640, features=40, pixels=0)


def test_a_dense_network_gets_the_epochs_that_make_its_steps():
    assert sizing.preset("ae", TABLE, batch_size=64)["epochs"] == 40  # of 10 steps each


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        (7, {"epochs": 7}),
        ("keep", {}),
        ({"steps": 100}, {"epochs": 10}),
        ({"features": {0: 1, 40: 2, 41: 3}}, {"epochs": 2}),
        ({"pixels": {0: {"steps": {"rows": {0: 50, 300: 200}}}, 1: "keep"}}, {"epochs": 20}),
    ],
)
def test_a_plain_value_or_a_released_rule_replaces_the_preset(override, expected):
    assert apply_overrides({"epochs": 40}, {"epochs": override}, TABLE, 64) == expected
