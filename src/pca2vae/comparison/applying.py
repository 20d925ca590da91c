"""Using a saved model on new files: encode, reconstruct and sample, in the user's own units."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from pca2vae.data import readers
from pca2vae.data.dataset import Dataset, Layout, row_numbers
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.readers import limits
from pca2vae.data.readers.images import SUFFIXES, WHITE_16
from pca2vae.data.readers.numbers import is_number
from pca2vae.errors import UserError
from pca2vae.models.common.base import Model
from pca2vae.models.common.pipeline import unpacked
from pca2vae.models.common.storage import load
from pca2vae.models.pca import PCA
from pca2vae.support.files import atomic, check_not_inputs, write_text

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def encode(
    model_path: Path, path: Path, out: Path | None, force: bool, reading: Mapping[str, Any]
) -> None:
    model, preprocessing = _load(model_path)
    _check_free(out, force, [path, model_path], table=True)
    dataset = _read(path, preprocessing, reading)
    codes = model.transform(preprocessing.transform(dataset.values).astype(np.float64))
    _write_table(out, dataset, [f"z{unit}" for unit in range(1, codes.shape[1] + 1)], codes)


def reconstruct(
    model_path: Path, path: Path, out: Path | None, force: bool, reading: Mapping[str, Any]
) -> None:
    """Also gives each row's mean squared error, in the standardized units of results.csv."""
    model, preprocessing = _load(model_path)
    layout = preprocessing.layout
    _check_free(out, force, [path, model_path], table=not layout.image_shape)
    dataset = _read(path, preprocessing, reading)
    codes = model.transform(preprocessing.transform(dataset.values))
    rebuilt = preprocessing.inverse_transform(model.inverse_transform(codes))
    # A missing value has no error: it is left out of the row's mean.
    squares = np.square((rebuilt - dataset.values) / preprocessing.deviation)
    errors = np.ma.masked_invalid(squares).mean(axis=1).filled(np.nan)[:, None]
    if out and layout.image_shape:
        _write_images(
            out, dataset.names.astype(str).tolist(), rebuilt, layout, [*dataset.files, model_path]
        )
        _write_table(out / "errors.csv", dataset, ["error"], errors)
    else:
        columns = [*layout.columns, _unused("error", layout.columns)]
        _write_table(out, dataset, columns, np.hstack([rebuilt, errors]))


def sample(model_path: Path, n: int, seed: int, out: Path | None, force: bool) -> None:
    """What the decoder makes of random codes, without noise on each feature."""
    model, preprocessing = _load(model_path)
    layout = preprocessing.layout
    _check_free(out, force, [model_path], table=not layout.image_shape)
    limits.check_shape(n, model.n_features_in_)
    drawn = model.sample(n, seed, noise=False) if isinstance(model, PCA) else model.sample(n, seed)
    values = preprocessing.inverse_transform(drawn)
    if out and layout.image_shape:
        _write_images(
            out, [f"sample-{number}" for number in row_numbers(n)], values, layout, [model_path]
        )
    else:
        _write_table(out, Dataset(values, layout, row_numbers(n)), layout.columns, values)


def _load(path: Path) -> tuple[Model, Preprocessing]:
    """A model saved from Python with no preprocessing takes its input as it is."""
    return unpacked(load(path))


def _read(path: Path, preprocessing: Preprocessing, reading: Mapping[str, Any]) -> Dataset:
    dataset = readers.read(path, preprocessing.layout, **reading)
    print(*dataset.notes, sep="\n", file=sys.stderr)
    return dataset


def _check_free(out: Path | None, force: bool, inputs: list[Path], table: bool) -> None:
    if out is None:
        if not table:
            raise UserError("This model makes images. Name a folder for them with --out.")
        return
    check_not_inputs([out], inputs)
    if table and (out.is_dir() or out.suffix.lower() not in (".csv", ".tsv")):
        raise UserError(f"--out {out} must name a .csv or .tsv file.")
    if (any(out.iterdir()) if out.is_dir() else out.exists()) and not force:
        raise UserError(f"{out} exists. Pick another --out, or pass --force to write over it.")


def _write_table(
    out: Path | None, dataset: Dataset, columns: Sequence[str], values: np.ndarray
) -> None:
    table = pd.DataFrame(values, columns=[as_text(name) for name in columns])
    if dataset.labels is not None:
        table.insert(0, _unused("label", columns), [as_text(text) for text in dataset.labels])
    table.insert(0, _unused("name", columns), [as_text(str(name)) for name in dataset.names])
    separator = "\t" if out and out.suffix.lower() == ".tsv" else ","
    text = table.to_csv(index=False, sep=separator, float_format="%.12g", lineterminator="\n")
    if out:
        write_text(out, text)
    else:
        sys.stdout.write(text)


def as_text(cell: str) -> str:
    """The apostrophe keeps a spreadsheet from running the cell as a formula."""
    formula = cell.lstrip(" ").startswith(FORMULA_STARTS) and not is_number(cell)
    return f"'{cell}" if formula else cell


def _unused(name: str, taken: Sequence[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _write_images(
    out: Path, names: list[str], values: np.ndarray, layout: Layout, inputs: list[Path]
) -> None:
    """As PNG, under their own names. Where a.jpg and a.png would meet, both keep their suffix."""
    assert layout.image_shape
    stems = [
        name.removesuffix(suffix)
        if (suffix := PurePosixPath(name).suffix).lower() in SUFFIXES
        else name
        for name in names
    ]
    counts = Counter(stem.casefold() for stem in stems)
    deep = layout.white == WHITE_16 and layout.image_shape[2] == 1
    top, kind = (WHITE_16, np.uint16) if deep else (255, np.uint8)
    paths = [
        out / f"{stem if counts[stem.casefold()] == 1 else name}.png"
        for name, stem in zip(names, stems, strict=True)
    ]
    check_not_inputs([*paths, out / "errors.csv", out / "images.npy"], inputs)
    if layout.black < 0:  # a PNG can show such values, but not hold them
        with atomic(out / "images.npy") as scratch:
            np.save(scratch, values.reshape(-1, *layout.image_shape))
    for path, row in zip(paths, values, strict=True):
        pixels = layout.shades(row, top).astype(kind).reshape(layout.image_shape)
        with atomic(path) as scratch:
            Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(scratch)
