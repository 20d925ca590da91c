"""What a user can say about their files, and how their text is quoted back to them."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from pca2vae.errors import UserError, check_choice, check_count

NO_LABEL = "(no label)"


@dataclass(frozen=True)
class Options:
    label: str | None = None
    ignore: Sequence[str] = ()
    missing: str | None = None  # drop or mean
    header: int | str | None = None  # its line, or "none"
    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None  # of a workbook
    array: str | None = None  # of an .npz
    size: Sequence[int] | None = None  # height, width
    transpose: bool = False  # the samples are the table's columns

    def __post_init__(self) -> None:
        if self.missing is not None:
            check_choice("missing", self.missing, ("drop", "mean"))
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if self.header not in (None, "none"):
            check_count("header", self.header)
        if self.sep is not None and len(self.sep) != 1:
            raise UserError(f"sep={self.sep!r} must be one character.")

    @property
    def header_line(self) -> int:
        return self.header if isinstance(self.header, int) else 0


def quoted(text: str) -> str:
    """On one line, without control characters, and not too long."""
    return json.dumps(text if len(text) <= 60 else text[:57] + "...", ensure_ascii=False)


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def find(wanted: Sequence[str], names: Sequence[str], kind: str = "column") -> list[int]:
    """Where each of ``wanted`` stands: as typed or, failing that, whatever its case and spacing."""
    exact = {name: index for index, name in enumerate(names)}
    loose = {_key(name): index for index, name in reversed(list(enumerate(names)))}
    places = [exact.get(str(name), loose.get(_key(str(name)), -1)) for name in wanted]
    if absent := [str(name) for name, place in zip(wanted, places, strict=True) if place < 0]:
        raise UserError(f"no {kind} {listed(absent)}. There are: {listed(names)}.")
    return places


def _key(name: str) -> str:
    # A leading apostrophe is what keeps a name such as =x from being a formula in our own output.
    return " ".join(
        unicodedata.normalize("NFKC", name).casefold().lstrip("'").replace("_", " ").split()
    )
