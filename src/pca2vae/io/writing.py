"""Writing tables and images for a user, without losing a file or turning text into a formula."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from pca2vae.data.dataset import Dataset
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError
from pca2vae.io.images import SUFFIXES, WHITE_16
from pca2vae.io.numbers import is_number
from pca2vae.support.files import atomic_write, check_not_inputs, write_text

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_free(out: Path | None, force: bool, inputs: list[Path], table: bool) -> None:
    if out is None:
        if not table:
            raise UserError("This model makes images. Name a folder for them with --out.")
        return
    check_not_inputs([out], inputs)
    if table and (out.is_dir() or out.suffix.lower() not in (".csv", ".tsv")):
        raise UserError(f"--out {out} must name a .csv or .tsv file.")
    if (any(out.iterdir()) if out.is_dir() else out.exists()) and not force:
        raise UserError(f"{out} exists. Pick another --out, or pass --force to write over it.")


def rows(out: Path | None, dataset: Dataset, table: pd.DataFrame) -> None:
    """``table``, with each row's name and label in front."""
    columns = list(table.columns)
    if dataset.labels is not None:
        table = table.copy()
        table.insert(0, unused("label", columns), dataset.labels)
    csv(out, pd.concat([pd.Series(dataset.names, name=unused("name", columns)), table], axis=1))


def csv(out: Path | None, table: pd.DataFrame) -> None:
    words = [name for name, kind in table.dtypes.items() if kind.kind not in "iuf"]
    safe = table.assign(**{name: table[name].map(as_text, na_action="ignore") for name in words})
    _write(out, safe.rename(columns=as_text), ",", float_format="%.12g")


def cells(
    out: Path | None,
    text: pd.DataFrame,
    names: list[str] | None,
    separator: str | None,
    turned: bool,
) -> None:
    """A user's own table. One that came as text with this ``separator`` goes back as it came."""
    grid = pd.DataFrame([names, *text.to_numpy()] if names else text.to_numpy())
    grid = grid if separator else grid.map(as_text)
    _write(out, grid.T if turned else grid, separator if separator == ";" else ",", header=False)


def _write(out: Path | None, table: pd.DataFrame, separator: str, **options: Any) -> None:
    separator = "\t" if out and out.suffix.lower() == ".tsv" else separator
    text = table.to_csv(index=False, sep=separator, lineterminator="\n", **options)
    if out:
        write_text(out, text)
    else:
        sys.stdout.write(text)


def as_text(cell: str) -> str:
    """The apostrophe keeps a spreadsheet from running the cell as a formula."""
    formula = cell.lstrip(" ").startswith(FORMULA_STARTS) and not is_number(cell)
    return f"'{cell}" if formula else cell


def unused(name: str, taken: Sequence[str]) -> str:
    return unused(f"{name}_", taken) if name in taken else name


def images(
    out: Path, names: list[str], values: np.ndarray, schema: Schema, inputs: list[Path]
) -> None:
    """As PNG, under their own names. Where a.jpg and a.png would meet, both keep their suffix."""
    assert schema.image_shape
    stems = [
        name.removesuffix(suffix)
        if (suffix := PurePosixPath(name).suffix).lower() in SUFFIXES
        else name
        for name in names
    ]
    counts = Counter(stem.casefold() for stem in stems)
    deep = schema.white == WHITE_16 and schema.image_shape[2] == 1
    top, kind = (WHITE_16, np.uint16) if deep else (255, np.uint8)
    paths = [
        out / f"{stem if counts[stem.casefold()] == 1 else name}.png"
        for name, stem in zip(names, stems, strict=True)
    ]
    check_not_inputs([*paths, out / "errors.csv", out / "images.npy"], inputs)
    if schema.black < 0:  # a PNG can show such values, but not hold them
        with atomic_write(out / "images.npy") as scratch:
            np.save(scratch, values.reshape(-1, *schema.image_shape))
    for path, row in zip(paths, values, strict=True):
        pixels = schema.to_pixel_levels(row, top).astype(kind).reshape(schema.image_shape)
        with atomic_write(path) as scratch:
            Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(scratch)
