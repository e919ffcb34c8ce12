"""What every source of rows looks like to the layers above."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypedDict

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from oddrow.core.batches import pick
from oddrow.tables import limits


class ReadOptions(TypedDict, total=False):
    """How to read a source, where that cannot be found out."""

    sep: str | None
    encoding: str | None
    sheet: str | None
    header_row: int | None
    no_header: bool
    table_name: str | None
    query: str | None


class Batch:
    """Consecutive rows of one file or frame, with their cells as given."""

    file: str | None = None
    """The file in which `lines` count, if the table has several."""
    above: "Batch | None" = None
    """The row of units that was set aside just before these rows."""
    below: "Batch | None" = None
    """The rows of totals that were set aside just after these rows."""

    def __init__(
        self,
        cells: pa.RecordBatch,
        lines: NDArray[np.int64] | None = None,
        progress: float = 1.0,
        nbytes: int | None = None,
    ) -> None:
        self._cells, self._nbytes = cells, nbytes
        self.lines = lines
        """Where a person finds each row in their file, counted from 1. None if it is not a file."""
        self.progress = progress
        """Roughly the share of the table that has been read, this batch included."""

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def cells(self) -> pa.RecordBatch:
        return self._cells

    @property
    def nbytes(self) -> int:
        """Roughly the bytes of the whole rows, also where only some columns were asked for."""
        return limits.nbytes(self.cells) if self._nbytes is None else self._nbytes

    def part(self, rows: slice, columns: Sequence[str] | None = None) -> "Batch":
        """Some of the rows, with all columns or just `columns`."""
        cells = self.cells[rows] if columns is None else self.cells[rows].select(columns)
        lines = None if self.lines is None else self.lines[rows]
        return Batch(cells, lines, self.progress, self.nbytes * len(cells) // len(self))

    def padded(self) -> pa.RecordBatch:
        """The cells, with ragged rows made to fit instead of refused. For a few rows."""
        return self.cells

    def picked(self, rows: NDArray[np.int64]) -> pa.RecordBatch:
        """The cells of some rows."""
        return pick(self.cells, rows)


class Table(ABC):
    """Rows that can be read any number of times, always in the same order."""

    name: str
    """What to call the table in messages. Never holds a password."""
    schema: pa.Schema
    """The schema of every batch. Column names are unique."""
    notices: list[str]
    """What was guessed or skipped. Complete after one full reading; further readings add nothing."""
    origin: Path | None = None
    """The file or folder that holds the rows, which no output may replace."""
    other_inputs: Sequence[Path] = ()
    """Files that are read along with the table, and that no output may replace either."""

    @property
    def origins(self) -> list[Path]:
        """Every file or folder that holds some of the rows."""
        return [self.origin] if self.origin else []

    @abstractmethod
    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        """The rows, in batches of bounded size and never empty, with all columns or just `columns`."""

    def note(self, notice: str) -> None:
        """Add a notice, unless an earlier reading has."""
        if notice not in self.notices:
            self.notices.append(notice)
