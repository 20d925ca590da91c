"""NumPy files, never unpickled: (rows, features) is a table, and more axes are images."""

from pathlib import Path

import numpy as np
from scipy.sparse import load_npz

from pca2vae.data.dataset import Dataset, Layout, row_numbers
from pca2vae.data.readers import limits
from pca2vae.data.readers.images import conform
from pca2vae.data.readers.options import Options, find, listed
from pca2vae.data.readers.sources import readable
from pca2vae.data.readers.tables import settle_gaps, table_layout
from pca2vae.errors import UserError

SUFFIXES = (".npy", ".npz")


def read(path: Path, options: Options, like: Layout | None) -> Dataset:
    with readable("NumPy arrays without pickle"):
        array, labels = _load(path, options)
    return from_array(array, labels, options, like)


def from_array(
    array: np.ndarray, labels: np.ndarray | None, options: Options, like: Layout | None
) -> Dataset:
    if options.transpose and array.ndim == 2:
        array = array.T
    if array.dtype.kind not in "biuf":
        raise UserError(f"the array holds {array.dtype}, not real numbers.")
    if not array.size or not (array.ndim in (2, 3) or array.shape[3:] in [(1,), (3,)]):
        raise UserError(
            f"the array's shape is {array.shape}. It must be (rows, features), "
            "(images, height, width) or (images, height, width, 3)."
        )
    if labels is not None and labels.shape != array.shape[:1]:
        raise UserError(f"the labels' shape is {labels.shape}, for {len(array):,} rows.")
    if options.ignore:
        raise UserError("--ignore is for tables with named columns.")
    rows, notes = len(array), []
    limits.check_shape(rows, array[0].size)

    if array.ndim == 2 and not like and options.size:
        raise UserError("--size is for images. Save the array as (images, height, width).")
    if array.ndim == 2 and like and like.image_shape and array[0].size == np.prod(like.image_shape):
        array = array.reshape(rows, *like.image_shape)
    if like and bool(like.image_shape) != (array.ndim > 2):
        raise UserError(f"the model is for {'images' if like.image_shape else 'a table'}.")
    if array.ndim == 2:
        layout = table_layout(None, array.shape[1], like)
        values = np.array(array, dtype=np.float32 if array.dtype == np.float32 else np.float64)
    else:
        images = array.reshape(*array.shape[:3], -1)
        low, top = float(np.nanmin(images)), float(np.nanmax(images))
        height, width = options.size or images.shape[1:3]
        layout = like or Layout(
            image_shape=(height, width, images.shape[3]),
            white=255.0 if array.dtype == np.uint8 else max(top, 1.0),
            black=min(low, 0.0),
            resize="lanczos" if options.size else None,
        )
        limits.check_shape(rows, int(np.prod(layout.image_shape or 0)))
        values = np.stack([conform(image, layout) for image in images]).reshape(rows, -1)
        notes.append(f"Read {rows:,} images of {images.shape[2]}x{images.shape[1]}.")
    dataset = Dataset(values, layout, row_numbers(rows), labels, notes)
    return settle_gaps(dataset, np.arange(1, rows + 1), "row", options.missing)


def _load(path: Path, options: Options) -> tuple[np.ndarray, np.ndarray | None]:
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        if options.label is not None:
            raise UserError("an .npy file has no labels. Save them as an array in an .npz.")
        return loaded, None
    with loaded:
        unpacked = sum(member.file_size for member in loaded.zip.infolist())
        limits.check_memory(3 * unpacked, "its arrays")

        def named(name: str) -> np.ndarray:
            return loaded[loaded.files[find([name], loaded.files, "array")[0]]]

        labels = None if options.label is None else named(options.label).astype(str).ravel()
        if options.array is not None:
            return named(options.array), labels
        if {"format", "shape", "data"} <= set(loaded.files):  # as scipy.sparse saves a matrix
            limits.check_shape(*map(int, loaded["shape"]))
            return load_npz(path).toarray(), labels
        candidates = [n for n in loaded.files if n != options.label and loaded[n].ndim > 1]
        if len(candidates) != 1:
            raise UserError(f"it holds {listed(loaded.files)}. Name the data with --array.")
        return loaded[candidates[0]], labels
