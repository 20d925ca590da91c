"""The principal axes of a set of images together with augmented copies of them."""

import numpy as np
import torch
from sklearn.utils.extmath import randomized_svd

from pca2vae.data.preprocessing import chunks
from pca2vae.models.images.warp import DRAWS_PER_IMAGE, Warp
from pca2vae.models.pca import Spectrum

# The data grows at most twentyfold, and by at most this many values (64 MB in float32).
MAX_COPIES_PER_IMAGE = 19
MAX_COPIED_CELLS = 2**24
# The randomized SVD searches 2 k directions and this many more, to get the first k accurately.
EXTRA_DIRECTIONS = 20


def augmented_spectrum(
    X: np.ndarray, k: int, warp: Warp, strength: float, mirror: bool, generator: np.random.Generator
) -> Spectrum:
    """The first ``k`` principal axes of the images ``X`` and their augmented copies."""
    affordable_copies = max(k, MAX_COPIED_CELLS // X.shape[1])  # k axes need k rows
    copies = min(MAX_COPIES_PER_IMAGE * len(X), affordable_copies)
    rows = _with_augmented_copies(X, copies, warp, strength, mirror, generator)

    mean = rows.mean(axis=0, dtype=np.float64)
    rows -= mean
    sum_of_squares = sum(
        np.square(rows[block]).sum(dtype=np.float64) for block in chunks(*rows.shape)
    )
    # The copies are a random sample already, so a randomized solver adds no error that matters.
    seed = int(generator.integers(2**31))
    _, singular_values, axes = randomized_svd(
        rows, k, n_oversamples=k + EXTRA_DIRECTIONS, random_state=seed
    )
    return Spectrum(
        mean=mean,
        axes=axes.astype(np.float64),
        variances=singular_values.astype(np.float64) ** 2 / (len(rows) - 1),
        total_variance=sum_of_squares / (len(rows) - 1),
        rows=len(rows),
    )


def _with_augmented_copies(
    X: np.ndarray,
    copies: int,
    warp: Warp,
    strength: float,
    mirror: bool,
    generator: np.random.Generator,
) -> np.ndarray:
    """The rows of ``X`` followed by augmented ones, in the precision of ``warp``."""
    dtype = warp.scale.numpy().dtype
    # The images are copied in turn, in a random order, so that each is used about equally often.
    source_of_copy = generator.permutation(len(X))[np.arange(copies) % len(X)]
    rows = np.empty((len(X) + copies, X.shape[1]), dtype)
    rows[: len(X)] = X
    augmented = rows[len(X) :]  # a view, so writing to it fills `rows`
    for block in chunks(*augmented.shape):
        originals = torch.from_numpy(rows[source_of_copy[block]])
        uniform = generator.random((len(originals), DRAWS_PER_IMAGE), dtype=dtype)
        images = warp.augment(originals, torch.from_numpy(uniform), strength, mirror)
        augmented[block] = images.numpy()
    return rows
