"""Workbooks: reading a sheet with calamine, and writing it back with only the gaps changed.

An .xlsx file is a zip archive of XML files, and only the sheet's is edited. A library that loads
and saves the whole workbook would drop its charts and the results of its formulas.
"""

import re
from collections.abc import Iterator
from datetime import datetime, time
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any
from xml.dom.minidom import Document, Element, parseString
from zipfile import ZipFile

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from pca2vae.errors import UserError, quoted_list
from pca2vae.io import limits, writing
from pca2vae.io.cells import as_written, is_number, parse_truth_values
from pca2vae.io.frames import is_stored_number, split_cells
from pca2vae.io.options import ReadOptions, find_name
from pca2vae.io.sheet import HIDDEN, MARKER, Fill, Sheet, parse_sheet, reading_as
from pca2vae.support.files import atomic_write

XML_SUFFIXES = (".xlsx", ".xlsm")  # the others can be written back only as CSV
WORKBOOK = "xl/workbook.xml"
WORKBOOK_LINKS = "xl/_rels/workbook.xml.rels"  # says which file holds each sheet
# A cell with a formula, <c r="B7"><f>A7*2</f></c>, or an error other than #N/A, <v>#DIV/0!</v>.
FORMULA_CELL = re.compile(
    rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>\s*<(?:\w+:)?(?:v>#(?!N/A)|f\b'
    rb'(?:(?=[^>]*\bt="array")[^>]*\bref="\w+:([A-Z]+)(\d+)")?)'  # an array formula's last cell
)
SAMPLE_ROWS = 50  # enough to get past a title
MIN_NUMBERS_IN_DATA_ROW = 2  # a line of a cover sheet may hold one number, such as a year


class Workbook:
    """The sheet of a workbook that the user named, or else the one that holds data."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
        self.suffixes = (path.suffix.lower(),) if path.suffix.lower() in XML_SUFFIXES else ()
        with reading_as("an Excel workbook"), CalamineWorkbook.from_path(path) as book:
            sheet = _choose_sheet(book, options.sheet)
            limits.check_shape(sheet.height, sheet.width)
            self.name = sheet.name
            rows = sheet.to_python(skip_empty_area=False)
            self.cells = [list(map(_without_midnight, row)) for row in rows]
            self.covered = _spread_merged_cells(self.cells, sheet.merged_cell_ranges or [])

    def read(self, options: ReadOptions) -> Sheet:
        """All of the sheet's cells. One that must not be written to never counts as missing."""
        texts, stored = split_cells(pd.DataFrame(self.cells, dtype=object), options)
        sheet = parse_sheet(texts, options, stored)
        n_rows, n_columns = sheet.kinds.shape
        for row, column in [*self.covered, *self._formulas()]:
            if row < n_rows and column < n_columns and sheet.kinds[row, column] >= MARKER:
                sheet.kinds[row, column] = HIDDEN
        return sheet

    def write(self, fills: list[Fill], out: Path | None) -> None:
        """Write the workbook, or its sheet as CSV, with the fills in it."""
        if out is None or out.suffix.lower() not in self.suffixes:
            columns = [list(map(as_written, column)) for column in zip(*self.cells, strict=True)]
            return writing.write_cells(out, columns, fills)

        with ZipFile(self.path) as archive:
            workbook = parseString(archive.read(WORKBOOK))
            for calculation in _descendants(workbook, "calcPr"):
                calculation.setAttribute("fullCalcOnLoad", "1")  # formulas may use filled cells
            sheet_file = self._sheet_file(archive)
            document = parseString(archive.read(sheet_file))
            self._fill(document, fills)
            edited = {WORKBOOK: workbook.toxml("UTF-8"), sheet_file: document.toxml("UTF-8")}
            with atomic_write(out) as temporary, ZipFile(temporary, "w") as copy:
                for member in archive.infolist():
                    copy.writestr(member, edited.get(member.filename) or archive.read(member))

    def _formulas(self) -> Iterator[tuple[int, int]]:
        """The row and the column of each cell that holds a formula or an error."""
        if self.suffixes:
            with reading_as("an Excel workbook"), ZipFile(self.path) as archive:
                found = FORMULA_CELL.findall(archive.read(self._sheet_file(archive)))
            for left, top, right, bottom in found:
                columns = range(_column_of(left.decode()), _column_of((right or left).decode()) + 1)
                yield from product(range(int(top) - 1, int(bottom or top)), columns)

    def _sheet_file(self, archive: ZipFile) -> str:
        """The name in the archive of the file that holds the sheet."""
        sheets = _descendants(parseString(archive.read(WORKBOOK)), "sheet")
        [sheet] = [sheet for sheet in sheets if sheet.getAttribute("name") == self.name]
        [link_id] = [value for key, value in sheet.attributes.items() if key.endswith(":id")]
        links = _descendants(parseString(archive.read(WORKBOOK_LINKS)), "Relationship")
        [target] = [
            link.getAttribute("Target") for link in links if link.getAttribute("Id") == link_id
        ]
        return target.removeprefix("/") if target.startswith("/") else f"xl/{target}"

    def _fill(self, document: Document, fills: list[Fill]) -> None:
        """Put each fill into its cell, with the type and the style of its example."""
        [sheet_data] = _descendants(document, "sheetData")
        children_of = cache(_numbered_children)

        def child_at(parent: Element, tag: str, position: int, name: str) -> Element:
            children = children_of(parent, tag)
            if position not in children:  # the file omits empty rows and cells
                following = min((other for other in children if other > position), default=-1)
                children[position] = _append(parent, tag)
                parent.insertBefore(children[position], children.get(following))
            children[position].setAttribute("r", name)
            return children[position]

        def cell_at(row: int, column: int) -> Element:
            row_element = child_at(sheet_data, "row", row, f"{row + 1}")
            return child_at(row_element, "c", column, f"{_letters_of(column)}{row + 1}")

        for fill in fills:
            cell = cell_at(fill.row, fill.column)
            if _descendants(cell, "f"):
                raise UserError(f"{cell.getAttribute('r')} holds a formula, and cannot be filled.")
            known: Any = fill.text if fill.number is None else fill.number
            if fill.example:
                known = self.cells[fill.example[0]][fill.example[1]]
                if cell.getAttribute("s") in ("", "0"):  # the style holds the format, such as 0.0%
                    cell.setAttribute("s", cell_at(*fill.example).getAttribute("s") or "0")
            _set_value(cell, fill, known)


def _choose_sheet(book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    """The named sheet, or the only one that has numbers, or the only one that is not empty."""
    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        return book.get_sheet_by_name(names[find_name(wanted, names, "sheet")])
    sheets = [book.get_sheet_by_name(name) for name in names]
    not_empty = [sheet for sheet in sheets if sheet.height]
    candidates = [sheet for sheet in not_empty if _has_numbers(sheet)] or not_empty or sheets[:1]
    if len(candidates) > 1:
        listed = quoted_list([sheet.name for sheet in candidates])
        raise UserError(f"the sheets {listed} hold data. Pick one with --sheet.")
    return candidates[0]


def _has_numbers(sheet: CalamineSheet) -> bool:
    rows = sheet.to_python(nrows=SAMPLE_ROWS)
    counts = (sum(is_number(as_written(cell)) for cell in row) for row in rows)
    return any(count >= MIN_NUMBERS_IN_DATA_ROW for count in counts)


def _spread_merged_cells(cells: list[list[Any]], ranges: list[Any]) -> list[tuple[int, int]]:
    """Copy each merged range's value to all its cells, and return the places that it covers.

    A range that is alone in its row is a title or a heading, and stays in its first cell.
    """
    covered = []
    for (top, left), (bottom, right) in ranges:
        if top >= len(cells) or left >= len(cells[0]):
            continue
        is_alone = sum(cell != "" for cell in cells[top]) <= 1 and right > left
        for row in range(top, min(bottom + 1, len(cells))):
            for column in range(left, min(right + 1, len(cells[0]))):
                if (row, column) != (top, left):
                    cells[row][column] = "" if is_alone else cells[top][left]
                    covered.append((row, column))
    return covered


def _without_midnight(cell: Any) -> Any:
    return cell.date() if isinstance(cell, datetime) and cell.time() == time() else cell


def _set_value(cell: Element, fill: Fill, known: Any) -> None:
    """Make a cell hold a boolean, a number or text, as a ``known`` cell of its column does."""
    for child in list(cell.childNodes):
        cell.removeChild(child)
    truth = parse_truth_values([fill.text]).get(fill.text)
    if isinstance(known, bool) and truth is not None:
        cell.setAttribute("t", "b")
        _append(cell, "v", as_written(truth))
    elif is_stored_number(known) and fill.number is not None:
        cell.setAttribute("t", "n")
        _append(cell, "v", as_written(fill.number))
    else:  # inline text is never run as a formula
        cell.setAttribute("t", "inlineStr")
        _append(_append(cell, "is"), "t", fill.text)


def _numbered_children(parent: Element, tag: str) -> dict[int, Element]:
    """The rows of a sheet, or the cells of a row, by position."""
    children = {}
    position = -1
    for child in _descendants(parent, tag):
        name = child.getAttribute("r")  # "7" for a row and "B7" for a cell; it is optional
        position += 1
        if name:
            position = int(name) - 1 if tag == "row" else _column_of(name)
        children[position] = child
    return children


def _append(parent: Element, tag: str, text: str = "") -> Element:
    """Add an element of the parent's namespace as its last child."""
    document = parent.ownerDocument
    assert document
    full_tag = f"{parent.prefix}:{tag}" if parent.prefix else tag
    child = parent.appendChild(document.createElementNS(parent.namespaceURI, full_tag))
    if text:
        child.appendChild(document.createTextNode(text))
    return child


def _descendants(node: Document | Element, tag: str) -> list[Element]:
    return node.getElementsByTagNameNS("*", tag)


def _column_of(cell_name: str) -> int:
    """0 for "A7", and 26 for "AA7"."""
    number = 0
    for letter in cell_name.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _letters_of(column: int) -> str:
    before = _letters_of(column // 26 - 1) if column >= 26 else ""
    return before + chr(ord("A") + column % 26)
