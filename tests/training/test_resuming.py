"""An interrupted fit resumes from its own checkpoint, and touches no other file."""

from concurrent.futures import CancelledError

import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from small_models import Epochs, fit_together, small_model

from pca2vae import VAE, UserError

pytestmark = pytest.mark.usefixtures("checkpoint_every_epoch")
SETTINGS = {"epochs": 6, "batch_size": 16, "validation_fraction": 0.2}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("vae", {"dropout": 0.1, "record_every": 2}),
        ("vae", {"precision": "float64"}),
        ("masked", {}),
        ("best", {"validation_fraction": 0}),
        ("best", {"validation_fraction": 0, "short_run": True}),
    ],
    ids=str,
)
def test_a_resumed_fit_has_the_same_bits(name, settings, X, tmp_path):
    model = small_model(name, **SETTINGS | settings)
    with pytest.raises(CancelledError):
        model.fit(X, checkpoint=tmp_path / "state", watcher=Epochs(interrupt_at=4))
    epochs = Epochs()
    model.fit(X, checkpoint=tmp_path / "state", watcher=epochs)
    assert epochs.seen == [4, 5, 6]
    assert not (tmp_path / "state").exists()

    uninterrupted = clone(model).fit(X)
    assert_array_equal(model.transform(X), uninterrupted.transform(X))
    assert_array_equal(model.history_, uninterrupted.history_)
    assert model.curve_ == uninterrupted.curve_


def test_a_resumed_stack_has_the_same_bits(X, tmp_path):
    def stack():
        return [small_model("vae", n_components=k, **SETTINGS) for k in (1, 3)]

    with pytest.raises(CancelledError):
        fit_together(stack(), X, checkpoint=tmp_path / "state", watcher=Epochs(interrupt_at=4))
    resumed, whole, epochs = stack(), stack(), Epochs()
    fit_together(resumed, X, checkpoint=tmp_path / "state", watcher=epochs)
    fit_together(whole, X)
    assert epochs.seen == [4, 5, 6]
    for one, other in zip(resumed, whole, strict=True):
        assert_array_equal(one.transform(X), other.transform(X))


@pytest.mark.parametrize("other", ["data", "settings", "model", "text", "empty"])
def test_any_other_file_is_refused_and_kept(other, X, tmp_path):
    path = tmp_path / "file"
    model = VAE(hidden=(4,), epochs=5)
    if other == "model":
        clone(model).fit(X).save(path)
    elif other in ("text", "empty"):
        path.write_text("my notes" if other == "text" else "")
    else:
        another = clone(model).set_params(beta=2 if other == "settings" else 1.0)
        with pytest.raises(CancelledError):
            another.fit(X + (other == "data"), checkpoint=path, watcher=Epochs(interrupt_at=3))
    before = path.read_bytes()

    with pytest.raises(UserError, match="name another checkpoint"):
        model.fit(X, checkpoint=path)
    assert path.read_bytes() == before
