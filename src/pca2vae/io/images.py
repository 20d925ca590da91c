"""Reading a folder of images, which is flat or has a subfolder for each label."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pca2vae.data.dataset import Dataset
from pca2vae.data.resize import resize
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, quoted, quoted_list
from pca2vae.io import limits
from pca2vae.io.image_file import Size, read_pixels
from pca2vae.io.options import NO_LABEL, ReadOptions
from pca2vae.io.sheet import mark_missing
from pca2vae.support.files import MANIFEST

SUFFIXES = {".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".bmp", ".tif", ".tiff", ".gif", ".webp"}
# Operating systems and file servers leave these in folders.
SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r"}
# The shares of red, green and blue in grey, from ITU-R BT.601. Pillow uses the same.
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
MIN_OBSERVED_SHARE = 0.5  # of what a resized pixel is made from, or else it is missing too
# Splits "img10.png" into "img", "10" and ".png".
DIGITS = re.compile(r"([0-9]+)")


def read(path: Path, options: ReadOptions, model_schema: Schema | None) -> Dataset:
    """Read a folder of images, or one image, with a row of pixels for each."""
    if model_schema and not model_schema.image_shape:
        raise UserError("these are images, and the model is for a table.")
    if options.names_columns or options.transpose:
        raise UserError("flags that name columns are for tables. Subfolders label images.")

    root = path if path.is_dir() else path.parent
    entries = sorted(visible_files(path), key=_natural_order) if path.is_dir() else [path]
    files = [entry for entry in entries if _has_image_suffix(entry)]
    if not files:
        raise UserError(f"no images here ({', '.join(sorted(SUFFIXES))}). For a table, name it.")
    names = [_relative_name(file, root) for file in files]

    images, schema, is_resized = _read_all(files, names, options, model_schema)
    labels = _subfolder_labels(names)
    dataset = Dataset(
        images.reshape(len(files), -1),
        schema,
        np.array(names),
        labels,
        notes=[describe(images, is_resized, labels)],
        files=files,
    )
    _tell_skipped(dataset, entries, root)
    return dataset


def match_schema(image: np.ndarray, schema: Schema) -> np.ndarray:
    """Bring an image of shape (height, width, 1 or 3) to the schema's size and channels."""
    assert schema.image_shape
    height, width, channels = schema.image_shape
    if image.shape[2] > channels:
        image = image @ LUMA_WEIGHTS[:, None]
    method = "lanczos" if schema.resize in (None, "none") else str(schema.resize)
    # Resizing in floats gives the same result for 8 and 16 bits.
    resized = _resize_observed(image.astype(np.float32), height, width, method)
    if resized.shape != image.shape and not np.isnan(resized).all():
        resized = resized.clip(np.nanmin(image), np.nanmax(image))  # Lanczos overshoots at edges
    return np.broadcast_to(resized, schema.image_shape)  # repeats grey in each colour channel


def _resize_observed(image: np.ndarray, height: int, width: int, method: str) -> np.ndarray:
    """Resize by averaging the observed pixels alone, so that a missing one does not spread."""
    is_observed = ~np.isnan(image)
    sums = resize(np.where(is_observed, image, 0), height, width, method)
    if is_observed.all():
        return sums
    weights = resize(is_observed.astype(np.float32), height, width, method)
    return sums / np.where(weights >= MIN_OBSERVED_SHARE, weights, np.nan)


def visible_files(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """The files at any depth in a folder, apart from hidden and system files.

    A folder of results is yielded itself, and not entered. Nor is a link back to one of the
    ``ancestors``, which would loop for ever.
    """
    ancestors |= {folder.resolve()}
    for entry in folder.iterdir():
        if entry.name.startswith(".") or entry.name.lower() in SYSTEM_NAMES:
            continue
        if not entry.is_dir() or (entry / MANIFEST).exists():  # results are not data
            yield entry
        elif entry.resolve() not in ancestors:
            yield from visible_files(entry, ancestors)


def _has_image_suffix(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    """A sort key that puts 2.png before 10.png, and uses letter case only to break ties."""
    pieces = DIGITS.split(path.as_posix().casefold())
    return [int(piece) if DIGITS.fullmatch(piece) else piece for piece in pieces], str(path)


def _relative_name(file: Path, root: Path) -> str:
    """The path below the root, with any bytes that are not UTF-8 replaced so that it prints."""
    return os.fsencode(file.relative_to(root).as_posix()).decode(errors="replace")


def _read_all(
    files: list[Path], names: list[str], options: ReadOptions, model_schema: Schema | None
) -> tuple[np.ndarray, Schema, bool]:
    """The pixels, (images, height, width, channels), their schema, and whether any was resized.

    Without a model, they are grey only if every image is, and have 16 bits only if every one has.
    """
    wanted = (model_schema and model_schema.image_shape) or options.size
    size = Size(*(wanted or read_pixels(files[0], names[0])[0].shape)[:2])
    images = []
    whites = []
    is_resized = False
    n_channels = 0
    for row, file in enumerate(tqdm(files, "Reading", disable=None, delay=1, leave=False)):
        pixels, white = read_pixels(file, names[row])
        pixels = mark_missing(pixels, options.na_values)
        is_resized |= pixels.shape[:2] != size
        if is_resized and not wanted:
            raise UserError(
                f"{quoted(names[0])} is {size} but {quoted(names[row])} is "
                f"{Size(*pixels.shape[:2])}. Give one size for all, such as --size 64x64."
            )
        if pixels.shape[2] > n_channels:
            n_channels = pixels.shape[2]
            limits.check_shape(len(files), size.height * size.width * n_channels)
        images.append(match_schema(pixels, model_schema or Schema(image_shape=(*size, n_channels))))
        whites.append(white)

    schema = model_schema or Schema(
        image_shape=(*size, n_channels), white=min(whites), resize="lanczos" if is_resized else None
    )
    # 65535 / 255 = 257 is exact, and its inverse is not.
    images = [
        image / (white / schema.white) if white > schema.white else image * (schema.white / white)
        for image, white in zip(images, whites, strict=True)
    ]
    return np.stack(np.broadcast_arrays(*images)), schema, is_resized


def _subfolder_labels(names: list[str]) -> np.ndarray | None:
    """Each image's folder as its label, or None if all are in the same folder."""
    labels = []
    for name in names:
        folder, _, _ = name.rpartition("/")
        labels.append(folder or NO_LABEL)
    return np.array(labels) if len(set(labels)) > 1 else None


def describe(images: np.ndarray, is_resized: bool, labels: np.ndarray | None = None) -> str:
    """The note that says what was read, for (images, height, width, channels)."""
    n_images, height, width, channels = images.shape
    colour = "grey" if channels == 1 else "colour"
    sized = "resized to" if is_resized else "of"
    note = f"Read {n_images:,} {colour} images, {sized} {Size(height, width).describe()}"
    if labels is not None:
        note += f", with {len(np.unique(labels)):,} labels"
    return note + "."


def _tell_skipped(dataset: Dataset, entries: list[Path], root: Path) -> None:
    results = [entry for entry in entries if entry.is_dir()]
    other_files = [entry for entry in entries if not _has_image_suffix(entry) and entry.is_file()]
    for reason, skipped in [("results of compare", results), ("not images", other_files)]:
        if skipped:
            names = [_relative_name(entry, root) for entry in skipped]
            dataset.warn(f"Skipped ({reason}): {quoted_list(names)}.")
