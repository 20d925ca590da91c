"""The Olivetti faces, by AT&T Laboratories Cambridge: ten photos each of forty people."""

import hashlib
from pathlib import Path

import numpy as np

from pca2vae.data.dataset import Dataset
from pca2vae.data.resize import resize_grey_images
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError
from pca2vae.support.files import read_arrays

SHA256 = "a3f75007cc103363b61a63e06bec8ea4846407682ef6e7c9ae1eb9c1bd0e8a00"  # of the 8-bit pixels
BRIGHTEST = 242  # scikit-learn divides the 8-bit pixels by their maximum
PHOTOS_PER_PERSON = 10

HOW_TO_SUPPLY = """Get olivettifaces.mat from Sam Roweis's page "Data for MATLAB hackers", which
NYU keeps (cs.nyu.edu/home/people/in_memoriam/roweis/data.html), and set `mat:` in
conf/data/olivetti.yaml to its path. Or set SCIKIT_LEARN_DATA to a scikit-learn cache that holds
olivetti_py3.pkz. `make demo` needs neither."""


def fetch(mat: str | None = None) -> np.ndarray:
    """The verified (400, 64, 64) uint8 pixels, from the file ``mat`` or through scikit-learn."""
    source = mat or "scikit-learn's download or cache"
    try:
        pixels = _read_mat(mat) if mat else _fetch_from_scikit_learn()
    except Exception as error:  # each source fails in its own ways, and the remedy is the same
        raise UserError(
            f"could not get the Olivetti faces from {source} ({error}).\n{HOW_TO_SUPPLY}"
        ) from None
    return _verified_pixels(pixels, source)


def load(
    size: list[int], resize: str, mat: str | None = None, fetched: str | None = None
) -> Dataset:
    """The faces, labelled by person and brought to ``size`` by the method ``resize``.

    ``fetched`` is the file that the pipeline's fetch stage wrote. Without it, ``fetch`` is called.
    """
    if fetched:
        arrays, _ = read_arrays(Path(fetched), "dataset")
        pixels = _verified_pixels(arrays["pixels"], fetched)
    else:
        pixels = fetch(mat)
    images = resize_grey_images(pixels, size, resize)

    labels = []
    names = []
    for index in range(len(images)):
        person, photo = divmod(index, PHOTOS_PER_PERSON)
        label = f"person {person + 1:02}"
        labels.append(label)
        names.append(f"{label}, photo {photo + 1}")
    return Dataset(
        values=images.reshape(len(images), -1),
        schema=Schema(image_shape=images.shape[1:], resize=resize),
        names=np.array(names),
        labels=np.array(labels),
    )


def _fetch_from_scikit_learn() -> np.ndarray:
    from sklearn.datasets import fetch_olivetti_faces

    return np.rint(fetch_olivetti_faces(n_retries=1).images * BRIGHTEST)


def _read_mat(path: str) -> np.ndarray:
    from scipy.io import loadmat

    # MATLAB keeps a face per column, and each face column by column.
    faces = loadmat(str(Path(path).expanduser()))["faces"]
    return faces.T.reshape(-1, 64, 64).transpose(0, 2, 1)


def _verified_pixels(values: np.ndarray, source: str) -> np.ndarray:
    """``values`` as uint8, if they are exactly the Olivetti faces."""
    pixels = np.ascontiguousarray(values, dtype=np.uint8)
    digest = hashlib.sha256(pixels.tobytes()).hexdigest()
    # The second test catches values that the cast to uint8 changed.
    if digest != SHA256 or not np.array_equal(pixels, values):
        raise UserError(
            f"{source} does not hold the Olivetti faces: the pixels fail the SHA-256 check.\n"
            f"{HOW_TO_SUPPLY}"
        )
    return pixels
