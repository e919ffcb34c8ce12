"""Markers: what people write, again and again, in place of a number or a date, such as `<0.6` or `open`."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddrow.columns.cells import Cells

_MOST_MARKERS, _VALUES_FOR_A_MARKER = 3, 3
"""A judgement: with more words, or fewer other values for each, all are the levels of a category."""
_MARKER = r"^(?:[^\d#]{1,30}|[<>≤≥]=?[\d.,]+\D{0,6}|[0:/.-]{8,})$"
"""A word, a limit or a date of zeros. A spreadsheet's error is a fault, however often it occurs."""
_FEWEST_ROWS, _SURE_ROWS, _SURE_SHARE = 3, 20, 0.01
"""A judgement: what recurs in 20 rows, or in 1% of a shorter table and at least 3, is meant and no slip."""


def is_repeated(rows: NDArray[np.int64], among: int) -> NDArray[np.bool_]:
    return rows >= max(_FEWEST_ROWS, min(_SURE_ROWS, _SURE_SHARE * among))


def _folded(text: pl.Series) -> pl.Series:
    return text.str.replace_all(r"\s", "").str.to_lowercase()


def is_marker(text: pl.Series, markers: tuple[str, ...]) -> NDArray[np.bool_]:
    if not markers:
        return np.zeros(len(text), dtype=bool)
    return _folded(text).is_in(_folded(pl.Series(markers, dtype=pl.String)).to_list()).to_numpy()


def find_markers(cells: Cells, filled: NDArray[np.int64]) -> tuple[str, ...]:
    """A column's markers, supposing that it holds numbers or dates. `filled` is `Sample.filled`."""
    repeated = np.flatnonzero(is_repeated(filled, int(filled.sum())))
    if cells.plain[repeated].all():
        return ()
    repeated = repeated[np.argsort(-filled[repeated], kind="stable")]
    candidates = cells.text.gather(repeated).str.strip_chars()
    markers = tuple(candidates.filter(_folded(candidates).str.contains(_MARKER)))
    others = np.count_nonzero(filled) - len(markers)
    return markers if len(markers) <= min(_MOST_MARKERS, others / _VALUES_FOR_A_MARKER) else ()
