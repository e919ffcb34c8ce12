"""What users need from the XML of a sheet and calamine does not report."""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import reduce
from pathlib import Path
from xml.etree import ElementTree

from oddrow.tables import limits

Range = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of the first cell and of the last, counted from 0."""

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,7})(\d{1,10})"[^>]*+(?<!/)>')
_FORMULA = re.compile(rb"<c ([^>]*+)><f\b[^>]*+>(?:[^<]*+</f>)?(?:<v ?/>|<v>([^<]*+)</v>)?</c>")
_NEGATIVE_CELL = re.compile(
    rb' r="([A-Z]{1,7})(\d{1,10})"[^>]*+>(?:<f\b[^>]*+>(?:[^<]*+</f>)?)?<v>(-\d[\d.eE+-]*+)</v>'
)
_OVERLAP_BYTES = 256
"""Blocks of XML overlap by more than the length of a usual cell, so that one of them holds it whole."""
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_DURATION = re.compile(r"(-?)PT(\d{1,9})H(\d\d)M(\d\d(?:\.\d+)?)S")


def survey_xlsx(path: Path, sheet: str) -> tuple[int, int, bool]:
    """The rows and columns that a sheet's cells spread over, and whether it has uncomputed formulas.

    calamine tells the size only after filling that whole rectangle: 2.5 GB for a stray cell in XFD5000.
    """
    letters: set[bytes] = set()
    rows, results = 0, set[bytes]()
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        for block in _blocks(archive, book, sheet):
            cells = _FILLED_CELL.findall(block)
            letters.update(column for column, _ in cells)
            rows = max([rows, *map(int, {row for _, row in cells})])
            formulas = _FORMULA.findall(block) if b"</f>" in block else []
            # A formula that gave empty text also stores nothing, but is marked as text.
            results.update(value[:2] for cell, value in formulas if value or b't="str"' not in cell)
    columns = list(map(_column_index, letters))
    # Programs that cannot compute store nothing, or else store 0 and ask the spreadsheet to recalculate.
    recalculate = any(entry.get("fullCalcOnLoad") in ("1", "true") for entry in book)
    uncomputed = b"" in results or (recalculate and results == {b"0"})
    return rows, max(columns) - min(columns) + 1 if columns else 0, uncomputed


def negative_cells(path: Path, sheet: str) -> Iterator[tuple[int, int, float, datetime]]:
    """The row and column, from 0, of each cell that stores a negative number, that number, and day 0."""
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        from_1904 = any(entry.get("date1904") in ("1", "true") for entry in book)
        epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
        for block in _blocks(archive, book, sheet):
            for column, row, number in _NEGATIVE_CELL.findall(block):
                yield int(row) - 1, _column_index(column), float(number), epoch


def before_epoch(days: float, epoch: datetime) -> object:
    """What a negative number means in a cell that is formatted as a date or a time."""
    try:
        offset = timedelta(milliseconds=round(days * 86_400_000))
        moment = epoch + offset
    except OverflowError:  # Before the year 1.
        return days
    if days > -1:  # A time such as -6:00, or the rounding error of 0:00.
        return offset or moment.time()
    return moment if offset % timedelta(days=1) else moment.date()


def _column_index(letters: bytes) -> int:
    """A is 0, and AA is 26."""
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0) - 1


def _blocks(archive: zipfile.ZipFile, book: ElementTree.Element, sheet: str) -> Iterator[bytes]:
    with archive.open(_part(archive, book, sheet)) as xml:
        tail = b""
        while fresh := xml.read(limits.BLOCK_BYTES):
            yield tail + fresh
            tail = fresh[-_OVERLAP_BYTES:]


def _part(archive: zipfile.ZipFile, book: ElementTree.Element, sheet: str) -> str:
    entry = {entry.get("name"): entry for entry in book.iterfind(".//{*}sheet")}[sheet]
    [link] = (value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {entry.get("Id"): entry.attrib["Target"] for entry in links}[link]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def ods_merged(path: Path, sheet: str) -> Iterator[Range]:
    """The merged ranges of an OpenDocument sheet."""

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS_TABLE}number-{what}", 1))

    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as xml:
        if b"-spanned=" not in xml.read():
            return
        xml.seek(0)
        name, top = None, 0
        for event, element in ElementTree.iterparse(xml, ("start", "end")):
            if event == "start" and element.tag == f"{_ODS_TABLE}table":
                name, top = element.get(f"{_ODS_TABLE}name"), 0
            elif event == "end" and element.tag == f"{_ODS_TABLE}table-row":
                left = 0
                for cell in element if name == sheet else ():
                    rows, columns = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                    if rows * columns > 1:
                        yield (top, left), (top + rows - 1, left + columns - 1)
                    left += count(cell, "columns-repeated")
                top += count(element, "rows-repeated")
                element.clear()


def ods_duration(cell: object) -> object:
    """calamine leaves an OpenDocument time that is negative, or 24 hours or more, as it is in the XML."""
    if not (isinstance(cell, str) and (found := _ODS_DURATION.fullmatch(cell))):
        return cell
    duration = timedelta(hours=int(found[2]), minutes=int(found[3]), seconds=float(found[4]))
    return -duration if found[1] else duration
