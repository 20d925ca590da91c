import random

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import pca2vae
from pca2vae import PCA, VAE, Autoencoder
from pca2vae.support.settings import compose, model_names, split_target
from pca2vae.training import hardware
from pca2vae.training.loop import batch_sizes

SMALL = {"hidden": (8,), "epochs": 3}
NETWORKS = [Autoencoder(**SMALL), VAE(**SMALL)]
ALL = [PCA(), *NETWORKS]
LATER = [
    pca2vae.ProbabilisticPCA(),
    pca2vae.MaskedAutoencoder(hidden=(8,), epochs=1, batch_size=1024),
    pca2vae.BayesianAutoencoder(**SMALL),
    pca2vae.DiffusionAutoencoder(**SMALL, denoising_steps=2),
    pca2vae.RecurrentAutoencoder(**SMALL),
]


def each(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: type(model).__name__)


@each([*ALL, PCA(solver="covariance"), pca2vae.BestAutoencoder(**SMALL, refine_steps=3), *LATER])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_scikit_learns_checks(model):
    outcomes = check_estimator(model, on_fail=None)
    assert [(o["check_name"], o["exception"]) for o in outcomes if o["status"] == "failed"] == []
    assert len(outcomes) > 40


@each([PCA(), *(kind(hidden=(32,), epochs=150, learning_rate=0.01) for kind in (Autoencoder, VAE))])
def test_a_search_over_a_pipeline_finds_that_a_larger_code_is_better(model, X):
    name = f"{type(model).__name__.lower()}__n_components"
    search = GridSearchCV(make_pipeline(StandardScaler(), model), {name: [1, 6]}, cv=2).fit(X)
    assert search.best_params_ == {name: 6}
    assert search.transform(X).shape == (60, 6)


def test_the_default_network_is_the_papers():
    network = Autoencoder(10)._network(2500)
    layers = [*network.encoder, *network.decoder]
    kinds = (["Linear", "BatchNorm1d", "ReLU"] * 3 + ["Linear"]) * 2
    assert [type(layer).__name__ for layer in layers] == kinds
    widths = [layer.out_features for layer in layers if isinstance(layer, torch.nn.Linear)]
    assert widths == [512, 256, 128, 10, 128, 256, 512, 2500]
    assert (Autoencoder().epochs, VAE().epochs, VAE().beta) == (300, 400, 1)


@pytest.mark.parametrize("name", model_names())
def test_each_settings_file_repeats_its_classs_defaults(name):
    own_name, kind, arguments = split_target(compose([f"model={name}"]).model)
    arguments = {n: tuple(v) if isinstance(v, list) else v for n, v in arguments.items()}
    assert own_name == name
    assert kind(**arguments).get_params() == kind().get_params()


@each(NETWORKS)
@pytest.mark.parametrize("precision", ["float32", "bf16"])
def test_a_seed_fixes_the_bits(model, precision, X):
    def codes(seed):
        settings = {"random_state": seed, "batch_size": 16, "precision": precision}
        return clone(model).set_params(**settings).fit_transform(X)

    first, other, again = codes(0), codes(1), codes(0)
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@each(NETWORKS)
@pytest.mark.parametrize("seed", [0, None])
def test_global_random_state_is_left_alone(model, seed, X):
    def states():
        return torch.get_rng_state().tolist(), repr(np.random.get_state()), random.getstate()

    before = states()
    clone(model).set_params(random_state=seed, batch_size=16).fit(X).sample(3)
    assert states() == before


def test_a_last_batch_of_one_row_joins_the_one_before(X):
    assert batch_sizes(33, 16) == [16, 17]
    assert batch_sizes(34, 16) == [16, 16, 2]
    assert np.isfinite(Autoencoder(**SMALL, batch_size=59).fit(X).history_).all()


def test_the_default_batch_is_full_up_to_1024_rows():
    assert [Autoencoder()._batch_size(rows) for rows in (400, 1024, 1025)] == [400, 1024, 512]
    assert Autoencoder(batch_size=None)._batch_size(5000) == 5000


@each(NETWORKS)
def test_a_loss_that_overflows_names_the_epoch_and_leaves_no_model(model, X):
    model = clone(model).fit(X)
    with pytest.raises(ValueError, match=r"finite in epoch 1\. Standardize"):
        model.fit(X * 1e30)
    with pytest.raises(ValueError, match="not fitted"):
        model.transform(X)


@each(ALL)
def test_bad_input_is_named(model, X):
    with pytest.raises(ValueError, match="n_components=13 must be between 1 and 12"):
        clone(model).set_params(n_components=13).fit(X)
    with pytest.raises(ValueError, match="n_components=0"):
        clone(model).set_params(n_components=0).fit(X)
    with pytest.raises(ValueError, match="NaN"):
        clone(model).fit(np.where(X > 1, np.nan, X))
    fitted = clone(model).fit(X)
    with pytest.raises(ValueError, match="expecting 12 features"):
        fitted.transform(X[:, :5])
    with pytest.raises(ValueError, match="codes have 5 columns"):
        fitted.inverse_transform(X[:, :5])


@pytest.mark.parametrize(
    "setting",
    [
        {"hidden": 64},
        {"batch_size": 1},
        {"epochs": 0},
        {"beta": -1},
        {"precision": "half"},
        {"likelihood": "poisson"},
        {"random_state": -1},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting, X):
    with pytest.raises(ValueError, match=next(iter(setting))):
        VAE(**setting).fit(X)


def test_an_absent_device_is_an_error(X, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match="device='cuda' was asked for"):
        Autoencoder(device="cuda").fit(X)


def test_auto_passes_over_mps_and_a_card_without_kernels(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.delenv("PCA2VAE_DEVICE")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    monkeypatch.setattr(hardware, "_fault", hardware._fault.__wrapped__)
    with pytest.warns(UserWarning, match="Using the CPU.*no kernel image"):
        assert hardware.pick_device("auto").type == "cpu"
    with pytest.raises(ValueError, match="no kernel image"):
        hardware.pick_device("cuda")


@pytest.mark.parametrize(("flag", "expected"), [("avx512_bf16", "bf16"), ("avx512_f", "float32")])
def test_auto_takes_bf16_only_where_it_is_native(flag, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {flag: True})
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    assert hardware.pick_precision("auto", torch.device("cpu")) == expected


def test_a_linear_autoencoder_reaches_pcas_error_and_subspace(X):
    settings = {"epochs": 1500, "learning_rate": 0.01, "weight_decay": 0, "precision": "float32"}
    linear, pca = Autoencoder(2, hidden=(), **settings).fit(X), PCA(2).fit(X)
    directions = linear.inverse_transform(np.eye(2)) - linear.inverse_transform(np.zeros((1, 2)))
    assert linear.score(X) == pytest.approx(pca.score(X), rel=1e-3)
    assert np.degrees(subspace_angles(directions.T, pca.components_.T)).max() < 1


@pytest.mark.parametrize(("output", "low"), [("sigmoid", 0), ("tanh", -1)])
def test_a_squashed_output_stays_in_its_range_and_refuses_data_outside_it(output, low, X):
    model = Autoencoder(4, (32,), 200, output=output, learning_rate=0.01)
    with pytest.raises(ValueError, match=rf'output="{output}" needs data in \[{low}, 1\]'):
        model.fit(X)
    rows = low + (1 - low) * (X - X.min()) / np.ptp(X)
    assert -model.fit(rows).score(rows) < 0.3 * rows.var(axis=0).mean()
    far = model.inverse_transform(1000 * model.transform(rows))
    assert low <= far.min() < far.max() <= 1


def test_a_recorded_curve_is_the_error_of_a_shorter_fit_even_with_dropout(X):
    settings = {"hidden": (8,), "batch_size": 16, "dropout": 0.3, "precision": "float32"}
    curve = Autoencoder(epochs=6, record_every=3, **settings).fit(X).curve_
    assert curve == pytest.approx(
        {n: -Autoencoder(epochs=n, **settings).fit(X).score(X) for n in (3, 6)}
    )
    assert curve[6] != pytest.approx(
        -Autoencoder(epochs=6, **settings | {"dropout": 0}).fit(X).score(X)
    )


def test_early_stopping_keeps_the_best_epoch(rng):
    noise = rng.standard_normal((60, 30))  # nothing to learn, so validation soon gets worse
    settings = {"hidden": (64,), "validation_fraction": 0.3, "patience": 5, "learning_rate": 0.01}
    stopped = Autoencoder(epochs=500, **settings).fit(noise)
    assert 5 < len(stopped.history_) < 100
    at_best = Autoencoder(epochs=len(stopped.history_) - 5, **settings).fit(noise)
    assert_array_equal(stopped.transform(noise), at_best.transform(noise))


def test_the_mixture_follows_the_codes_and_the_normal_does_not(rng):
    model = Autoencoder(1, hidden=(), epochs=400, learning_rate=0.05, precision="float32")
    clusters = np.repeat([[-20.0], [20.0]], 50, axis=0) + rng.standard_normal((100, 1))
    model.fit(clusters)
    assert_allclose(np.abs(model.sample(200, 0)), 20, atol=5)
    assert np.abs(model.sample(200, 0, prior="normal")).mean() < 5
