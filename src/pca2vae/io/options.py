"""What a user can say about their files."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from pca2vae.errors import UserError, check_choice, check_count, quoted_list

NO_LABEL = "(no label)"


@dataclass(frozen=True)
class ReadOptions:
    label: str | None = None
    group: str | None = None
    time: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()  # columns of numbers that stand for categories
    missing: str | None = None  # drop or mean
    header: int | str | None = None  # its line, or "none"
    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None  # of a workbook
    array: str | None = None  # of an .npz
    size: Sequence[int] | None = None  # height, width
    transpose: bool = False  # the samples are the table's columns
    sequences: bool = False  # a row is steps in time
    verbatim: bool = False  # keep every cell as it was written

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
    def roles(self) -> dict[str, str]:
        """The columns that say something about a row, and are no features."""
        given = {"label": self.label, "group": self.group, "time": self.time}
        return {role: str(name) for role, name in given.items() if name is not None}

    @property
    def header_line(self) -> int:
        return self.header if isinstance(self.header, int) else 0


def find(wanted: Sequence[str], names: Sequence[str], kind: str = "column") -> list[int]:
    """Where each of ``wanted`` stands: as typed or, failing that, whatever its case and spacing."""
    exact = {name: index for index, name in enumerate(names)}
    loose = {_key(name): index for index, name in reversed(list(enumerate(names)))}
    loose = {key.removeprefix("column "): index for key, index in loose.items()} | loose
    places = [exact.get(str(name), loose.get(_key(str(name)), -1)) for name in wanted]
    if absent := [str(name) for name, place in zip(wanted, places, strict=True) if place < 0]:
        raise UserError(f"no {kind} {quoted_list(absent)}. There are: {quoted_list(names)}.")
    return places


def _key(name: str) -> str:
    # A leading apostrophe is what keeps a name such as =x from being a formula in our own output.
    return " ".join(
        unicodedata.normalize("NFKC", name).casefold().lstrip("'").replace("_", " ").split()
    )
