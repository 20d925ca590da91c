"""Reading NumPy arrays. Two axes are a table, and more are images or sequences.

Nothing is unpickled, because unpickling can run code.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.npyio import NpzFile
from scipy import sparse

from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, quoted_list
from pca2vae.io import limits
from pca2vae.io.frames import Frame
from pca2vae.io.image_file import WHITE_8_BIT
from pca2vae.io.images import describe, match_schema
from pca2vae.io.options import ReadOptions, find_name, unnamed_columns
from pca2vae.io.sheet import mark_missing, reading_as

SUFFIXES = (".npy", ".npz")
SPARSE_KEYS = {"format", "shape", "data"}  # scipy.sparse.save_npz writes arrays of these names
NPZ_COPIES = 3  # an unpacked array is copied when it is converted, so room is left for that


def load(path: Path, options: ReadOptions) -> tuple[Any, ReadOptions]:
    """The array of an .npy or .npz file, and the options with the arrays that their roles name."""
    with reading_as("NumPy arrays without pickle"):
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded, options
        with loaded as archive:
            unpacked_bytes = sum(member.file_size for member in archive.zip.infolist())
            limits.check_memory(NPZ_COPIES * unpacked_bytes, "its arrays")
            roles: dict[str, Any] = {
                role: _named_array(archive, name).ravel() for role, name in options.roles.items()
            }
            if options.array is not None:
                array = _named_array(archive, options.array)
            elif SPARSE_KEYS.issubset(archive.files):
                array = sparse.load_npz(path)
            else:
                array = _only_data_array(archive, options)
    return array, replace(options, **roles)


def to_dense(array: Any) -> np.ndarray:
    """An array, a sparse matrix or nested lists as an array of a shape that can be read."""
    if sparse.issparse(array):
        limits.check_shape(*array.shape)
        array = array.toarray()
    array = np.asarray(array)
    has_colour_axis = array.ndim == 4 and array.shape[3] in (1, 3)
    if array.size == 0 or not (array.ndim in (2, 3) or has_colour_axis):
        raise UserError(
            f"the array's shape is {array.shape}. It must be (rows, features), (images, height, "
            "width), (images, height, width, 3) or, with --sequences, (rows, steps, channels)."
        )
    return array


def as_table(
    array: np.ndarray, options: ReadOptions, model_schema: Schema | None, is_needed: bool
) -> Frame | None:
    """The array as a table, if that ``is_needed`` or if its columns must be told apart."""
    is_sequences = options.sequences or (model_schema and model_schema.channels)
    if is_needed and array.ndim == 3 and is_sequences:
        names = _sequence_schema(*array.shape[1:]).columns
        return Frame(pd.DataFrame(array.reshape(len(array), -1), columns=names))
    may_hold_text = array.dtype.kind in "OU"  # objects or strings
    has_categories = model_schema and model_schema.levels
    if array.ndim == 2 and (is_needed or options.names_columns or may_hold_text or has_categories):
        return Frame(pd.DataFrame(array), has_names=False)
    return None


def _named_array(archive: NpzFile, name: str) -> np.ndarray:
    """The array of an .npz file that has this name, whatever its case."""
    return archive[archive.files[find_name(name, archive.files, "array")]]


def _only_data_array(archive: NpzFile, options: ReadOptions) -> np.ndarray:
    """The one array that has two or more axes, and is neither a role's nor a graph's edges."""
    excluded = {*options.roles.values(), "edges"}
    names = [name for name in archive.files if name not in excluded and archive[name].ndim > 1]
    if len(names) != 1:
        raise UserError(f"it holds {quoted_list(archive.files)}. Name the data with --array.")
    return archive[names[0]]


def read(array: np.ndarray, options: ReadOptions, model_schema: Schema | None) -> Dataset:
    """Read a numeric array as images, sequences or plain rows."""
    if array.dtype.kind not in "biuf":  # booleans, integers and floats
        raise UserError(f"the array holds {array.dtype}, not real numbers.")
    if options.names_columns:
        raise UserError("images have no columns to name. Save labels as an array in an .npz.")
    if array.ndim == 2 and options.transpose:
        array = array.T
    n_features = array[0].size
    limits.check_shape(len(array), n_features)

    image_shape = model_schema.image_shape if model_schema else None
    if array.ndim == 2 and not model_schema and options.size:
        raise UserError("--size is for images. Save the array as (images, height, width).")
    if array.ndim == 2 and image_shape and n_features == np.prod(image_shape):
        array = array.reshape(len(array), *image_shape)  # each row is a flattened image

    is_sequences = options.sequences or bool(model_schema and model_schema.channels)
    is_images = array.ndim > 2 and not is_sequences
    if model_schema and is_images != bool(image_shape):
        raise UserError(f"the model is for {'images' if image_shape else 'a table'}.")
    if is_images:
        return _read_images(array, options, model_schema)
    return _read_rows(mark_missing(array, options.na_values), is_sequences, model_schema)


def _read_rows(array: np.ndarray, is_sequences: bool, model_schema: Schema | None) -> Dataset:
    """Read (rows, features) or (rows, steps, channels) as flat rows."""
    n_features = array[0].size
    if model_schema:
        schema = model_schema
    elif is_sequences:
        n_steps = array.shape[1]
        schema = _sequence_schema(n_steps, n_channels=n_features // n_steps)
    else:
        schema = Schema(unnamed_columns(n_features))
    if n_features != len(schema.columns):
        raise UserError(f"{n_features} columns, where the model has {len(schema.columns)}.")

    dtype = np.float32 if array.dtype == np.float32 else np.float64
    values = np.array(array.reshape(len(array), -1), dtype=dtype)
    return Dataset(values, schema, row_numbers(len(array)))


def _sequence_schema(n_steps: int, n_channels: int) -> Schema:
    names = tuple(
        f"step {step}, channel {channel}"
        for step in range(1, n_steps + 1)
        for channel in range(1, n_channels + 1)
    )
    return Schema(names, channels=n_channels)


def _read_images(array: np.ndarray, options: ReadOptions, model_schema: Schema | None) -> Dataset:
    """Read (images, height, width) or (images, height, width, channels)."""
    n_images, height, width = array.shape[:3]
    is_8_bit = array.dtype == np.uint8  # asked first, since NaN turns bytes into floats
    images = mark_missing(array, options.na_values).reshape(n_images, height, width, -1)
    schema = model_schema or _image_schema(images, options, is_8_bit)
    assert schema.image_shape
    limits.check_shape(n_images, int(np.prod(schema.image_shape)))
    matched = np.stack([match_schema(image, schema) for image in images])
    note = describe(matched, is_resized=matched.shape[1:3] != (height, width))
    return Dataset(matched.reshape(n_images, -1), schema, row_numbers(n_images), notes=[note])


def _image_schema(images: np.ndarray, options: ReadOptions, is_8_bit: bool) -> Schema:
    """The images' size and range. Bytes run from 0 to 255, and other types at least from 0 to 1."""
    height, width = options.size or images.shape[1:3]
    lowest = float(np.nanmin(images, initial=0))
    highest = float(np.nanmax(images, initial=1))
    return Schema(
        image_shape=(height, width, images.shape[3]),
        white=WHITE_8_BIT if is_8_bit else highest,
        black=lowest,
        resize="lanczos" if options.size else None,
    )
