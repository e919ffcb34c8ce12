"""One sheet of an Excel or OpenDocument workbook, as a table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from types import NoneType
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from python_calamine import CellError

from oddrow.core.display import counted
from oddrow.tables import limits
from oddrow.tables.base import Batch, ReadOptions, Table
from oddrow.tables.files import File
from oddrow.tables.frames import FrameTable
from oddrow.tables.header import HEAD_ROWS, Header, Row, find_header, name_columns
from oddrow.tables.workbook import Sheet, load_sheet


class ExcelTable(Table):
    """A column whose cells have one type keeps it. Any other column is text."""

    def __init__(self, file: File, options: ReadOptions) -> None:
        sheet = load_sheet(file, options.get("sheet"))
        self.name, self.origin, self.notices = file.name, file.origin, sheet.notices
        grid = sheet.cells
        # Before merged cells are copied down, so that a row with nothing of its own stays empty.
        lines = np.flatnonzero([any(map(_is_filled, row)) for row in grid]) + 1
        for (top, left), (bottom, _) in sheet.merged:
            grid[top : bottom + 1, left] = grid[top, left]

        head = lines[lines >= (options.get("header_row") or 1)][:HEAD_ROWS].tolist()
        rows = [Row(line, [_spelled(cell) or "" for cell in grid[line - 1]]) for line in head]
        header = _with_groups(find_header(rows, self.name, options, self.note), sheet)
        self._lines = lines[lines >= header.first_line]
        if len(self._lines) and (skipped := int(self._lines[-1]) + 1 - header.first_line - len(self._lines)):
            self.note(f"{self.name}: skipped {counted(skipped, 'empty row')}.")

        body = self._lines - 1
        empty = {position for position in header.unlabelled if not any(map(_is_filled, grid[body, position]))}
        names = name_columns(header, empty, self.note)
        columns = [self._column(name, grid[body, at].tolist()).to_arrow() for at, name in names.items()]
        self._cells = FrameTable(pa.table(columns, names=list(names.values())), self.name)
        self.schema = self._cells.schema

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        start = 0
        for batch in self._cells.batches(columns):
            yield Batch(batch.cells, self._lines[start : start + len(batch)], batch.progress)
            start += len(batch)

    def _column(self, name: str, cells: list[Any]) -> pl.Series:
        cells = [None if cell == "" else cell for cell in cells]
        counts = Counter(map(type, cells))
        if counts[timedelta] > counts[time]:  # OpenDocument does not tell a short duration from a time.
            cells = [_since_midnight(cell) if type(cell) is time else cell for cell in cells]
        types = set(map(type, cells)) - {NoneType}
        if types <= {str}:
            return pl.Series(cells, dtype=pl.String)
        if types <= {int, float}:
            numbers = pl.Series(cells, dtype=pl.Float64)
            whole = (numbers == numbers.round()) & (numbers.abs() <= limits.MAX_EXACT_FLOAT)
            return numbers.cast(pl.Int64) if whole.all() else numbers
        if types == {date, datetime}:  # An instant at midnight arrives as a date.
            return pl.Series(
                [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
            )
        if len(types) == 1 and types != {CellError}:
            return pl.Series(cells)
        if time in types and types & {date, datetime}:
            self.note(
                f"{self.name}: {name} has both dates and times of day. In xls and xlsb, a date before 1900 "
                "is read as a time; save the workbook as xlsx."
            )
        if timedelta in types and time not in types:  # Seconds are what a column of durations is modelled in.
            self.note(f"{self.name}: {name} mixes durations with other cells, so they were read as seconds.")
            cells = [cell.total_seconds() if type(cell) is timedelta else cell for cell in cells]
        return pl.Series([_spelled(cell) for cell in cells], dtype=pl.String)


def _with_groups(header: Header, sheet: Sheet) -> Header:
    """Where labels repeat, the merged cells above them tell them apart: "2024 Q1" and "2025 Q1"."""
    labels, uses = list(header.labels), Counter(header.labels)
    for (top, left), (bottom, right) in sheet.merged:
        # `bottom` counts from 0, lines from 1, and the header lies between it and the first line.
        if bottom + 3 == header.first_line and (group := _spelled(sheet.cells[top, left])):
            for position, label in enumerate(labels[left : right + 1], start=left):
                if label and uses[label] > 1:
                    labels[position] = f"{group.strip()} {label}"
    return replace(header, labels=labels)


def _is_filled(cell: object) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _since_midnight(clock: time) -> timedelta:
    return datetime.combine(date.min, clock) - datetime.min


def _spelled(cell: object) -> str | None:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell).total_seconds()), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, CellError):
        return cell.value
    return None if cell is None else str(cell)
