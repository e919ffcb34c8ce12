"""Opening an Excel or OpenDocument workbook, and loading the sheet that holds the table."""

import zipfile
import zlib
from dataclasses import dataclass
from datetime import time
from xml.etree.ElementTree import ParseError

import numpy as np
from numpy.typing import NDArray
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from oddrow.core.errors import OddrowError
from oddrow.core.sheet import TABLE_SHEET
from oddrow.tables import limits, sheet_xml
from oddrow.tables.files import File, reading

_NOTE_ROWS = 30
"""A sheet of one column and up to so many rows is a note, such as a cover sheet. A judgement: one screen."""
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    LookupError,
    RuntimeError,
    OverflowError,
    ValueError,
)


@dataclass(frozen=True)
class Sheet:
    cells: NDArray[np.object_]
    """From the first row and the first column in use, None where empty. Shape (rows, columns)."""
    merged: list[sheet_xml.Range]
    """Places in `cells`."""
    notices: list[str]


def load_sheet(file: File, wanted: str | None) -> Sheet:
    """The sheet named `wanted`, or else the only visible table."""
    if not file.size:
        raise OddrowError(f"{file.name} is empty. Save the workbook again.")
    with reading(file.name):
        try:
            sheet = _Workbook(file).read(wanted)
        except OddrowError:
            raise
        except _DAMAGE as error:
            cause = str(error).partition("\n")[0]
            raise OddrowError(
                f"{file.name} cannot be read as a workbook ({cause}). Save it again as xlsx without a "
                "password. If it is a zip archive, unpack it; if it is text, rename it to .csv."
            ) from error
    file.check_unchanged()
    return sheet


class _Workbook:
    def __init__(self, file: File) -> None:
        self._file, self._parts, size = file, [], file.size
        if file.magic.startswith(b"PK"):
            with zipfile.ZipFile(file.path) as archive:
                self._parts, size = archive.namelist(), sum(part.file_size for part in archive.infolist())
        if size > limits.MAX_WORKBOOK_BYTES:
            raise OddrowError(
                f"{file.name} unpacks to {size >> 20:,} MiB, and the limit is "
                f"{limits.MAX_WORKBOOK_BYTES >> 20:,}. Save the sheet as CSV."
            )
        # From a stream, the content tells the format, not the extension.
        with file.path.open("rb") as stream:
            self._book = CalamineWorkbook.from_filelike(stream)
        self._is_ods, self._is_xlsx = "content.xml" in self._parts, "xl/workbook.xml" in self._parts
        self._uncomputed: set[str] = set()

    def read(self, wanted: str | None) -> Sheet:
        if wanted is None and TABLE_SHEET in self._book.sheet_names:
            wanted = TABLE_SHEET
        sheet, name, notices = self._choose(wanted), self._file.name, []
        if wanted is None and len(self._book.sheet_names) > 1:
            notices.append(
                f"{name}: read sheet {sheet.name!r}, the only visible table. --sheet picks another."
            )
        if sheet.name in self._uncomputed:
            notices.append(
                f"{name}, sheet {sheet.name!r}: formulas that were never computed were read as empty or 0. "
                "Recalculate and save the file in a spreadsheet."
            )
        if sheet.start is None:
            return Sheet(np.empty((0, 0), object), [], notices)
        cells = np.array(list(sheet.iter_rows(preserve_errors=True, empty_as_none=True)), object)
        if self._is_ods:
            cells = np.frompyfunc(sheet_xml.ods_duration, 1, 1)(cells)
        ranges = (
            sheet_xml.ods_merged(self._file.path, sheet.name) if self._is_ods else sheet.merged_cell_ranges
        )
        first, (last_row, last_column) = sheet.start[1], sheet.end or sheet.start
        if self._is_xlsx and time in map(type, cells.flat):
            # calamine gives a date before the workbook's day 0, or a negative time, as a time of day.
            for row, column, days, epoch in sheet_xml.negative_cells(self._file.path, sheet.name):
                if type(cells[row, column - first]) is time:
                    cells[row, column - first] = sheet_xml.before_epoch(days, epoch)
        merged = [
            ((top, left - first), (bottom, right - first))
            for (top, left), (bottom, right) in ranges
            if top <= last_row and first <= left <= last_column
        ]
        return Sheet(cells, merged, notices)

    def _choose(self, wanted: str | None) -> CalamineSheet:
        name = self._file.name
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        listed = ", ".join(repr(sheet.name) for sheet in sheets)
        if wanted is not None:
            if all(sheet.name != wanted for sheet in sheets):
                raise OddrowError(f"{name} has no sheet {wanted!r} with cells. Give --sheet one of {listed}.")
            return self._load(wanted)
        tables: list[CalamineSheet] = []
        notes: list[CalamineSheet] = []
        for sheet in (
            self._load(entry.name) for entry in sheets if entry.visible == SheetVisibleEnum.Visible
        ):
            if sheet.end:
                (notes if sheet.width == 1 and sheet.end[0] < _NOTE_ROWS else tables).append(sheet)
            if len(tables) > 1:
                break
        if not (found := tables or notes):
            raise OddrowError(f"{name} has no visible sheet with cells in it. Its sheets: {listed}.")
        if len(found) > 1:
            raise OddrowError(f"{name} has several sheets. Give --sheet one of {listed}.")
        return found[0]

    def _load(self, name: str) -> CalamineSheet:
        if self._is_xlsx:
            rows, columns, uncomputed = sheet_xml.survey_xlsx(self._file.path, name)
            self._check_size(name, rows, columns)
            if uncomputed:
                self._uncomputed.add(name)
        sheet = self._book.get_sheet_by_name(name, load_merged_cells=not self._is_ods)
        self._check_size(name, sheet.end[0] + 1 if sheet.end else 0, sheet.width)
        return sheet

    def _check_size(self, sheet: str, rows: int, columns: int) -> None:
        if rows * columns > limits.MAX_SHEET_CELLS:
            raise OddrowError(
                f"{self._file.name}, sheet {sheet!r}: its cells spread over {rows:,} rows and {columns:,} "
                f"columns, and the limit is {limits.MAX_SHEET_CELLS:,} cells. "
                "Delete stray cells far from the table, or save it as CSV."
            )
