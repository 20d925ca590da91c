"""Writing files safely, and the file format of models, checkpoints and prepared data.

A crash never leaves half a file, and two runs never write into one folder.
"""

import json
import os
import stat
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import get_ident
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pca2vae.errors import UserError
from pca2vae.support import migrations

FORMAT = 4  # the version of the format that is written. ``migrations`` reads the earlier ones
HEADER_CHECKSUM = "header_crc32"  # its key in the metadata. "crc32" is that of the arrays
LOCK = ".pca2vae-lock"  # the name of a folder's lock file
MANIFEST = "pca2vae.json"  # marks a folder of results, and lists their files
PARTIAL_PREFIX = ".pca2vae-partial-"  # how the name of a file starts while it is being written

OWNER_ONLY = 0o600  # the permissions of a replacement until it is whole

Arrays = dict[str, np.ndarray]

# The files that each locked folder held when it was locked. A run may remove an earlier run's file
# long before it writes its own, which is still to get the same permissions.
_status_when_locked: dict[Path, os.stat_result] = {}


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces ``path`` if the block raises no error.

    A file that is replaced keeps its permissions. A symbolic link stays, and its target is written.
    """
    path = path.resolve() if path.is_symlink() else path
    if path.is_dir():
        raise UserError(f"{path} is a folder, where a file is to be written. Pick another name.")
    make_folder(path.parent)
    replaced = path.stat() if path.exists() else _status_when_locked.get(path)
    temporary = path.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{get_ident()}{path.suffix}")
    try:
        if replaced:
            temporary.touch(OWNER_ONLY)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        if replaced:
            _copy_permissions(replaced, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _copy_permissions(source: os.stat_result, path: Path) -> None:
    """Give ``path`` the mode of ``source``, and the group that the mode speaks of."""
    if path.stat().st_gid != source.st_gid:  # never on Windows, which has no chown
        with suppress(OSError):  # only a member may give a file to a group
            os.chown(path, -1, source.st_gid)
    path.chmod(stat.S_IMODE(source.st_mode))


def make_folder(folder: Path) -> None:
    """Make ``folder`` and the folders above it, unless they exist."""
    check_can_be_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)


def check_can_be_folder(folder: Path) -> None:
    """Refuse a file in the place of ``folder``, or of a folder above it."""
    for path in (folder, *folder.parents):
        if os.path.lexists(path) and not path.is_dir():
            raise UserError(
                f"{path} is a file, where a folder is needed. Move it, or pick another --out."
            )


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically, with the same line endings on every system."""
    with atomic_write(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def check_not_inputs(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse to write over an input file, even through another name or a link."""
    # `absent/../data.csv` does not exist until its folder is made, but it resolves to the input.
    existing_targets = {
        _file_identity(path.resolve()): path for path in targets if path.resolve().exists()
    }
    if not existing_targets:
        return
    for path in inputs:
        target = existing_targets.get(_file_identity(path))
        if target is not None:
            raise UserError(f"{target} is the input itself, and would be lost. Pick another --out.")


def _file_identity(path: Path) -> tuple[int, int]:
    """The device and the inode, which all names of one file share."""
    status = Path(path).stat()
    return status.st_dev, status.st_ino


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Keep other runs out of ``folder``. The system releases the lock if this process dies."""
    make_folder(folder)
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise UserError(
            f"{folder}: another run is writing here. Wait, or pick another folder."
        ) from None
    with lock:
        statuses = _file_statuses(folder)
        _status_when_locked.update(statuses)
        try:
            yield
        finally:
            for path in statuses:
                _status_when_locked.pop(path, None)


def _file_statuses(folder: Path) -> dict[Path, os.stat_result]:
    """The status of each file in ``folder`` and in its models/, which is where runs write."""
    paths = [*folder.glob("*"), *folder.glob("models/*")]
    return {path: path.stat() for path in paths if path.is_file()}


def to_json(value: Any, indent: int | None = None, sort_keys: bool = True) -> str:
    """``value`` as JSON. It may hold NumPy's scalars and arrays."""
    return json.dumps(value, sort_keys=sort_keys, indent=indent, default=_to_serializable)


def _to_serializable(item: Any) -> Any:
    if isinstance(item, np.ndarray | np.generic):
        return item.tolist()
    return repr(item)


def write_arrays(path: Path, kind: str, arrays: Arrays, metadata: Mapping[str, Any]) -> None:
    """Write named arrays and JSON metadata as one safetensors file.

    ``kind`` says what the file holds, such as "model" or "dataset". ``read_arrays`` checks it.
    """
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = {"format": FORMAT, "kind": kind, "crc32": _checksum(contiguous), **metadata}
    header = json.loads(to_json(header))  # as it will be read
    header[HEADER_CHECKSUM] = _header_checksum(header, contiguous)
    with atomic_write(path) as temporary:
        temporary.write_bytes(save(contiguous, metadata={"pca2vae": to_json(header)}))


def read_arrays(path: Path, kind: str) -> tuple[Arrays, dict[str, Any]]:
    """The arrays and the metadata of a file that ``write_arrays`` wrote with this ``kind``."""
    if not path.is_file():
        raise UserError(f"{path}: no such {kind} file.")
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = json.loads((file.metadata() or {})["pca2vae"])
            _check_format_and_kind(path, metadata, kind)
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        if not _is_whole(arrays, metadata):
            raise damaged_file_error(path, kind)
        if metadata["format"] < FORMAT:
            return migrations.upgrade(arrays, metadata)
    except (SafetensorError, LookupError, TypeError, json.JSONDecodeError):
        raise damaged_file_error(path, kind) from None
    return arrays, metadata


def _is_whole(arrays: Arrays, metadata: dict[str, Any]) -> bool:
    """Whether the checksums hold. Earlier formats lack one of them, or both."""
    checks_header = metadata["format"] == FORMAT or HEADER_CHECKSUM in metadata
    if checks_header and metadata.pop(HEADER_CHECKSUM) != _header_checksum(metadata, arrays):
        return False
    if "crc32" in metadata:
        return metadata["crc32"] == _checksum(arrays)
    return migrations.is_whole(arrays, metadata)


def _check_format_and_kind(path: Path, metadata: Mapping[str, Any], kind: str) -> None:
    if metadata["format"] > FORMAT:
        raise UserError(
            f"{path} has format {metadata['format']}, newer than this release reads "
            f"(up to {FORMAT}). Upgrade pca2vae."
        )
    if metadata["kind"] != kind:
        raise UserError(f"{path} holds a {metadata['kind']}, not a {kind}.")


def damaged_file_error(path: Path, kind: str) -> UserError:
    """The error to raise for a file that cannot be read as a ``kind`` file."""
    return UserError(f"{path} is truncated or damaged, or is not a pca2vae {kind} file.")


def _checksum(arrays: Arrays) -> int:
    """The sum of the arrays' CRC-32 values, which does not depend on their order."""
    return sum(zlib.crc32(array.reshape(-1).data) for array in arrays.values()) % 2**32


def _header_checksum(metadata: Mapping[str, Any], arrays: Arrays) -> int:
    """The CRC-32 of the metadata, and of each array's name, type and shape."""
    layout = {name: [array.dtype.name, array.shape] for name, array in arrays.items()}
    return zlib.crc32(to_json([metadata, layout]).encode())


def with_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays renamed to ``prefix.name``, so that several groups can share one file."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def without_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays named ``prefix.name``, renamed to ``name``: the inverse of ``with_prefix``."""
    start = f"{prefix}."
    return {
        name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)
    }
