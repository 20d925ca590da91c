"""Folders of images, flat or with a subfolder per label."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps
from tqdm import tqdm

from pca2vae.data.dataset import Dataset
from pca2vae.data.resize import resize
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, quoted, quoted_list
from pca2vae.io import limits
from pca2vae.io.options import NO_LABEL, ReadOptions

SUFFIXES = {".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".bmp", ".tif", ".tiff", ".gif", ".webp"}
SYSTEM = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r"}
MANIFEST = "pca2vae.json"  # marks a folder of results, whose figures are not data
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
WHITE_16 = 65535.0


def read(path: Path, options: ReadOptions, like: Schema | None) -> Dataset:
    if like and not like.image_shape:
        raise UserError("these are images, and the model is for a table.")
    if options.roles or options.ignore or options.categorical or options.transpose:
        raise UserError("flags that name columns are for tables. Subfolders label images.")
    root = path if path.is_dir() else path.parent
    everything = sorted(visible(path), key=_natural) if path.is_dir() else [path]
    files = [file for file in everything if file.suffix.lower() in SUFFIXES]
    if not files:
        raise UserError(f"no images here ({', '.join(sorted(SUFFIXES))}). For a table, name it.")
    names = {file: _name(file, root) for file in everything}

    sizes, modes = zip(*(_peek(file, names[file]) for file in files), strict=True)
    if not (options.size or like) and len(set(sizes)) > 1:
        other = next(at for at, size in enumerate(sizes) if size != sizes[0])
        one, two = (f"{quoted(names[files[at]])} is {_wxh(sizes[at])}" for at in (0, other))
        raise UserError(f"{one} but {two}. Give one size for all, such as --size 64x64.")
    height, width = like.image_shape[:2] if like and like.image_shape else options.size or sizes[0]
    white = WHITE_16 if all(mode.startswith("I") for mode in modes) else 255.0
    channels = 1 if all(Image.getmodebase(mode) == "L" for mode in modes) else 3
    method = "lanczos" if set(sizes) != {(height, width)} else None
    schema = like or Schema((), (height, width, channels), white, method)
    assert schema.image_shape
    limits.check_shape(len(files), int(np.prod(schema.image_shape)))

    values = np.empty((len(files), *schema.image_shape), np.float32)
    for at, file in enumerate(tqdm(files, "Reading", disable=None, delay=1, leave=False)):
        values[at] = conform(_pixels(file, names[file], schema.white), schema)
    if not like and channels == 3 and all((one == one[..., :1]).all() for one in values):
        values = np.ascontiguousarray(values[..., :1])  # grey, though saved as colour
        schema = Schema((), (height, width, 1), white, method)

    folders = np.array([names[file].rpartition("/")[0] or NO_LABEL for file in files])
    count = len(np.unique(folders))
    kind = "grey" if values.shape[-1] == 1 else "colour"
    notes = [
        f"Read {len(files):,} {kind} images, {'resized to' if method else 'of'} "
        f"{_wxh((height, width))}" + (f", with {count:,} labels." if count > 1 else ".")
    ]
    if results := [names[file] for file in everything if file.is_dir()]:
        notes.append(f"Passed over, as results of compare: {quoted_list(results)}.")
    if others := [names[f] for f in everything if f.suffix.lower() not in SUFFIXES and f.is_file()]:
        notes.append(f"Passed over, as no images: {quoted_list(others)}.")
    own_names = np.array([names[file] for file in files])
    labels = folders if count > 1 else None
    return Dataset(
        values.reshape(len(files), -1), schema, own_names, labels, notes, files, impute_mean=True
    )


def conform(image: np.ndarray, schema: Schema) -> np.ndarray:
    """(h, w, 1 or 3) at the layout's size and number of channels."""
    assert schema.image_shape
    height, width, channels = schema.image_shape
    if image.shape[2] > channels:
        image = image @ LUMA[:, None]
    method = "lanczos" if schema.resize in (None, "none") else str(schema.resize)
    # In floats, so that 8 and 16 bits give the same. Lanczos overshoots at edges.
    resized = resize(image.astype(np.float32), height, width, method)
    if resized.shape != image.shape:
        resized = resized.clip(np.nanmin(image), np.nanmax(image))
    return np.broadcast_to(resized, schema.image_shape)


def visible(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """The files below ``folder``. A folder of results is given itself, and not entered."""
    above |= {folder.resolve()}
    for entry in folder.iterdir():
        if entry.name.startswith(".") or entry.name.lower() in SYSTEM:
            continue
        if not entry.is_dir() or (entry / MANIFEST).exists():
            yield entry
        elif entry.resolve() not in above:
            yield from visible(entry, above)


def _natural(path: Path) -> tuple[list[int | str], str]:
    """2.png before 10.png, whatever the letter case."""
    pieces = re.split(r"([0-9]+)", path.as_posix().casefold())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], str(path)


def _name(file: Path, root: Path) -> str:
    return os.fsencode(file.relative_to(root).as_posix()).decode(errors="replace")


@contextmanager
def _opened(file: Path, name: str) -> Iterator[Image.Image]:
    too_large = f"{quoted(name)} has over {limits.MAX_PIXELS:,} pixels. Shrink it first."
    try:
        # Given a path, Pillow maps an uncompressed TIFF into memory, and garbles a turned one.
        with warnings.catch_warnings(action="ignore"), file.open("rb") as stream:
            image = Image.open(stream)
            if image.width * image.height > limits.MAX_PIXELS:
                raise UserError(too_large)
            yield image
    except UserError:
        raise
    except Image.DecompressionBombError:
        raise UserError(too_large) from None
    except (OSError, ValueError, SyntaxError):
        raise UserError(f"{quoted(name)} is damaged, or is no image. Mend or remove it.") from None


def _peek(file: Path, name: str) -> tuple[tuple[int, int], str]:
    """The upright height and width, and the mode."""
    with _opened(file, name) as image:
        if image.mode == "F" or (image.format == "TIFF" and getattr(image, "is_animated", False)):
            kind = "floating-point pixels" if image.mode == "F" else "several pages"
            raise UserError(f"{quoted(name)} has {kind}. Save such images as one .npy array.")
        # Pillow turns a TIFF upright by itself.
        turn = 1 if image.format == "TIFF" else image.getexif().get(ExifTags.Base.Orientation, 1)
        size = image.size if turn in (5, 6, 7, 8) else (image.height, image.width)
        return size, "RGB" if image.mode in ("P", "PA") else image.mode


def _pixels(file: Path, name: str, white: float) -> np.ndarray:
    """Upright, over a white ground where it is transparent: (height, width, 1 or 3)."""
    with _opened(file, name) as stored:
        image, top = ImageOps.exif_transpose(stored), 255.0
        if image.mode.startswith("I"):
            top, (low, high) = WHITE_16, np.percentile(np.asarray(image), [0, 100])
            if low < 0 or high > top:
                raise UserError(
                    f"{quoted(name)} runs from {low:,.0f} to {high:,.0f}, beyond 16 bits without "
                    "a sign. Save such images as one .npy array."
                )
        elif image.has_transparency_data:
            ground = Image.new("RGBA", image.size, "white")
            flat = Image.alpha_composite(ground, image.convert("RGBA"))
            image = flat.convert("L" if image.mode in ("1", "L", "LA") else "RGB")
        else:
            image = image.convert("L" if image.mode in ("1", "L") else "RGB")
        pixels = np.atleast_3d(np.asarray(image, dtype=np.float32))
    return pixels / (top / white) if top > white else pixels * (white / top)


def _wxh(size: tuple[int, int]) -> str:
    return f"{size[1]}x{size[0]}"
