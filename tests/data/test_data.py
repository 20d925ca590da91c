from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from project import fitted
from scipy.io import savemat
from sklearn import datasets

from pca2vae import PCA, VAE
from pca2vae.data import digits, olivetti
from pca2vae.data.prepared import Prepared, prepare
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.resize import resize
from pca2vae.data.schema import Schema
from pca2vae.data.split import holdout_mask
from pca2vae.errors import UserError
from pca2vae.experiments.fits import plan_fits


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("bilinear", [0.593284, 0.513065, 0.430801, 0.317557, 0.049957]),
        ("lanczos", [0.604377, 0.525442, 0.445064, 0.333421, 0.057903]),
    ],
)
def test_pca_on_the_faces_matches_an_independent_implementation(faces, method, expected):
    X = prepare(faces(method), "olivetti").train.X
    assert_allclose([-PCA(k).fit(X).score(X) for k in (2, 3, 5, 10, 100)], expected, atol=1e-5)


def test_pca_on_unseen_photos(faces):
    data = prepare(faces("bilinear"), "olivetti", "photos")
    errors = [-PCA(k).fit(data.train.X).score(data.splits["test"].X) for k in (2, 10, 100)]
    assert_allclose(errors, [0.591, 0.352, 0.116], atol=5e-4)
    assert {name.split()[-1] for name in data.splits["test"].names} == {"9", "10"}


def test_a_mat_file_gives_the_same_faces_and_one_changed_pixel_is_refused(faces, tmp_path):
    pixels = olivetti.fetch()
    columns = pixels.transpose(0, 2, 1).reshape(400, -1).T.astype(float)
    savemat(tmp_path / "faces.mat", {"faces": columns})
    assert_array_equal(olivetti.fetch(str(tmp_path / "faces.mat")), pixels)
    columns[7, 7] += 1
    savemat(tmp_path / "faces.mat", {"faces": columns})
    with pytest.raises(UserError, match="SHA-256"):
        olivetti.fetch(str(tmp_path / "faces.mat"))


def test_a_failed_download_says_how_to_supply_the_faces(monkeypatch):
    def refuse(**_):
        raise OSError("403 Forbidden")

    monkeypatch.setattr(datasets, "fetch_olivetti_faces", refuse)
    with pytest.raises(UserError, match=r"(?s)403.*olivettifaces\.mat.*make demo"):
        olivetti.fetch()


def test_other_data_in_the_cache_is_refused(monkeypatch):
    monkeypatch.setattr(datasets, "fetch_olivetti_faces", lambda **_: datasets.load_digits())
    with pytest.raises(UserError, match="SHA-256"):
        olivetti.fetch()


def test_resizes_are_torchs_bilinear_and_pillows_lanczos(rng):
    image = rng.integers(0, 256, (16, 12, 3), dtype=np.uint8)
    planes = torch.tensor(image).float().permute(2, 0, 1)[None]
    expected = torch.nn.functional.interpolate(planes, (9, 5), mode="bilinear")[0].permute(1, 2, 0)
    assert_allclose(resize(image, 9, 5, "bilinear"), expected, atol=1e-3)
    lanczos = Image.fromarray(image).resize((5, 9), Image.Resampling.LANCZOS)
    assert_array_equal(resize(image, 9, 5, "lanczos"), np.asarray(lanczos))


def test_constant_and_large_features_are_safe(rng):
    values = np.column_stack([np.full(30, 0.1), 1e6 + 0.001 * rng.standard_normal(30)])
    preprocessing = Preprocessing.fit_standardizer(values, Schema())
    X = preprocessing.transform(values)
    assert_allclose(X.std(axis=0), [0, 1], atol=1e-6)
    assert_allclose(X.mean(axis=0), 0, atol=1e-6)
    assert_allclose(preprocessing.inverse_transform(X), values, atol=1e-8, rtol=0)


def test_a_column_that_varies_by_rounding_alone_is_constant():
    values = np.array([[0.3], [0.1 + 0.2]] * 5)
    assert np.abs(Preprocessing.fit_standardizer(values, Schema()).transform(values)).max() < 1e-9


def test_names_do_not_go_into_the_files_header_which_has_a_limit(tmp_path):
    prepare(digits.load([8, 8], "none"), "digits").save(tmp_path / "data")
    assert int.from_bytes((tmp_path / "data").read_bytes()[:8], "little") < 1000


def test_a_random_split_is_even_over_labels_however_small():
    labels = np.repeat(["a", "b", "c", "d"], [50, 30, 19, 1])
    test = holdout_mask(100, labels, "random", 0.2)
    assert [test[labels == label].sum() for label in "abcd"] == [10, 6, 4, 0]


def test_unseen_people_share_no_label_with_training():
    labels = np.repeat(np.arange(10), 3).astype(str)
    assert set(labels[holdout_mask(30, labels, "people", 0.2)]) == {"8", "9"}
    assert (sum(holdout_mask(30, labels, "people", 0.2, fold=fold) for fold in range(5)) == 1).all()


def test_prepared_data_comes_back_whole(tmp_path):
    data = prepare(digits.load([8, 8], "none", 50), "digits", "random")
    data.save(tmp_path / "data")
    loaded = Prepared.load(tmp_path / "data")
    assert (loaded.schema, list(loaded.splits)) == (data.schema, ["train", "test"])
    for split, part in data.splits.items():
        np.testing.assert_equal(vars(loaded.splits[split]), vars(part) | {"rows": None})


@pytest.mark.parametrize("protocol", ["random", "photos", "people"])
def test_changing_the_test_rows_cannot_change_a_scaler_or_a_model(protocol, tmp_path):
    dataset = digits.load([8, 8], "none", 100)
    test = holdout_mask(100, dataset.labels, protocol, 0.2)
    changed = replace(dataset, values=np.where(test[:, None], 99 - dataset.values, dataset.values))
    small = {"hidden": (8,), "epochs": 3, "validation_fraction": 0.2, "likelihood": "bernoulli"}
    files, errors = [], []
    for name, own in {"one": dataset, "two": changed}.items():
        data = prepare(own, "digits", protocol)
        rows, models = fitted(
            plan_fits("pca", PCA, {}, [2], [0], data) + plan_fits("vae", VAE, small, [2], [0], data)
        )
        errors.append(rows.groupby("split").mse.sum())
        for model in models:
            model.save(tmp_path / name / type(model).__name__)
        files.append([path.read_bytes() for path in sorted((tmp_path / name).iterdir())])
    assert files[0] == files[1]  # each holds its scaler as well
    assert (errors[0] == errors[1]).to_dict() == {"train": True, "test": False}
