"""Reading a folder of images, which is flat or has a subfolder for each label."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pca2vae.data.dataset import Dataset
from pca2vae.data.resize import resize
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, quoted, quoted_list
from pca2vae.io import limits
from pca2vae.io.image_file import WHITE_8_BIT, WHITE_16_BIT, ImageInfo, Size, read_info, read_pixels
from pca2vae.io.options import NO_LABEL, ReadOptions
from pca2vae.support.files import MANIFEST

SUFFIXES = {".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".bmp", ".tif", ".tiff", ".gif", ".webp"}
# Operating systems and file servers leave these in folders.
SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r"}
# The shares of red, green and blue in grey, from ITU-R BT.601. Pillow uses the same.
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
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

    infos = [read_info(file, name) for file, name in zip(files, names, strict=True)]
    size = _target_size(infos, names, options, model_schema)
    is_resized = any(info.size != size for info in infos)
    schema = model_schema or _image_schema(infos, size, is_resized)
    images = _read_all(files, names, schema)
    if not model_schema and _is_grey_saved_as_colour(images):
        images = np.ascontiguousarray(images[..., :1])
        schema = replace(schema, image_shape=(size.height, size.width, 1))

    labels = _subfolder_labels(names)
    dataset = Dataset(
        images.reshape(len(files), -1),
        schema,
        np.array(names),
        labels,
        notes=[_describe(images, is_resized, labels)],
        files=files,
        impute_mean=True,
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
    resized = resize(image.astype(np.float32), height, width, method)
    if resized.shape != image.shape:
        resized = resized.clip(np.nanmin(image), np.nanmax(image))  # Lanczos overshoots at edges
    return np.broadcast_to(resized, schema.image_shape)  # repeats grey in each colour channel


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


def _target_size(
    infos: list[ImageInfo], names: list[str], options: ReadOptions, model_schema: Schema | None
) -> Size:
    """The model's size, or else the size asked for, or else the size that all images share."""
    if model_schema and model_schema.image_shape:
        height, width, _ = model_schema.image_shape
        return Size(height, width)
    if options.size:
        return Size(*options.size)
    size = infos[0].size
    for name, info in zip(names, infos, strict=True):
        if info.size != size:
            raise UserError(
                f"{quoted(names[0])} is {size} but {quoted(name)} is {info.size}. "
                "Give one size for all, such as --size 64x64."
            )
    return size


def _image_schema(infos: list[ImageInfo], size: Size, is_resized: bool) -> Schema:
    """A schema that is grey only if every image is, and has 16 bits only if every image has."""
    channels = 1 if all(info.is_grey for info in infos) else 3
    return Schema(
        image_shape=(size.height, size.width, channels),
        white=WHITE_16_BIT if all(info.is_16_bit for info in infos) else WHITE_8_BIT,
        resize="lanczos" if is_resized else None,
    )


def _read_all(files: list[Path], names: list[str], schema: Schema) -> np.ndarray:
    """The pixels of all the files: (images, height, width, channels)."""
    assert schema.image_shape
    limits.check_shape(len(files), int(np.prod(schema.image_shape)))
    images = np.empty((len(files), *schema.image_shape), np.float32)
    for row, file in enumerate(tqdm(files, "Reading", disable=None, delay=1, leave=False)):
        images[row] = match_schema(read_pixels(file, names[row], schema.white), schema)
    return images


def _is_grey_saved_as_colour(images: np.ndarray) -> bool:
    """Whether the images have three channels, and those are equal in every pixel."""
    return images.shape[-1] == 3 and all((image == image[..., :1]).all() for image in images)


def _subfolder_labels(names: list[str]) -> np.ndarray | None:
    """Each image's folder as its label, or None if all are in the same folder."""
    labels = []
    for name in names:
        folder, _, _ = name.rpartition("/")
        labels.append(folder or NO_LABEL)
    return np.array(labels) if len(set(labels)) > 1 else None


def _describe(images: np.ndarray, is_resized: bool, labels: np.ndarray | None) -> str:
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
