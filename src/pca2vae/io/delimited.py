"""CSV and other delimited text: reading it, and writing it back with only the gaps changed.

CleverCSV finds the separator, and pyarrow splits the file into cells of text.
"""

import codecs
import gzip
import re
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from statistics import mode

import numpy as np
import pyarrow as pa
from clevercsv import Detector
from pyarrow import csv

from pca2vae.errors import UserError, quoted
from pca2vae.io import limits, writing
from pca2vae.io.options import ReadOptions
from pca2vae.io.sheet import Fill, Sheet, parse_sheet, reading_as
from pca2vae.io.writing import BYTE_ORDER_MARK

SAMPLE_BYTES = 2**20
SAMPLE_LINES = 30  # from the top of those bytes, and as many from further down, where no title is
SAMPLE_CHARACTERS = 500  # of each line
BLOCK_BYTES = 2**22
MAX_ROW_BYTES = 2**25  # a row must fit in one of pyarrow's blocks, which then get this size
COPIES_OF_TEXT = 3  # the file, its cells and their values

QUOTED = r'"(?:[^"]++|"")*+"'  # "a, b" and "5"" nail", which may span lines
NO_DECIMAL_COMMA = re.compile(r"(?<!\d),|,(?!\d)|,\d+[,.]|\.\d+,")


class TextFile:
    """A delimited text file, which may be compressed with gzip."""

    suffixes = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".gz")

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
        self.encoding = options.encoding
        self.separator = options.sep or ""
        self.n_rows = 0

    def read(self, options: ReadOptions) -> Sheet:
        """All of the file's cells."""
        return self.parse(self.as_utf8(), options)

    def as_utf8(self) -> bytes:
        """The file's text, without a byte-order mark."""
        content = self._content()
        try:
            is_utf8 = codecs.lookup(self.encoding).name.startswith("utf-8")
            if is_utf8 and content.isascii():
                return content
            return content.decode(self.encoding).removeprefix(BYTE_ORDER_MARK).encode()
        except (UnicodeError, LookupError):
            raise UserError(
                f"this is not {self.encoding.removesuffix('-sig')} text. Save it as CSV UTF-8, or "
                "name its encoding: --encoding cp1252, or --encoding utf-16."
            ) from None

    def parse(self, content: bytes, options: ReadOptions) -> Sheet:
        """Split UTF-8 text into rows and cells, and parse those."""
        if not content or content.isspace():
            raise UserError("there are no rows of data.")
        self.separator = separator = self.separator or _find_separator(content)
        content = _without_padding(content, separator)
        continued = _continued_lines(content, separator)
        columns, widths = _split(content, separator)
        self.n_rows = len(widths)
        lines = np.delete(np.arange(1, len(widths) + len(continued) + 1), continued)
        if separator == "," and b'"' not in content:  # so no cell has a comma
            options = replace(options, decimal=options.decimal or ".")
        del content
        return replace(parse_sheet(columns, options, None, lines, separator), widths=widths)

    def write(self, fills: list[Fill], out: Path | None) -> None:
        """Write the file with the fills in it, and with every other cell byte for byte."""
        if self._is_other_type(out):
            columns, _ = _split(_without_padding(self.as_utf8(), self.separator), self.separator)
            return writing.write_cells(out, [column.to_pylist() for column in columns], fills)
        content = self._content()
        encoding = _codec_that_keeps_mark(self.encoding, content)
        text = content.decode(encoding)
        mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
        between = re.escape(self.separator)
        cell = rf" *+(?:{QUOTED})?+[^{between}\r\n]*+"
        row_pattern = re.compile(rf"(?!\Z)({cell}(?:{between}{cell})*+)(\r\n|\r|\n|\Z)")
        rows = row_pattern.findall(text, len(mark))
        # These patterns must split the file as pyarrow did, or a fill could land on a known cell.
        mismatch = UserError(f"{self.path} can be split in two ways. Save it again as CSV UTF-8.")
        if len(rows) != self.n_rows:
            raise mismatch

        for row, fills_of_row in groupby(sorted(fills), lambda fill: fill.row):
            written, ending = rows[row]
            cells = re.findall(rf"({cell}){between}", written + self.separator)
            for fill in fills_of_row:
                cells += [""] * (fill.column + 1 - len(cells))  # a row may stop short
                if cells[fill.column].strip().strip('"').strip() != fill.gap.strip('"'):
                    raise mismatch
                cells[fill.column] = self._in_place_of(cells[fill.column], fill.text)
            rows[row] = (self.separator.join(cells), ending)
        try:
            content = (mark + "".join(map("".join, rows))).encode(encoding)
        except UnicodeEncodeError as error:
            raise UserError(
                f"one of the model's categories has {quoted(error.object[error.start])}, which "
                f"{encoding} cannot hold. Save the file as CSV UTF-8."
            ) from None
        writing.write_bytes(out, content, encoding)

    def _is_other_type(self, out: Path | None) -> bool:
        """Whether ``out`` is named as a type of file that has another separator."""
        if out is None or out.suffix.lower() in map(str.lower, self.path.suffixes):
            return False
        if out.suffix.lower() == ".tsv":
            return self.separator != "\t"
        return out.suffix.lower() == ".csv" and self.separator.isspace()

    def _in_place_of(self, gap: str, text: str) -> str:
        """A cell, between the spaces that stood around its gap, as in "1, NA, 3"."""
        if any(sign in text for sign in (self.separator, '"', "\r", "\n")):
            text = '"' + text.replace('"', '""') + '"'
        marker = gap.strip(" ")
        return gap.replace(marker, text, 1) if marker else gap + text

    def _content(self) -> bytes:
        if self.path.suffix.lower() != ".gz":
            limits.check_memory(COPIES_OF_TEXT * self.path.stat().st_size, "its text")
            return self.path.read_bytes()
        blocks = []
        with reading_as("a gzip file"), gzip.open(self.path) as file:
            while block := file.read(BLOCK_BYTES):
                blocks.append(block)
                limits.check_memory(COPIES_OF_TEXT * sum(map(len, blocks)), "its text")
        return b"".join(blocks)


def _find_separator(content: bytes) -> str:
    """CleverCSV's choice among the signs that most lines have."""
    text = re.sub(QUOTED, "x", content[:SAMPLE_BYTES].decode(errors="ignore").replace("\0", ""))
    lines = [line for line in text.splitlines() if line.strip()]
    lines = lines[:SAMPLE_LINES] + lines[max(SAMPLE_LINES, len(lines) // 2) :][:SAMPLE_LINES]
    lines = [re.sub(" +", " ", line).strip(" ") for line in lines]
    shares = {sign: np.mean([sign in line for line in lines]) for sign in "\t;|, "}
    signs = [sign for sign in shares if shares[sign] > max(shares.values()) / 2]
    # CleverCSV favours many cells. So spaces are left to it only beside decimal commas, if any.
    has_other_commas = "," in signs and any(map(NO_DECIMAL_COMMA.search, lines))
    if " " in signs and (has_other_commas or {*signs} & {*"\t;|"}):
        signs.remove(" ")
    sample = "\n".join(line[:SAMPLE_CHARACTERS] for line in lines)
    dialect = Detector().detect(sample, delimiters=signs or [","])
    return (dialect and dialect.delimiter) or [*signs, " "][0]


def _without_padding(content: bytes, separator: str) -> bytes:
    """Drop the spaces that line cells up: those before a quoted cell, and runs that separate."""
    at_start = rf"(?<![^{re.escape(separator)}\r\n])"
    runs = (b"  ", b"\n ", b"\r ")
    if separator == " " and (content.startswith(b" ") or any(run in content for run in runs)):
        return re.sub(rf"{at_start}(?: *({QUOTED})| +)".encode(), rb"\1", content)
    if b'"' in content and re.search(rb'"(?<= ")', content):
        return re.sub(rf"{at_start} *({QUOTED})".encode(), rb"\1", content)
    return content


def _continued_lines(content: bytes, separator: str) -> list[int]:
    """The lines, from 0, that start inside a quoted cell. A cell that never ends is an error."""
    if b'"' not in content:
        return []
    ends = rf"{re.escape(separator)}\r\n"
    within_lines = rf'(?:[^"]++|(?<=[^{ends}])"|"(?:[^"\r\n]++|"")*+")*+'
    pattern = rf'{within_lines}(?:({QUOTED}) *(?![^{ends}])|("))?'
    continued: list[int] = []
    line = 0
    for match in re.finditer(pattern.encode(), content[: content.rfind(b'"') + 2]):
        if match.lastindex:
            line += _count_line_breaks(content[match.start() : match.start(match.lastindex)])
        if match[2]:
            raise UserError(f"line {line + 1} opens a quotation mark that is never closed.")
        for _ in range(_count_line_breaks(match[1] or b"")):
            line += 1
            continued.append(line)
    return continued


def _count_line_breaks(text: bytes) -> int:
    return text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")


def _split(content: bytes, separator: str) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """The columns of cells, and the number of cells in each row.

    pyarrow takes rows of one width. The others, such as titles, are padded and then put back.
    """
    top = content[:BLOCK_BYTES].splitlines()[-SAMPLE_LINES:]
    usual = 1 + mode(re.sub(QUOTED.encode(), b"", line).count(separator.encode()) for line in top)
    table, odd_rows = _split_rows(content, separator, usual)
    widths = np.full(len(table) + len(odd_rows), usual)
    positions = [row.number - 1 for row in odd_rows]
    widths[positions] = [row.actual_columns for row in odd_rows]
    limits.check_shape(len(widths) - 1, widths.max())
    if not odd_rows:
        return table.columns, widths

    padded = [row.text + separator * (widths.max() - row.actual_columns) for row in odd_rows]
    odd_table, _ = _split_rows("\n".join([*padded, ""]).encode(), separator, widths.max())
    order = np.concatenate([np.delete(np.arange(len(widths)), positions), positions]).argsort()
    table = pa.concat_tables([table, odd_table], promote_options="default")
    return table.take(order).columns, widths


def _split_rows(
    content: bytes, separator: str, width: int
) -> tuple[pa.Table, list[csv.InvalidRow]]:
    """The rows that have ``width`` cells, and the others."""
    limits.check_shape(1, width)
    names = list(map(str, range(width)))
    as_text = csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()),
        null_values=[""],
        strings_can_be_null=True,
        check_utf8=False,
    )
    dialect = csv.ParseOptions(
        delimiter=separator, newlines_in_values=b'"' in content, ignore_empty_lines=False
    )
    reading = csv.ReadOptions(column_names=names, block_size=BLOCK_BYTES)
    with suppress(pa.ArrowInvalid):
        return csv.read_csv(pa.BufferReader(content), reading, dialect, as_text), []

    odd_rows = []

    def set_aside(row: csv.InvalidRow) -> str:
        odd_rows.append(row)
        return "skip"

    dialect.invalid_row_handler = set_aside
    reading.use_threads = False  # with threads, pyarrow does not number those rows
    reading.block_size = MAX_ROW_BYTES
    with reading_as("delimited text"):
        return csv.read_csv(pa.BufferReader(content), reading, dialect, as_text), odd_rows


def _codec_that_keeps_mark(encoding: str, content: bytes) -> str:
    """The codec that neither drops nor adds a byte-order mark: "utf-8" for "utf-8-sig"."""
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    if name not in ("utf-16", "utf-32"):
        return name
    is_big_endian = content.startswith(BYTE_ORDER_MARK.encode(f"{name}-be"))
    return f"{name}-be" if is_big_endian else f"{name}-le"
