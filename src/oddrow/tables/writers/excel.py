"""xlsx output."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from typing import Any, BinaryIO

import pyarrow as pa
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from oddrow.core.errors import OddrowError
from oddrow.core.sheet import TABLE_SHEET, Formatted, Layout, Sheet
from oddrow.tables import arrays
from oddrow.tables.limits import ROWS_AS_OBJECTS
from oddrow.tables.writers.spelling import as_text

# Excel's limits. The header takes one row.
MAX_ROWS = 1_048_575
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767

_DIGITS = 15
"""The significant digits that Excel keeps of a number."""
_PLAIN_NUMBER = re.compile(r"(?!-0$)-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")
_NUMBER_FORMATS: dict[object, str] = {
    bool: '"TRUE";"TRUE";"FALSE"',  # LibreOffice would show 1 and 0.
    int: "0",
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
}
_BLAMED = {"bg_color": "#FFC7CE", "font_color": "#9C0006"}
_MOST_STYLES, _LONGEST_FORMAT = 200, 255
"""What Excel allows of number formats."""
_NARROWEST, _NARROWEST_FOR_INSTANTS, _WIDEST = 11, 19, 50
"""Widths of columns, in characters: room for a date, for a date and time, and a cap for long text."""

Cell = Formatted | str | bool | int | float | date | time | None


class ExcelOutput:
    """One sheet. It starts with the columns of `sheet`, but none of its rows."""

    def __init__(self, book: Any, styles: dict[tuple[str, bool], Any], name: str, sheet: Sheet) -> None:
        self._book, self._styles, self._name = book, styles, name
        self._names, self._formatters = sheet.cells.schema.names, sheet.formatters
        self._sheet, self._row = book.add_worksheet(sheet.name), 0
        self._sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        self._widths = sheet.widths
        self._fit_widths(sheet.cells.slice(0, 0))
        for position, name in enumerate(self._names):
            self._put_text(position, name, bold)

    def _fit_widths(self, cells: pa.RecordBatch) -> None:
        """A number that does not fit its column is shown as ###."""
        for position, (name, column) in enumerate(zip(self._names, cells.columns, strict=True)):
            texts = [] if pa.types.is_floating(column.type) else as_text(column).drop_null().to_pylist()
            wide = pa.types.is_timestamp(column.type) or name in self._formatters
            least = _NARROWEST_FOR_INSTANTS if wide else _NARROWEST
            width = min(max(len(name) + 3, least, *(len(text) + 2 for text in texts)), _WIDEST)
            self._sheet.set_column(position, position, self._widths.get(name, width))

    def write(self, cells: pa.RecordBatch, marked: pa.Array | None = None) -> None:
        if self._row + cells.num_rows > MAX_ROWS:
            raise OddrowError(
                f"{self._name}: a sheet holds at most {MAX_ROWS:,} rows. "
                "Give --flagged-only, or write CSV or Parquet."
            )
        if not self._row:
            self._fit_widths(cells.slice(0, ROWS_AS_OBJECTS))
        for start in range(0, cells.num_rows, ROWS_AS_OBJECTS):
            part = cells.slice(start, ROWS_AS_OBJECTS)
            blamed = (
                [[]] * part.num_rows if marked is None else marked.slice(start, ROWS_AS_OBJECTS).to_pylist()
            )
            for highlighted, *row in zip(blamed, *map(self._cells, self._names, part.columns), strict=True):
                self._row += 1
                for position, cell in enumerate(row):
                    self._put(position, cell, self._names[position] in highlighted)

    def add_filter(self) -> None:
        self._sheet.autofilter(0, 0, self._row, len(self._names) - 1)

    def add_drop_down(self, name: str, words: tuple[str, ...]) -> None:
        position = self._names.index(name)
        rule = {"validate": "list", "source": list(words), "error_message": f"Enter {' or '.join(words)}."}
        self._sheet.data_validation(1, position, max(self._row, 1), position, rule)

    def _cells(self, name: str, column: pa.Array) -> list[Cell]:
        if name not in self._formatters or not arrays.is_text(arrays.value_type(column.type)):
            return _cells(column)
        # What its column cannot read stays text, such as 3.5 among decimal commas.
        pairs = zip(self._formatters[name](column), as_text(column).to_pylist(), strict=True)
        return [formatted or text or None for formatted, text in pairs]

    def _style(self, cell: Cell, blamed: bool) -> Any:
        form = cell.format if isinstance(cell, Formatted) else _NUMBER_FORMATS.get(type(cell), "General")
        if (form, blamed) not in self._styles:
            if isinstance(cell, Formatted) and (
                len(self._styles) >= _MOST_STYLES or len(form) > _LONGEST_FORMAT
            ):
                return self._style(datetime.min if re.search(r"(?<!\\)[yh]", form) else 0.0, blamed)
            self._styles[form, blamed] = self._book.add_format(
                {"num_format": form} | (_BLAMED if blamed else {})
            )
        return self._styles[form, blamed]

    def _put(self, position: int, cell: Cell, blamed: bool) -> None:
        style = self._style(cell, blamed)
        if isinstance(cell, Formatted):
            self._sheet.write_number(self._row, position, cell.number, style)
        elif isinstance(cell, str):
            self._put_text(position, cell, style)
        elif cell is not None or blamed:
            self._sheet.write(self._row, position, cell, style)

    def _put_text(self, position: int, text: str, style: Any) -> None:
        if len(text) > MAX_CHARACTERS // 2 and len(text.encode("utf-16-le")) > 2 * MAX_CHARACTERS:
            raise OddrowError(
                f"{self._name}, row {self._row + 1}: "
                f"the cell in {self._names[position][:80]!r} is longer than the "
                f"{MAX_CHARACTERS:,} characters that a sheet allows. Write CSV or Parquet."
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # xlsxwriter would copy such text into the file as markup.
            if self._sheet.write_rich_string(self._row, position, text[0], text[1], text[2:], style):
                raise OddrowError(
                    f"{self._name}, row {self._row + 1}: a cell is too long. Write CSV or Parquet."
                )
        else:
            self._sheet.write_string(self._row, position, text, style)


@contextmanager
def excel_output(stream: BinaryIO, schema: pa.Schema, name: str, layout: Layout) -> Iterator[ExcelOutput]:
    if len(schema) > MAX_COLUMNS:
        raise OddrowError(f"{name}: a sheet holds at most {MAX_COLUMNS:,} columns. Write CSV or Parquet.")
    with tempfile.TemporaryDirectory(prefix="oddrow-") as scratch:
        book = xlsxwriter.Workbook(stream, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        try:
            styles: dict[tuple[str, bool], Any] = {}
            header = pa.record_batch([pa.nulls(0, kind) for kind in schema.types], schema=schema)
            output = ExcelOutput(
                book, styles, name, Sheet(TABLE_SHEET, header, layout.formatters, layout.widths)
            )
            yield output
            output.add_filter()
            for column, words in layout.drop_downs.items():
                output.add_drop_down(column, words)
            for further in layout.further_sheets():
                output = ExcelOutput(book, styles, name, further)
                output.write(further.cells)
                output.add_filter()
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            for sheet in book.worksheets():
                sheet.row_data_fh.close()


def _cells(column: pa.Array) -> list[Cell]:
    """Values that a sheet holds without loss keep their type. The rest are text."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind, types = column.type, pa.types
    if types.is_boolean(kind):
        return list(column.to_pylist())
    texts = as_text(column).to_pylist()
    if types.is_floating(kind):
        return [text if text in (None, "nan", "inf", "-inf") else float(text) for text in texts]
    if types.is_decimal(kind):
        return [text and _number(text, re.sub(r"(\.\d*[1-9])0+$|\.0+$", r"\1", text)) for text in texts]
    if types.is_integer(kind) or arrays.is_text(kind):
        return [_number(text, text) if text else None for text in texts]
    if types.is_date(kind) or types.is_time(kind) or (types.is_timestamp(kind) and kind.tz is None):
        moment = date if types.is_date(kind) else time if types.is_time(kind) else datetime
        return [text and _moment(text, moment) for text in texts]
    return list(texts)


def _number(text: str, plain: str) -> Cell:
    if not _PLAIN_NUMBER.fullmatch(plain) or len(plain.lstrip("-").replace(".", "")) > _DIGITS:
        return text
    return float(plain) if "." in plain else int(plain)


def _moment(text: str, kind: type[date] | type[time]) -> Cell:
    """A sheet counts days correctly from March 1900, and time to the millisecond."""
    too_early_or_late = kind is not time and not (re.match(r"\d{4}-", text) and text >= "1900-03")
    if too_early_or_late or text.partition(".")[2][3:].strip("0"):
        return text
    return kind.fromisoformat(text)
