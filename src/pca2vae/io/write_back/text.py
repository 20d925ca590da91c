"""Writing a delimited text file back, with every byte but those of the filled cells unchanged."""

import codecs
import gzip
import re
import sys
from collections import defaultdict
from functools import cache
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd

from pca2vae.errors import UserError, quoted
from pca2vae.io.delimited import LINE_BREAK, detect_separator
from pca2vae.io.numbers import as_written
from pca2vae.io.options import ReadOptions
from pca2vae.io.write_back.grid import Fill, Place, without_formula
from pca2vae.support.files import atomic_write

BYTE_ORDER_MARK = "\ufeff"
QUOTED = r'"(?:[^"]++|"")*+"'  # "a, b" and "5"" nail", which may span lines


class TextFile:
    """A file's rows as they are written. A row is split into cells only when it is needed."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        content = path.read_bytes()
        if path.suffix.lower() == ".gz":
            content = gzip.decompress(content)
            path = path.with_suffix("")
        self.suffix = path.suffix.lower()
        self.encoding = _codec_that_keeps_mark(options.encoding, content)
        text = content.decode(self.encoding)
        self.mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
        text = text.removeprefix(self.mark)
        self.separator = options.sep or detect_separator(StringIO(text, newline=""))

        # A quotation mark is special only at the start of a cell, as it is for the reader.
        between = re.escape(self.separator)
        cell = rf" *+(?:{QUOTED})?+[^{between}\r\n]*+"
        self._cell_pattern = re.compile(rf"({cell}){between}")
        row_pattern = rf"(?!\Z){cell}(?:{between}{cell})*+(?:{LINE_BREAK.pattern}|\Z)"
        self.rows: list[str] = re.findall(row_pattern, text)

    def positions_of(self, frame: pd.DataFrame) -> np.ndarray:
        """The index in ``self.rows`` of each row of ``frame``, which runs to the file's end.

        ``frame`` is what ``io/delimited.py`` read. It is indexed by line number, and its columns
        are positions within a row. That reader must have split the file as this class does, or a
        fill could overwrite a known cell.
        """
        first = max(0, len(self.rows) - len(frame))
        line = 1 + len(LINE_BREAK.findall("".join(self.rows[:first])))
        as_read = frame.iloc[0].map(as_written)
        as_split = pd.Series([_unquote(cell).strip() for cell in self.cells(first)])
        differs = as_read != as_split.reindex(as_read.index, fill_value="")
        if line != frame.index[0] or differs.any():
            raise UserError(
                f"the rows from line {frame.index[0]} on can be split in two ways, by their line "
                "endings or quotation marks. Save the file again as CSV UTF-8."
            )
        return np.arange(first, len(self.rows))

    def cells(self, row: int) -> list[str]:
        """A row's cells as they are written, with their spaces and quotation marks."""
        text = self.rows[row].rstrip("\r\n")
        if '"' not in text and self.separator != " ":  # the usual case, and a quick one
            return text.split(self.separator)
        return self._cell_pattern.findall(text + self.separator)

    def is_blank_line(self, row: int) -> bool:
        """Whether a row has no cells, not even empty ones."""
        return not self.rows[row].strip(" \r\n")

    def is_empty(self, row: int) -> bool:
        """Whether none of a row's cells holds anything."""
        return not any(_unquote(cell).strip() for cell in self.cells(row))

    def write(self, replacements: list[Fill], out: Path | None) -> int:
        """Write the file with the fills in it, and return how many cells were filled."""
        separator = self._separator_for(out)
        is_quoted_needlessly = cache(self._is_quoted_needlessly)
        fills_by_row = defaultdict(list)
        for fill in replacements:
            fills_by_row[fill.place.row].append(fill)

        rows = list(self.rows)
        for row, written in enumerate(self.rows):
            if row not in fills_by_row and separator == self.separator:
                continue
            cells = self._cells_for_separator(row, separator)
            for fill in fills_by_row[row]:
                column = fill.place.column
                while len(cells) <= column:  # a row may stop short
                    cells.append("")
                text = without_formula(fill.text)
                column_is_quoted = fill.example and is_quoted_needlessly(fill.example)
                if column_is_quoted or _needs_quotes(text, separator):
                    text = _quote(text)
                cells[column] = _with_spaces_of(cells[column], text)
            line_ending = written.removeprefix(written.rstrip("\r\n"))
            rows[row] = separator.join(cells) + line_ending
        self._save(self.mark + "".join(rows), out)
        return len(replacements)

    def _separator_for(self, out: Path | None) -> str:
        """The file's own separator, unless ``out`` is named as another type of file."""
        if out is None:
            return self.separator
        suffix = Path(out.name.lower().removesuffix(".gz")).suffix
        if suffix == self.suffix:
            return self.separator
        if suffix == ".tsv":
            return "\t"
        if suffix == ".csv" and self.separator.isspace():
            return ","
        return self.separator

    def _cells_for_separator(self, row: int, separator: str) -> list[str]:
        """A row's cells, with quotation marks around those that hold a new separator."""
        cells = self.cells(row)
        if separator == self.separator:
            return cells
        if self.separator == " ":
            cells = [cell.lstrip(" ") for cell in cells]
        return [_quote(_unquote(cell)) if separator in cell else cell for cell in cells]

    def _is_quoted_needlessly(self, place: Place) -> bool:
        """Whether a cell has quotation marks although its text does not need them."""
        cell = self.cells(place.row)[place.column].lstrip(" ")
        return cell.startswith('"') and not _needs_quotes(_unquote(cell), self.separator)

    def _save(self, text: str, out: Path | None) -> None:
        try:
            content = text.encode(self.encoding)
        except UnicodeEncodeError as error:
            character = quoted(text[error.start])
            raise UserError(
                f"one of the model's categories has {character}, which {self.encoding} cannot "
                "hold. Save the file as CSV UTF-8."
            ) from None
        if out:
            with atomic_write(out) as temporary:
                is_compressed = out.suffix.lower() == ".gz"
                temporary.write_bytes(gzip.compress(content, mtime=0) if is_compressed else content)
        elif sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):  # a person is reading
            sys.stdout.write(text.removeprefix(self.mark))
        else:
            sys.stdout.flush()
            sys.stdout.buffer.write(content)
            sys.stdout.flush()


def _codec_that_keeps_mark(encoding: str, content: bytes) -> str:
    """The codec that neither drops nor adds a byte-order mark: "utf-8" for "utf-8-sig"."""
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    if name not in ("utf-16", "utf-32"):
        return name
    is_big_endian = content.startswith(BYTE_ORDER_MARK.encode(f"{name}-be"))
    return f"{name}-be" if is_big_endian else f"{name}-le"


def _needs_quotes(text: str, separator: str) -> bool:
    return separator in text or '"' in text or "\r" in text or "\n" in text


def _quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _unquote(cell: str) -> str:
    match = re.match(rf" *({QUOTED})", cell)
    if not match:
        return cell
    return match[1][1:-1].replace('""', '"') + cell[match.end() :]


def _with_spaces_of(missing_cell: str, text: str) -> str:
    """The text between the spaces that stood around a missing cell, as in "1, NA, 3"."""
    content = missing_cell.strip(" ")
    if not content:
        return missing_cell + text
    before, _, after = missing_cell.partition(content)
    return before + text + after
