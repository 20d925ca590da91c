"""Arrays, never unpickled: (rows, features) is a table, and more axes are images or sequences."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, quoted_list
from pca2vae.io import limits, sources, tables
from pca2vae.io.cells import scan
from pca2vae.io.images import conform
from pca2vae.io.options import ReadOptions, find
from pca2vae.io.rows import assign_role

SUFFIXES = (".npy", ".npz")


def read(path: Path, options: ReadOptions, like: Schema | None) -> Dataset:
    with sources.readable("NumPy arrays without pickle"):
        array, beside = _load(path, options)
    return from_array(array, beside, options, like)


def from_array(
    array: Any, beside: dict[str, np.ndarray] | None, options: ReadOptions, like: Schema | None
) -> Dataset:
    """``beside`` holds the label, the group and the time, unless these are columns."""
    if sparse.issparse(array):
        limits.check_shape(*array.shape)
    array = array.toarray() if sparse.issparse(array) else np.asarray(array)
    sequences = options.sequences or bool(like and like.channels)
    if not array.size or not (array.ndim in (2, 3) or array.shape[3:] in [(1,), (3,)]):
        raise UserError(
            f"the array's shape is {array.shape}. It must be (rows, features), (images, height, "
            "width), (images, height, width, 3) or, with --sequences, (rows, steps, channels)."
        )
    by_column = options.ignore or options.categorical or (options.roles and not beside)
    if array.ndim == 2 and (by_column or array.dtype.kind in "OU" or (like and like.levels)):
        sheet = replace(sources.from_frame(pd.DataFrame(array), options), names=None)
        return tables.read(scan(sheet, options), options, like)[0]
    if array.dtype.kind not in "biuf":
        raise UserError(f"the array holds {array.dtype}, not real numbers.")
    if by_column:
        raise UserError("images have no columns to name. Save labels as an array in an .npz.")
    array = array.T if options.transpose and array.ndim == 2 else array
    rows, width, notes = len(array), array[0].size, []
    limits.check_shape(rows, width)
    if array.ndim == 2 and not like and options.size:
        raise UserError("--size is for images. Save the array as (images, height, width).")
    if array.ndim == 2 and like and like.image_shape and width == np.prod(like.image_shape):
        array = array.reshape(rows, *like.image_shape)
    if like and bool(like.image_shape) != (array.ndim > 2 and not sequences):
        raise UserError(f"the model is for {'images' if like.image_shape else 'a table'}.")
    if array.ndim == 2 or sequences:
        if like and width != len(like.columns):
            raise UserError(f"{width} columns, where the model has {len(like.columns)}.")
        schema = like or tables.table_schema(None, width)
        if sequences and not like:
            places = np.ndindex(array.shape[1], width // array.shape[1])
            names = tuple(f"step {step + 1}, channel {own + 1}" for step, own in places)
            schema = Schema(names, channels=width // array.shape[1])
        kind = np.float32 if array.dtype == np.float32 else np.float64
        values = np.array(array.reshape(rows, -1), dtype=kind)
    else:
        images = array.reshape(*array.shape[:3], -1)
        low, top = float(np.nanmin(images)), float(np.nanmax(images))
        height, across = options.size or images.shape[1:3]
        schema = like or Schema(
            image_shape=(height, across, images.shape[3]),
            white=255.0 if array.dtype == np.uint8 else max(top, 1.0),
            black=min(low, 0.0),
            resize="lanczos" if options.size else None,
        )
        limits.check_shape(rows, int(np.prod(schema.image_shape or 0)))
        values = np.stack([conform(image, schema) for image in images]).reshape(rows, -1)
        notes.append(f"Read {rows:,} images of {images.shape[2]}x{images.shape[1]}.")
    dataset = Dataset(values, schema, row_numbers(rows), notes=notes)
    for role, own in (beside or {}).items():
        assign_role(dataset, role, own)
    return tables.settle_gaps(dataset, options)


def _load(path: Path, options: ReadOptions) -> tuple[Any, dict[str, np.ndarray]]:
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return loaded, {}
    with loaded:
        unpacked = sum(member.file_size for member in loaded.zip.infolist())
        limits.check_memory(3 * unpacked, "its arrays")

        def named(name: str) -> np.ndarray:
            return loaded[loaded.files[find([name], loaded.files, "array")[0]]]

        beside = {role: named(name).ravel() for role, name in options.roles.items()}
        if options.array is not None:
            return named(options.array), beside
        if {"format", "shape", "data"} <= set(loaded.files):
            return sparse.load_npz(path), beside
        others = (name for name in loaded.files if name not in (*options.roles.values(), "edges"))
        if len(candidates := [name for name in others if loaded[name].ndim > 1]) != 1:
            raise UserError(f"it holds {quoted_list(loaded.files)}. Name the data with --array.")
        return loaded[candidates[0]], beside
