"""Writing an Excel workbook back, with nothing changed but the filled cells.

A workbook is a zip archive of XML files, and only its sheet is edited. A library that loads and
saves the whole workbook would drop its charts and the results of its formulas.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.dom.minidom import Document, Element, parseString
from zipfile import ZipFile

import numpy as np
import pandas as pd
from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter

from pca2vae.errors import quoted_list
from pca2vae.io import sources
from pca2vae.io.options import ReadOptions, find_name
from pca2vae.io.write_back.grid import CSV_SUFFIXES, Fill, Grid, Place
from pca2vae.support.files import atomic_write

WORKBOOK = "xl/workbook.xml"
WORKBOOK_LINKS = "xl/_rels/workbook.xml.rels"  # says which file holds each sheet


class Workbook(Grid):
    """The cells of the sheet that holds the data."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
        with pd.ExcelFile(path) as book:
            names = [str(name) for name in book.sheet_names]
            if options.sheet is None:
                self.sheet_name = sources.data_sheet_name(book, names)
            else:
                self.sheet_name = names[find_name(options.sheet, names, "sheet")]
            cells = pd.read_excel(book, self.sheet_name, header=None, dtype=object, na_filter=False)
        super().__init__(cells.to_numpy().tolist())

    def write(self, replacements: list[Fill], out: Path | None) -> int:
        """Write the workbook, or its sheet as CSV, and return how many cells were filled."""
        if out is None or out.suffix.lower() in CSV_SUFFIXES:
            return super().write(replacements, out)

        with ZipFile(self.path) as archive:
            workbook = parseString(archive.read(WORKBOOK))
            sheet_file = _sheet_file(archive, workbook, self.sheet_name)
            sheet = parseString(archive.read(sheet_file))
            formulas = _fill_sheet(sheet, replacements)
            for calculation in _descendants(workbook, "calcPr"):
                calculation.setAttribute("fullCalcOnLoad", "1")  # formulas may use filled cells

            edited = {WORKBOOK: workbook.toxml("UTF-8"), sheet_file: sheet.toxml("UTF-8")}
            with atomic_write(out) as temporary, ZipFile(temporary, "w") as copy:
                for member in archive.infolist():
                    copy.writestr(member, edited.get(member.filename) or archive.read(member))
        if formulas:
            print(
                f"Not filled, since they hold formulas: {quoted_list(formulas)}.", file=sys.stderr
            )
        return len(replacements) - len(formulas)


def _sheet_file(archive: ZipFile, workbook: Document, name: str) -> str:
    """The name in the archive of the file that holds a sheet."""
    sheets = {sheet.getAttribute("name"): sheet for sheet in _descendants(workbook, "sheet")}
    [link_id] = [value for key, value in sheets[name].attributes.items() if key.endswith(":id")]
    links = _descendants(parseString(archive.read(WORKBOOK_LINKS)), "Relationship")
    [target] = [link.getAttribute("Target") for link in links if link.getAttribute("Id") == link_id]
    return target.removeprefix("/") if target.startswith("/") else f"xl/{target}"


def _fill_sheet(sheet: Document, replacements: list[Fill]) -> list[str]:
    """Put the fills into a sheet. Cells with formulas are kept, and their names are returned."""
    [sheet_data] = _descendants(sheet, "sheetData")
    rows = _Children(sheet_data, "row", int)
    cells_by_row: dict[int, _Children] = {}

    def cell_at(place: Place) -> Element:
        number = place.row + 1
        if number not in cells_by_row:
            cells_by_row[number] = _Children(rows.get(number, str(number)), "c", _column_number)
        name = f"{get_column_letter(place.column + 1)}{number}"
        return cells_by_row[number].get(place.column + 1, name)

    formulas = []
    for fill in replacements:
        cell = cell_at(fill.place)
        if _descendants(cell, "f"):
            formulas.append(cell.getAttribute("r"))
            continue
        _set_value(cell, fill.value)
        has_style = cell.getAttribute("s") not in ("", "0")
        if fill.example and not has_style:  # the style holds the number format, such as 0.0%
            cell.setAttribute("s", cell_at(fill.example).getAttribute("s") or "0")
    return formulas


class _Children:
    """The rows of a sheet, or the cells of a row, by their numbers. The file omits empty ones."""

    def __init__(self, parent: Element, tag: str, number_of: Callable[[str], int]) -> None:
        self.parent = parent
        self.tag = tag
        self.by_number: dict[int, Element] = {}
        number = 0
        for child in _descendants(parent, tag):
            name = child.getAttribute("r")  # "7" for a row and "B7" for a cell; it is optional
            number = number_of(name) if name else number + 1
            self.by_number[number] = child

    def get(self, number: int, name: str) -> Element:
        """The child with this number, which is inserted in its place if it is absent."""
        if number not in self.by_number:
            following = min((other for other in self.by_number if other > number), default=0)
            child = _append(self.parent, self.tag)
            self.parent.insertBefore(child, self.by_number.get(following))
            self.by_number[number] = child
        self.by_number[number].setAttribute("r", name)
        return self.by_number[number]


def _set_value(cell: Element, value: Any) -> None:
    """Make a cell hold a number, a boolean or text. Inline text is never run as a formula."""
    for child in list(cell.childNodes):
        cell.removeChild(child)
    if isinstance(value, bool | np.bool_):
        cell.setAttribute("t", "b")
        _append(cell, "v", str(int(value)))
    elif isinstance(value, int | float):
        cell.setAttribute("t", "n")
        _append(cell, "v", str(value))
    else:
        cell.setAttribute("t", "inlineStr")
        _append(_append(cell, "is"), "t", str(value))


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


def _column_number(cell_name: str) -> int:
    _, column = coordinate_to_tuple(cell_name)
    return column
