"""An interrupted fit resumes from its own checkpoint, and from no other."""

import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from pca2vae import VAE, BestAutoencoder
from pca2vae.training import checkpoint


@pytest.fixture
def epochs_run(monkeypatch):
    """Checkpoints every epoch, counts them, and interrupts the fourth of all."""
    counted = []
    save = checkpoint.Checkpoint.save_if_due

    def save_every_epoch(self, state, history):
        counted.append(len(history))
        if len(counted) == 4:
            raise KeyboardInterrupt
        self.due = 0
        save(self, state, history)

    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", save_every_epoch)
    return counted


@pytest.mark.parametrize(
    "untrained",
    [VAE(), BestAutoencoder(), BestAutoencoder(image_shape=(3, 4), short_run=True)],
    ids=["vae", "best", "muon"],
)
def test_a_resumed_fit_has_the_same_bits(untrained, X, tmp_path, epochs_run):
    model = clone(untrained).set_params(
        hidden=(4,), epochs=6, batch_size=16, validation_fraction=0.2
    )
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, checkpoint=tmp_path / "state")
    model.fit(X, checkpoint=tmp_path / "state")
    assert epochs_run == [1, 2, 3, 4, 4, 5, 6]
    assert_array_equal(model.transform(X), clone(model).fit(X).transform(X))
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize(("factor", "beta"), [(2, 1.0), (1, 2.0)], ids=["data", "settings"])
def test_another_fits_checkpoint_is_not_used(factor, beta, X, tmp_path, epochs_run):
    with pytest.raises(KeyboardInterrupt):
        VAE(epochs=5).fit(X, checkpoint=tmp_path / "state")
    VAE(epochs=5, beta=beta).fit(factor * X, checkpoint=tmp_path / "state")
    assert epochs_run[4:] == [1, 2, 3, 4, 5]
