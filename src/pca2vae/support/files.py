"""Writing files so that a crash never leaves half of one, or two writers in one folder."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import get_ident
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pca2vae.errors import UserError

FORMAT = 2
LOCK = ".pca2vae-lock"
SCRATCH = ".pca2vae-partial-"

Arrays = dict[str, np.ndarray]


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{SCRATCH}{os.getpid()}-{get_ident()}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_not_inputs(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse to write over a file that is being read, under whatever name or link."""
    there = {(s.st_dev, s.st_ino): path for path in targets if path.exists() and (s := path.stat())}
    for status in map(os.stat, inputs) if there else []:
        if target := there.get((status.st_dev, status.st_ino)):
            raise UserError(f"{target} is the input itself, and would be lost. Pick another --out.")


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as scratch:
        scratch.write_text(text, "utf-8", "backslashreplace", newline="\n")


def to_json(value: Any, indent: int | None = None) -> str:
    """JSON with sorted keys, taking NumPy's scalars and arrays as well."""
    return json.dumps(value, sort_keys=True, indent=indent, default=_plain)


def _plain(item: Any) -> Any:
    return item.tolist() if isinstance(item, np.ndarray | np.generic) else repr(item)


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Hold ``folder`` for this process. The system lets go of it when the process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise UserError(f"{folder}: another run is writing here. Wait, or pick another.") from None
    with held:
        yield


def write_arrays(path: Path, kind: str, arrays: Arrays, about: Mapping[str, Any]) -> None:
    """One safetensors file with JSON metadata: how models, checkpoints and data are stored."""
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = to_json({"format": FORMAT, "kind": kind, "crc32": _checksum(contiguous), **about})
    with atomic_write(path) as scratch:
        scratch.write_bytes(save(contiguous, metadata={"pca2vae": header}))


def read_arrays(path: Path, kind: str) -> tuple[Arrays, dict[str, Any]]:
    if not path.is_file():
        raise UserError(f"{path}: no such {kind} file.")
    try:
        with safe_open(path, framework="numpy") as file:
            about = json.loads((file.metadata() or {})["pca2vae"])
            if about["format"] > FORMAT:
                raise UserError(
                    f"{path} has format {about['format']}, newer than this release reads "
                    f"(up to {FORMAT}). Upgrade pca2vae."
                )
            if about["kind"] != kind:
                raise UserError(f"{path} holds a {about['kind']}, not a {kind}.")
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    except (SafetensorError, KeyError, TypeError, json.JSONDecodeError):
        raise damaged_file_error(path, kind) from None
    if "crc32" in about and about["crc32"] != _checksum(arrays):  # format 1 has none
        raise damaged_file_error(path, kind)
    return arrays, about


def damaged_file_error(path: Path, kind: str) -> UserError:
    return UserError(f"{path} is truncated or damaged, or is no pca2vae {kind} file.")


def _checksum(arrays: Arrays) -> int:
    return sum(zlib.crc32(array.reshape(-1).data) for array in arrays.values()) % 2**32


def with_prefix(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def without_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of ``prefixed``."""
    start = f"{prefix}."
    return {n.removeprefix(start): array for n, array in arrays.items() if n.startswith(start)}


def weight(arrays: Arrays, name: str) -> np.ndarray:
    """A network's tensor. Format 1 kept the likelihood's variance on the network itself."""
    return arrays[name] if name in arrays else arrays[name.replace("likelihood.", "")]
