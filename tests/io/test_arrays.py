"""NumPy files are read with their labels, and never unpickled."""

import numpy as np
import pytest

from pca2vae.errors import UserError
from pca2vae.io import read

VALUES = [[1.5, 2, -3], [4, 5.25, 6], [7, 8, 1000.5]]


def test_arrays_with_labels_and_never_a_pickle(tmp_path):
    np.savez(tmp_path / "a.npz", X=VALUES, y=[3, 1, 3])
    dataset = read(tmp_path / "a.npz", label="y")
    assert (dataset.values.tolist(), list(dataset.labels)) == (VALUES, ["3", "1", "3"])
    np.savez(tmp_path / "two.npz", X=VALUES, Y=VALUES)
    with pytest.raises(UserError, match="--array"):
        read(tmp_path / "two.npz")
    np.save(tmp_path / "images.npy", np.zeros((2, 4, 5, 3), np.uint8))
    assert read(tmp_path / "images.npy").schema.image_shape == (4, 5, 3)
    np.save(tmp_path / "objects.npy", np.array([[{}]], dtype=object))
    with pytest.raises(UserError, match="without pickle"):
        read(tmp_path / "objects.npy")


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("ignore", [(), ["3"]])
def test_a_code_is_missing_however_the_array_has_rounded_it(dtype, ignore):
    array = np.array(VALUES, dtype)
    array[1, 1] = -9999.9
    values = read(array, na_values=-9999.9, ignore=ignore).values
    assert np.argwhere(np.isnan(values)).tolist() == [[1, 1]]
