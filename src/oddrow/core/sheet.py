"""A cell of a spreadsheet, as columns describe it and the xlsx writer stores it."""

from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa


class Formatted(NamedTuple):
    number: float
    """A date is its days since 1899-12-30."""
    format: str
    """The number format that makes it look as it did."""


Formatter = Callable[[pa.Array], list[Formatted | None]]
"""Gives the cells of a column of text as numbers and dates, and None for those that are neither."""
