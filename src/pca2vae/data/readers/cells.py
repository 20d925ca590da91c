"""From rows of text to columns of values, in blocks, so that the text is never held whole."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np

from pca2vae.data.readers import header, limits
from pca2vae.data.readers.numbers import decimal_mark, is_number, is_text, parse_column
from pca2vae.data.readers.options import Options, find, quoted
from pca2vae.data.readers.sources import Row, Source
from pca2vae.errors import UserError

BLOCK_CELLS = 2**20
TOTAL = re.compile(r"(grand )?totals?|sum|summe|gesamt", re.IGNORECASE)


@dataclass
class Column:
    name: str
    named: bool
    text_cells: int = 0
    first_text: tuple[int, str] | None = None  # its line, and the cell
    text: list[str] | None = None  # every cell, of a column that may label or name the rows


@dataclass
class Cells:
    columns: list[Column]
    values: np.ndarray  # (rows, columns), NaN where a cell is missing or text
    lines: np.ndarray
    has_header: bool
    notes: list[str] = field(default_factory=list)


def scan(source: Source, options: Options) -> Cells:
    rows: Iterator[Row] = (row for row in source.rows if not _is_blank(row[1]))
    told = options.header if isinstance(options.header, int) else 0
    head = list(islice(rows, told + header.LOOKED_AT))
    notes, names, start = [], source.header, 0
    if head and names is None:
        at, start = header.locate(head, options.header, source.unit)
        names = None if at is None else head[at][1]
        notes.append("No header." if at is None else f"The header is {source.unit} {head[at][0]}.")
        if skipped := [line for place, (line, _) in enumerate(head[:start]) if place != at]:
            notes.append(f"Passed over, as no data: {source.unit} {', '.join(map(str, skipped))}.")
    if not head[start:]:
        raise UserError("there are no rows of data.")
    width = len(names) if names else Counter(len(c) for _, c in head[start:]).most_common(1)[0][0]
    limits.check_shape(source.length, width)
    columns = _columns(names or [""] * width)

    body = _data_rows(chain(head[start:], rows), names, width, source.unit, notes)
    blocks = iter(lambda: list(islice(body, max(1, BLOCK_CELLS // width))), [])
    first = next(blocks, None)
    if first is None:
        raise UserError("no column holds numbers. If cells are split otherwise, pass --sep.")
    label = find([options.label], [c.name for c in columns]) if options.label is not None else []
    wordy = [at for at in range(width) if is_text(first[0][1][at])]
    for at in {*label, *wordy[:3], *range(min(width, 3))}:
        columns[at].text = []
    placed = (
        (f"{source.unit} {line}", cell)
        for line, cells in first
        for at, cell in enumerate(cells)
        if ("." in cell or "," in cell) and at not in label
    )
    mark = options.decimal or decimal_mark(placed, source.separator)

    values, lines, done = np.empty((source.length, width)), [], 0
    for block in chain([first], blocks):
        lines += [line for line, _ in block]
        for at, cells in enumerate(zip(*(cells for _, cells in block), strict=True)):
            column = columns[at]
            values[done : len(lines), at], text = parse_column(cells, mark)
            if text.any():
                column.text_cells += int(text.sum())
                place = int(text.argmax())
                column.first_text = column.first_text or (block[place][0], cells[place].strip())
            if column.text is not None:
                column.text += [str(cell).strip() for cell in cells]
        done = len(lines)
    return Cells(columns, values[:done], np.array(lines), names is not None, notes)


def _is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def _columns(names: list[str]) -> list[Column]:
    seen: Counter[str] = Counter()
    columns = []
    for number, cell in enumerate(names, start=1):
        name = str(cell).strip() or f"column {number}"
        seen[name] += 1
        unique = name if seen[name] == 1 else f"{name} ({seen[name]})"
        columns.append(Column(unique, named=bool(cell.strip())))
    return columns


def _data_rows(
    rows: Iterator[Row], names: list[str] | None, width: int, unit: str, notes: list[str]
) -> Iterator[Row]:
    """The rows at one width, without a repeated header or the notes and totals at the foot."""
    foot: list[Row] = []  # held back until more data shows that they are not the foot
    for line, cells in rows:
        if cells == names and not all(map(is_number, cells)):
            notes.append(f"Passed over, as the header again: {unit} {line}.")
        elif _is_remark(cells) and cells[0].startswith("#") and not _is_blank([cells[0][1:]]):
            notes.append(f"Passed over, as a comment: {unit} {line}.")
        elif _is_remark(cells) or any(TOTAL.fullmatch(cell.strip(" :")) for cell in cells[:2]):
            foot.append((line, cells))
        else:
            for number, row in [*foot, (line, cells)]:
                if not _is_blank(row[width:]):
                    raise UserError(
                        f"{unit} {number} has {len(row)} cells, where the table has {width}. "
                        "Quote cells that hold the separator, or pass --sep or --header."
                    )
                yield number, row if len(row) == width else (row + [""] * width)[:width]
            foot = []
    for line, cells in foot:
        text = quoted(next(cell for cell in cells if cell.strip()))
        notes.append(f"Passed over, as a total or a note: {unit} {line}, {text}.")


def _is_remark(cells: list[str]) -> bool:
    """Words in one cell, and nothing else."""
    filled = list(islice(filter(str.strip, cells), 2))
    return len(filled) == 1 and is_text(filled[0])
