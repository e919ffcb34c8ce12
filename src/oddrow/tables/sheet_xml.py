"""What users need from the XML of a sheet and calamine does not report."""

import re
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from functools import reduce
from pathlib import Path
from xml.etree import ElementTree

from oddrow.tables import limits

Range = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of the first cell and of the last, counted from 0."""

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,7})(\d{1,10})"[^>]*+(?<!/)>')
_FORMULA = re.compile(rb"<c ([^>]*+)><f\b[^>]*+>(?:[^<]*+</f>)?(?:<v ?/>|<v>([^<]*+)</v>)?</c>")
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
        with archive.open(_part(archive, book, sheet)) as xml:
            tail = b""
            while fresh := xml.read(limits.BLOCK_BYTES):
                block, tail = tail + fresh, fresh[-256:]
                cells = _FILLED_CELL.findall(block)
                letters.update(column for column, _ in cells)
                rows = max([rows, *map(int, {row for _, row in cells})])
                formulas = _FORMULA.findall(block) if b"</f>" in block else []
                # A formula that gave empty text also stores nothing, but is marked as text.
                results.update(value[:2] for cell, value in formulas if value or b't="str"' not in cell)
    columns = [reduce(lambda number, letter: 26 * number + letter - 64, name, 0) for name in letters]
    # Programs that cannot compute store nothing, or else store 0 and ask the spreadsheet to recalculate.
    recalculate = any(entry.get("fullCalcOnLoad") in ("1", "true") for entry in book)
    uncomputed = b"" in results or (recalculate and results == {b"0"})
    return rows, max(columns) - min(columns) + 1 if columns else 0, uncomputed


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
