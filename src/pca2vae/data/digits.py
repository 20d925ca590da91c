"""The 8x8 handwritten digits that ship with scikit-learn (E. Alpaydin and C. Kaynak, UCI)."""

import numpy as np

from pca2vae.data import resize as resizing
from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.schema import Schema


def load(size: list[int], resize: str, rows: int | None = None) -> Dataset:
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = np.stack(
        [
            resizing.resize(image[..., None], size[0], size[1], resize)
            for image in digits.images[:rows]
        ]
    )
    schema = Schema(image_shape=images.shape[1:], white=16.0, resize=resize)
    labels = digits.target[:rows].astype(str)
    return Dataset(images.reshape(len(images), -1), schema, row_numbers(len(images)), labels)
