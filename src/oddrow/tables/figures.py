"""Just enough reading of numbers to recognise units and totals. What a column holds is decided elsewhere."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

_AFFIX = r"(?:[$€£¥%\s]|\b[A-Z]{3}\b)*"
_FIGURE = rf"[-+(]?{_AFFIX}-?\.?\d[\d\s.,']*(?:[eE][-+]?\d+)?(?: [a-zł]{{1,3}})?{_AFFIX}[-)]?"
_IS_FIGURE = re.compile(_FIGURE).fullmatch
_TOO_LONG = 50
"""No amount has so many characters, and the pattern is slow on long text."""


def is_blank(cell: str) -> bool:
    return not cell.strip("-\N{EN DASH}\N{EM DASH}")


def is_figure(cell: str) -> bool:
    return len(cell) < _TOO_LONG and _IS_FIGURE(cell) is not None


def number_columns(rows: Sequence[Sequence[str]]) -> set[int]:
    """The positions of the columns in which most filled cells are numbers."""
    columns = ([cell for cell in column if not is_blank(cell)] for column in zip(*rows, strict=True))
    return {i for i, cells in enumerate(columns) if 2 * sum(map(is_figure, cells)) > len(cells)}


def numbers(cells: pa.Array) -> NDArray[np.float64]:
    """The cells read with a decimal point and with a decimal comma, or else NaN. Shape (2, cells)."""
    text = pl.Series(cells).str.strip_chars()
    signs = np.where(text.str.contains(r"^[^\d]*[-(]|-$").fill_null(False).to_numpy(), -1, 1)
    digits = text.set(~text.str.contains(f"^{_FIGURE}$").fill_null(False), None)
    digits = digits.str.replace_all(r"^[^\d.]+|\D+$|[\s']", "")
    point = digits.str.replace_all(",", "", literal=True)
    comma = digits.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    read = np.array([spelled.cast(pl.Float64, strict=False).to_numpy() for spelled in (point, comma)])
    signed: NDArray[np.float64] = np.where(np.isfinite(read), read * signs, np.nan)
    return signed
