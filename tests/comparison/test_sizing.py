"""The presets that size a network to the data."""

from pca2vae.comparison import sizing

TABLE = sizing.DataSize(rows=640, features=40, pixels=0)


def test_a_dense_network_gets_the_epochs_that_make_its_steps():
    assert sizing.preset("ae", TABLE, batch_size=64)["epochs"] == 40  # of 10 steps each
