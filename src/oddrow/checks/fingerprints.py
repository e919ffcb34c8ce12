"""Hashes of rows, and how many rows would share one by chance."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from oddrow.columns.cells import Cells
from oddrow.core.arrays import Ints


def hashes(cells: Cells, place: int) -> Ints:
    """Of each cell of the column at this place. The sum over columns is the hash of a row."""
    values = cells.values.fill_null("").str.strip_chars() if cells.is_text else cells.values
    return cells.spread(values.hash(place).to_numpy().view(np.int64))


def row_hashes(columns: Iterable[Ints], rows: int) -> Ints:
    total = np.zeros(rows, np.int64)
    for column in columns:
        total += column
    return total


def pairs_by_chance(columns: Sequence[Ints], table_rows: int) -> float:
    """The pairs of equal rows that a table would have with no row copied, from the hashes of a sample.

    It is the larger of two estimates. One takes the columns as independent. The other allows for their
    dependence: rows that agree in all columns but one would agree in that one too as often as any rows do.
    """
    rows = len(columns[0])
    all_pairs, total = rows * (rows - 1) / 2, row_hashes(columns, rows)
    if not all_pairs:
        return 0.0
    equal = _equal_pairs(total)
    independent, dependent = 1.0, 0.0
    for column in columns:
        agree = _equal_pairs(column) / all_pairs
        independent *= agree
        if agree < 1:
            dependent = max(
                dependent, (_equal_pairs(total - column) - equal) / all_pairs * agree / (1 - agree)
            )
    return max(independent, dependent) * table_rows * (table_rows - 1) / 2


def _equal_pairs(values: Ints) -> float:
    counts = pl.Series(values).unique_counts().to_numpy().astype(float)
    return float((counts * (counts - 1)).sum() / 2)
