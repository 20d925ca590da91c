"""Writing files so that a crash never leaves half of one, or two writers in one folder."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pca2vae.errors import UserError

FORMAT = 1
LOCK = ".lock"

Arrays = dict[str, np.ndarray]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{os.getpid()}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def to_json(value: Any, indent: int | None = None) -> str:
    """JSON with sorted keys, taking NumPy's scalars and arrays as well."""
    return json.dumps(value, sort_keys=True, indent=indent, default=lambda item: item.tolist())


@contextmanager
def only_writer(folder: Path) -> Iterator[None]:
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
    header = to_json({"format": FORMAT, "kind": kind, **about})
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with atomic(path) as scratch:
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
            return {name: file.get_tensor(name) for name in file.offset_keys()}, about
    except (SafetensorError, KeyError, json.JSONDecodeError):
        raise UserError(f"{path} is truncated or damaged, or is no pca2vae {kind} file.") from None


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of ``prefixed``."""
    start = f"{prefix}."
    return {n.removeprefix(start): array for n, array in arrays.items() if n.startswith(start)}
