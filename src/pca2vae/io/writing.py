"""Writing tables and images for a user, without losing a file or turning text into a formula."""

import gzip
import sys
from collections import Counter
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from pca2vae.data.dataset import Dataset
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError
from pca2vae.io.cells import is_number
from pca2vae.io.image_file import WHITE_8_BIT, WHITE_16_BIT
from pca2vae.io.images import SUFFIXES as IMAGE_SUFFIXES
from pca2vae.io.sheet import Fill
from pca2vae.support.files import atomic_write, check_can_be_folder, check_not_inputs

BYTE_ORDER_MARK = "\ufeff"
CSV_SUFFIXES = (".csv", ".tsv")  # any table can be written to these
# A spreadsheet may run a cell that starts with one of these as a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# Twelve digits keep a small spread around a large mean, and hide float64's rounding errors.
DIGITS = 12
FLOAT_FORMAT = f"%.{DIGITS}g"


def check_output(
    out: Path | None, force: bool, inputs: list[Path], suffixes: Sequence[str] = CSV_SUFFIXES
) -> None:
    """Refuse an ``out`` that is of the wrong type, is an input, or exists without ``force``.

    The output is a file with one of the ``suffixes`` or, if there are none, a folder of images.
    An ``out`` of None means standard output, here and in the functions that write tables.
    """
    if out is None:
        if not suffixes:
            raise UserError("This model makes images. Name a folder for them with --out.")
        return
    target = out.resolve()  # absent/../d.csv is d.csv, although nothing exists by that name
    files = [file for path in inputs for file in (path, *path.rglob("*")) if file.exists()]
    check_not_inputs([out, target], files)
    check_can_be_folder(out.parent if suffixes else out)
    if suffixes and (target.is_dir() or out.suffix.lower() not in suffixes):
        raise UserError(f"--out {out} must name a file that ends in one of: {', '.join(suffixes)}.")
    is_taken = any(target.iterdir()) if target.is_dir() else target.exists()
    if is_taken and not force:
        raise UserError(f"{out} exists. Pick another --out, or pass --force to write over it.")


def write_rows(out: Path | None, dataset: Dataset, table: pd.DataFrame) -> None:
    """Write a table of results for the dataset's rows, with each row's name and label in front."""
    columns = list(table.columns)
    if dataset.labels is not None:
        table = table.copy()
        table.insert(0, unused_name("label", columns), dataset.labels)
    names = pd.Series(dataset.names, name=unused_name("name", columns))
    write_csv(out, pd.concat([names, table], axis=1))


def write_csv(out: Path | None, table: pd.DataFrame) -> None:
    """Write a table of results, escaping any text that a spreadsheet would run as a formula."""
    text = table.select_dtypes(exclude="number").map(escape_formula)
    escaped = pd.DataFrame({**table, **text}).rename(columns=escape_formula)
    _write_frame(out, escaped, float_format=FLOAT_FORMAT)


def write_cells(out: Path | None, columns: list[list[Any]], fills: list[Fill]) -> None:
    """Write the user's own cells as CSV, each as it is, with the fills among them."""
    for fill in fills:
        columns[fill.column][fill.row] = fill.text
    _write_frame(out, pd.DataFrame(columns, dtype=object).T, header=False)


def write_bytes(out: Path | None, content: bytes, encoding: str = "utf-8") -> None:
    """Write encoded text as it is, or with gzip if ``out`` is so named."""
    if out:
        with atomic_write(out) as temporary:
            is_compressed = out.suffix.lower() == ".gz"
            temporary.write_bytes(gzip.compress(content, mtime=0) if is_compressed else content)
    elif sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):  # a person is reading
        sys.stdout.write(content.decode(encoding).removeprefix(BYTE_ORDER_MARK))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
        sys.stdout.flush()


def write_images(
    out: Path, names: list[str], values: np.ndarray, schema: Schema, inputs: list[Path]
) -> None:
    """Write each row of ``values`` as a PNG file in the folder ``out``, never over an input."""
    assert schema.image_shape
    paths = [out / name for name in _png_names(names)]
    check_not_inputs([*paths, out / "errors.csv", out / "images.npy"], inputs)
    if schema.black < 0:  # a PNG cannot hold negative values, so they are also saved as an array
        with atomic_write(out / "images.npy") as temporary:
            np.save(temporary, values.reshape(-1, *schema.image_shape))
    for path, row in zip(paths, values, strict=True):
        with atomic_write(path) as temporary:
            _to_image(row, schema).save(temporary)


def clip_as_written(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Clip each column to limits that still hold once it is rounded to the written digits."""
    written_low = _to_written_digits(low, ROUND_CEILING)
    written_high = _to_written_digits(high, ROUND_FLOOR)
    return np.fmin(np.fmax(values, written_low), written_high) + 0.0  # -0.0 + 0.0 is 0.0


def _to_written_digits(numbers: np.ndarray, rounding: str) -> list[float]:
    context = Context(DIGITS, rounding)
    return [float(context.create_decimal(str(number))) for number in numbers]


def unused_name(name: str, taken: Sequence[str]) -> str:
    """``name``, with as many underscores appended as it takes to differ from all in ``taken``."""
    while name in taken:
        name += "_"
    return name


def _write_frame(out: Path | None, table: pd.DataFrame, **csv_format: Any) -> None:
    separator = "\t" if out and out.suffix.lower() == ".tsv" else ","
    text = table.to_csv(sep=separator, index=False, lineterminator="\n", **csv_format)
    write_bytes(out, text.encode(errors="backslashreplace"))


def escape_formula(cell: Any) -> Any:
    """Put an apostrophe before text such as =A1, so that a spreadsheet does not run it."""
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS)
    return f"'{cell}" if is_formula and not is_number(cell) else cell


def _png_names(names: list[str]) -> list[str]:
    """The files' names: a.jpg becomes a.png or, if there is also an a.png, a.jpg.png."""
    stems = [_without_image_suffix(name) for name in names]
    counts = Counter(stem.casefold() for stem in stems)  # some file systems ignore case
    return [
        f"{stem}.png" if counts[stem.casefold()] == 1 else f"{name}.png"
        for name, stem in zip(names, stems, strict=True)
    ]


def _without_image_suffix(name: str) -> str:
    suffix = PurePosixPath(name).suffix
    return name.removesuffix(suffix) if suffix.lower() in IMAGE_SUFFIXES else name


def _to_image(row: np.ndarray, schema: Schema) -> Image.Image:
    """A row of pixels as an image. Pillow can save 16 bits only in grey."""
    assert schema.image_shape
    _, _, channels = schema.image_shape
    if channels == 1 and schema.white == WHITE_16_BIT:
        pixels = schema.to_pixel_levels(row, WHITE_16_BIT).astype(np.uint16)
    else:
        pixels = schema.to_pixel_levels(row, WHITE_8_BIT).astype(np.uint8)
    pixels = pixels.reshape(schema.image_shape)
    return Image.fromarray(pixels[..., 0] if channels == 1 else pixels)
