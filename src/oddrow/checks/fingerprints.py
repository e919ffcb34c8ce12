"""Hashes of rows, and how many rows would share one by chance."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import numpy as np
import polars as pl

from oddrow.columns.cells import Cells
from oddrow.core.arrays import Ints


def hashes(columns: Mapping[int, Cells], exact: bool = False) -> Iterator[Ints]:
    """Of the cells of columns, by their places, in no fixed order. Their sum is the hash of a row.

    Only `exact` hashes tell apart cells that differ in the spaces around them, or in the sign of a zero.
    """
    by_type: dict[pl.DataType, dict[int, Cells]] = {}
    for place, cells in columns.items():
        by_type.setdefault(cells.values.dtype, {})[place] = cells
    # All columns of a type at once, since a call of polars costs as much as thousands of cells.
    for kind, alike in by_type.items():
        values = pl.concat([cells.values for cells in alike.values()])
        if kind == pl.String and not exact:
            values = values.fill_null("").str.strip_chars()
        elif kind == pl.Float64 and exact:
            values = pl.Series(values.to_numpy().view(np.int64))
        hashed = values.hash().to_numpy().view(np.int64)
        for place, cells in alike.items():
            own, hashed = hashed[: len(cells.values)], hashed[len(cells.values) :]
            yield cells.spread(own * _factor(place))


@cache
def _factor(place: int) -> int:
    """Odd, so that it loses no bit of a hash, and random, so that cells cannot swap places unnoticed."""
    return int(np.random.default_rng(place).integers(2**63)) | 1


def row_hashes(columns: Iterable[Ints], rows: int) -> Ints:
    total = np.zeros(rows, np.int64)
    for column in columns:
        total += column
    return total


def pairs_by_chance(hashed: Iterable[Ints], table_rows: int) -> float:
    """The pairs of equal rows that a table would have with no row copied, from the hashes of a sample.

    It is the larger of two estimates. One takes the columns as independent. The other allows for their
    dependence: rows that agree in all columns but one would agree in that one too as often as any rows do.
    """
    columns = list(hashed)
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
    counts = np.unique(values, return_counts=True)[1].astype(float)
    return float((counts * (counts - 1)).sum() / 2)
