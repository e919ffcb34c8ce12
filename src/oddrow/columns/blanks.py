"""The ways in which people write that a cell has no value."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

ANYWHERE = frozenset({"", "null", "nan", "nat", "n/a", "#n/a", "<na>", "\\n", "?", "(null)"})
"""These mean nothing else in any column."""

AMONG_VALUES = ANYWHERE | {"na", "n.a.", "none", "nil", "missing", "unknown", "empty", "-", "--", "."}
AMONG_VALUES |= {"\N{EN DASH}", "\N{EM DASH}"}
"""Among numbers, dates and codes. In a category, "NA" may be Namibia and "none" an answer."""


def means_blank(text: str) -> bool:
    return text.strip().lower() in AMONG_VALUES


def is_blank(text: pl.Series) -> NDArray[np.bool_]:
    return text.str.strip_chars().str.to_lowercase().is_in(list(AMONG_VALUES)).to_numpy()
