"""One sheet of an Excel or OpenDocument workbook."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from datetime import date
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from oddrow.errors import OddrowError
from oddrow.tables.base import Batch, ReadOptions, Table
from oddrow.tables.files import File, reading
from oddrow.tables.frames import FrameTable
from oddrow.tables.header import HEAD_ROWS, Row, counted, find_header, name_columns
from oddrow.tables.workbook import check_sheet, check_workbook

_ERRORS = {
    "Div0": "#DIV/0!",
    "NA": "#N/A",
    "Name": "#NAME?",
    "Null": "#NULL!",
    "Num": "#NUM!",
    "Ref": "#REF!",
    "Value": "#VALUE!",
}
_NOTE_ROWS = 30
_MIDNIGHT = " 00:00:00"
_DAY_ZERO = date(1899, 12, 31)
"""The day on which a bare time of day falls."""


class ExcelTable(Table):
    """A column whose cells have one type keeps it. Any other column is text."""

    def __init__(self, file: File, options: ReadOptions) -> None:
        self.name, self.origin, self.notices = file.name, file.origin, []
        if not file.size:
            raise OddrowError(f"{file.name} is empty. Save the workbook again.")
        with reading(file.name):
            try:
                check_workbook(file)
                # From bytes, the format is told by the content rather than the extension.
                self._load(fastexcel.read_excel(file.path.read_bytes()), file, options)
            except (
                fastexcel.FastExcelError,
                zipfile.BadZipFile,
                zlib.error,
                ParseError,
                LookupError,
                RuntimeError,
            ) as error:
                cause = str(error).partition("\n")[0]
                raise OddrowError(
                    f"{file.name} cannot be read as a workbook ({cause}). Save it again as xlsx without a "
                    "password. If it is a zip archive, unpack it; if it is text, rename it to .csv."
                ) from error
        file.check_unchanged()

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        start = 0
        for batch in self._cells.batches(columns):
            yield Batch(batch.cells, self._lines[start : start + len(batch)], batch.progress)
            start += len(batch)

    def _load(self, book: fastexcel.ExcelReader, file: File, options: ReadOptions) -> None:
        sheet = self._choose(book, file, options.get("sheet"))
        sheet_name, text = sheet.name, _text_of(sheet)
        del sheet  # It holds 32 bytes for each cell, and is about to be read again.
        used = text.select(pl.any_horizontal(pl.all().str.contains(r"\S").fill_null(False))).to_series()
        lines = np.flatnonzero(used.to_numpy()) + 1 if text.width else np.zeros(0, np.int64)
        head = lines[lines >= (options.get("header_row") or 1)][:HEAD_ROWS].tolist()
        rows = [Row(line, [_label(cell) for cell in text.row(line - 1)]) for line in head]
        header = find_header(rows, self.name, options, self.note)

        self._lines = lines[lines >= header.first_line]
        if len(self._lines) and (skipped := int(self._lines[-1]) + 1 - header.first_line - len(self._lines)):
            self.note(f"{self.name}: skipped {counted(skipped, 'empty row')}.")
        body = text[self._lines - 1]
        empty = {i for i in header.unlabelled if not body.to_series(i).str.contains(r"\S").any()}
        names = name_columns(header, empty, self.note)

        typed = _Typed(book, sheet_name, header.first_line, self._lines)
        columns = [typed.column(body.to_series(position), position) for position in names]
        cells = pa.table([column.to_arrow() for column in columns], names=list(names.values()))
        self._cells = FrameTable(cells, self.name)
        self.schema = self._cells.schema

    def _choose(self, book: fastexcel.ExcelReader, file: File, wanted: str | None) -> fastexcel.ExcelSheet:
        def load(name: str) -> fastexcel.ExcelSheet:
            if check_sheet(file, name):
                self.note(
                    f"{self.name}, sheet {name!r}: formulas without a stored result were read as empty. "
                    "Open and save the file in a spreadsheet to compute them."
                )
            return book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")

        listed = ", ".join(map(repr, book.sheet_names))
        if wanted is not None:
            if wanted not in book.sheet_names:
                raise OddrowError(f"{self.name} has no sheet {wanted!r}. Give --sheet one of {listed}.")
            return load(wanted)
        found: list[fastexcel.ExcelSheet] = []
        for sheet in map(load, book.sheet_names):
            if sheet.width and sheet.visible == "visible":
                found.append(sheet)
            if sum(not _is_notes(sheet) for sheet in found) > 1:
                break
        found = [sheet for sheet in found if not _is_notes(sheet)] or found
        if not found:
            raise OddrowError(f"{self.name} has no visible sheet with cells in it. Its sheets: {listed}.")
        if len(found) > 1:
            raise OddrowError(f"{self.name} has several sheets. Give --sheet one of {listed}.")
        if len(book.sheet_names) > 1:
            self.note(
                f"{self.name}: read sheet {found[0].name!r}, the only visible table. --sheet picks another."
            )
        return found[0]


class _Typed:
    """The rows of a sheet read again with types, since as text its numbers are cut to nine decimals."""

    def __init__(
        self, book: fastexcel.ExcelReader, sheet: str, first_line: int, lines: NDArray[np.int64]
    ) -> None:
        self._book, self._sheet, self._skip = book, sheet, first_line - 1
        self._rows = lines - first_line
        self._floats: pl.DataFrame | None = None
        self._guessed: pl.DataFrame | None
        try:
            self._guessed = self._read(None) if len(lines) else None
        except fastexcel.UnsupportedColumnTypeCombinationError:
            self._guessed = None

    def column(self, text: pl.Series, position: int) -> pl.Series:
        numbers = text.cast(pl.Float64, strict=False)
        if self._guessed is not None:
            typed = self._guessed.to_series(position)
            # The guess nulls error cells and words such as NA, and makes TRUE 1 among numbers.
            nulls = (numbers if typed.dtype.is_numeric() else typed).null_count()
            if typed.dtype not in (pl.String, pl.Null) and nulls == typed.null_count() == text.null_count():
                return _narrowed(typed)
        text = _without_filler(text)
        if numbers.null_count() == len(numbers):
            return text
        if self._floats is None:
            self._floats = self._read("float")
        exact = self._floats.to_series(position)
        return exact.cast(pl.String).zip_with((exact != numbers).fill_null(False), text)

    def _read(self, dtype: fastexcel.DType | None) -> pl.DataFrame:
        sheet = self._book.load_sheet(
            self._sheet, header_row=None, skip_rows=self._skip, schema_sample_rows=None, dtypes=dtype
        )
        return sheet.to_polars()[self._rows]


def _is_notes(sheet: fastexcel.ExcelSheet) -> bool:
    return sheet.width == 1 and sheet.height <= _NOTE_ROWS


def _text_of(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """Every cell from the sheet's first row on, error cells included."""
    cells, errors = sheet.to_arrow_with_errors()
    columns = pl.DataFrame(cells).get_columns()
    found: dict[int, dict[int, str]] = {}
    for error in errors.errors if errors else []:
        row, position = error.offset_position
        code = re.search(r"Error\((\w+)\)", error.detail)
        found.setdefault(position, {})[row] = _ERRORS.get(code[1] if code else "", "#ERROR!")
    for position, spelled in found.items():
        columns[position].scatter(list(spelled), list(spelled.values()))
    return pl.DataFrame(columns)


def _without_filler(text: pl.Series) -> pl.Series:
    """Among other cells, dates arrive with midnight attached and times with day zero."""
    instants = text.filter(text.str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$"))
    if len(instants) in (0, text.count()):
        return text
    if instants.str.starts_with(str(_DAY_ZERO)).all():
        return text.str.strip_prefix(f"{_DAY_ZERO} ")
    return text.str.strip_suffix(_MIDNIGHT) if instants.str.ends_with(_MIDNIGHT).all() else text


def _label(cell: str | None) -> str:
    return (cell or "").removesuffix(_MIDNIGHT)


def _narrowed(column: pl.Series) -> pl.Series:
    """A sheet has only floats and instants, where people see whole numbers, dates and times."""
    if column.dtype == pl.Float64 and ((column == column.round()) & (column.abs() <= 2**53)).all():
        return column.cast(pl.Int64)
    if column.dtype == pl.Datetime and (column.dt.date() == _DAY_ZERO).all():
        return column.dt.time()
    if column.dtype == pl.Datetime and (column.dt.truncate("1d") == column).all():
        return column.dt.date()
    return column
