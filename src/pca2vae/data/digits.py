"""The 8x8 handwritten digits that ship with scikit-learn (E. Alpaydin and C. Kaynak, UCI)."""

from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.resize import resize_grey_images
from pca2vae.data.schema import Schema

WHITE = 16.0  # the pixels run from 0 to 16


def load(size: list[int], resize: str, rows: int | None = None) -> Dataset:
    """The first ``rows`` digits, or all, brought to ``size`` by the method ``resize``."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = resize_grey_images(digits.images[:rows], size, resize)
    return Dataset(
        values=images.reshape(len(images), -1),
        schema=Schema(image_shape=images.shape[1:], white=WHITE, resize=resize),
        names=row_numbers(len(images)),
        labels=digits.target[:rows].astype(str),
    )
