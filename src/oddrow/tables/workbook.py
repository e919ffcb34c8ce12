"""Refusing a workbook that is too large, before the reader tries to hold it in memory."""

import re
import zipfile
from functools import reduce
from xml.etree import ElementTree

from oddrow.errors import OddrowError
from oddrow.tables import limits
from oddrow.tables.files import File

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,7})(\d{1,10})"[^>]*+(?<!/)>')
_UNCOMPUTED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def check_workbook(file: File) -> None:
    if file.magic.startswith(b"PK"):
        with zipfile.ZipFile(file.path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    else:
        size = file.size
    if size > limits.MAX_WORKBOOK_BYTES:
        raise OddrowError(
            f"{file.name} unpacks to {size >> 20:,} MiB, "
            f"and the limit is {limits.MAX_WORKBOOK_BYTES >> 20:,}. "
            "Save the sheet as CSV."
        )


def check_sheet(file: File, sheet: str) -> bool:
    """The reader allocates the whole rectangle around the cells, however few they are.

    Returns whether the sheet has formulas whose results were never stored.
    """
    if not file.magic.startswith(b"PK"):
        return False
    columns: set[int] = set()
    last_row, uncomputed = 0, False
    with zipfile.ZipFile(file.path) as archive:
        part = _part(archive, sheet)
        if part is None:
            return False
        with archive.open(part) as xml:
            tail = b""
            while fresh := xml.read(limits.BLOCK_BYTES):
                block, tail = tail + fresh, fresh[-256:]
                cells = _FILLED_CELL.findall(block)
                columns.update(map(_column_number, {letters for letters, _ in cells}))
                last_row = max([last_row, *map(int, {row for _, row in cells})])
                uncomputed = uncomputed or _has_uncomputed(block)
    if columns and last_row * (width := max(columns) - min(columns) + 1) > limits.MAX_SHEET_CELLS:
        raise OddrowError(
            f"{file.name}, sheet {sheet!r}: its cells spread over {last_row:,} rows and {width:,} columns, "
            "and the "
            f"limit is {limits.MAX_SHEET_CELLS:,} cells. "
            "Delete stray cells far from the table, or save it as CSV."
        )
    return uncomputed


def _has_uncomputed(block: bytes) -> bool:
    """A formula that gave empty text also has no stored value, but is marked as text."""
    starts = (found.start() for found in _UNCOMPUTED.finditer(block))
    cells = ((block.rfind(b"<c ", 0, start), start) for start in starts)
    return any(begin >= 0 and b't="str"' not in block[begin:end] for begin, end in cells)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _part(archive: zipfile.ZipFile, sheet: str) -> str | None:
    """The member that holds a sheet of an xlsx file. None in other formats."""
    if "xl/workbook.xml" not in archive.namelist():
        return None
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    ids = [
        value
        for entry in sheets
        if entry.get("name") == sheet
        for key, value in entry.items()
        if key.endswith("}id")
    ]
    target = next((link.attrib["Target"] for link in links if link.get("Id") in ids), None)
    return target and (target[1:] if target.startswith("/") else f"xl/{target}")
