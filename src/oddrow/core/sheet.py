"""The cells and sheets of a workbook, as other layers describe them and the xlsx writer stores them."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import pyarrow as pa

TABLE_SHEET = "oddrow"
"""The name of the sheet that holds the table in a workbook that we write."""


class Formatted(NamedTuple):
    number: float
    """A date is its days since 1899-12-30."""
    format: str
    """The number format that makes it look as it did."""


Formatter = Callable[[pa.Array], list[Formatted | None]]
"""Gives the cells of a column of text as numbers and dates, and None for those that are neither."""


class Sheet(NamedTuple):
    name: str
    cells: pa.RecordBatch
    formatters: Mapping[str, Formatter] = {}
    widths: Mapping[str, int] = {}
    """In characters, for the columns that hold sentences."""


class Layout(NamedTuple):
    """What a workbook has beyond the cells that are written to it. Other formats have none of it."""

    formatters: Mapping[str, Formatter] = {}
    widths: Mapping[str, int] = {}
    drop_downs: Mapping[str, tuple[str, ...]] = {}
    """The words that a person may enter in some columns."""
    further_sheets: Callable[[], Iterable[Sheet]] = tuple
    """Called once the last row has been written."""
