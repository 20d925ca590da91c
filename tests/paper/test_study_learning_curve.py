import numpy as np
import pytest

from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import prepare
from pca2vae.data.schema import Schema
from pca2vae.paper.studies.fitting import learning_curve


def test_only_the_last_training_set_has_test_photos_and_a_control_has_as_many_photos(rng):
    person = np.repeat(np.arange(10), 6)
    # Each person has a feature of their own, which no other person's photo shows.
    dataset = Dataset(np.eye(10)[person], Schema(), np.arange(60), labels=person.astype(str))
    data = prepare(dataset, "people", protocol="people", holdout=0.2)
    sets = list(learning_curve.training_sets(data, shares=[0.25], draws=1, generator=rng))

    assert [(kind, people, len(X)) for kind, people, X in sets] == [
        ("fewer people", 2, 12),
        ("fewer photos", 2, 12),
        ("fewer people", 8, 48),
        ("fewer photos", 8, 48),
        ("with the test photos", 10, 60),
    ]
    two_people, control, *_ = [len(np.unique(X, axis=0)) for _, _, X in sets]
    assert two_people == 2 < control
    assert not any(np.array_equal(X, data.splits["test"].X[0]) for X in sets[2].X)


def test_the_error_is_what_lies_outside_the_training_rows_plane(rng):
    train = rng.standard_normal((5, 4)) * [1, 1, 0, 0]
    test = np.array([[7.0, -3.0, 2.0, 0.0]])
    assert learning_curve.pca_errors(train, test, ks=[2, 5]) == {2: pytest.approx(2**2 / 4)}
