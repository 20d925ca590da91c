"""Getting and verifying the Olivetti faces, and PCA's known errors on them."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat
from sklearn import datasets

from pca2vae import PCA
from pca2vae.data import olivetti
from pca2vae.data.prepared import prepare
from pca2vae.errors import UserError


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
