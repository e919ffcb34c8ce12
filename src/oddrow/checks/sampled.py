"""A sample of a table's rows, as the checks of whole columns see it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.checks.wording import clipped
from oddrow.columns.base import Column
from oddrow.columns.schema import Parsed, ParsedColumn, Schema
from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.core.display import counted

MOST_ROWS = 100_000
"""The standard error of a share is then under 0.2%."""
_PREVIEW_ROWS = 300
"""So many rows miss something that 3% of a column has about once in 10,000 times."""
_EXPLAINED, _ROWS_A_LEVEL = 0.9, 5
"""A category accounts for a split of the rows if it removes 90% of the errors in guessing a row's side. One
with fewer rows a level would account for anything."""


class Value(NamedTuple):
    text: str
    rows: int


@dataclass(frozen=True)
class SampledColumn:
    """Arrays have an entry for each sampled row."""

    column: Column
    parsed: ParsedColumn
    table_rows: int

    @property
    def name(self) -> str:
        return self.column.name

    def __len__(self) -> int:
        cells = self.parsed.cells
        return len(cells.values if cells.index is None else cells.index)

    @property
    def encoded(self) -> Floats:
        """The first feature: a number, a date's instant, or the code of a level."""
        return self.parsed.cells.spread(self.parsed.reading.features[0])

    @property
    def blank(self) -> Bools:
        return self._spread(self.parsed.reading.blank)

    @property
    def misfit(self) -> Bools:
        return self._spread(self.parsed.reading.misfit)

    def text(self, rows: Bools | Ints) -> pl.Series:
        cells, places = self.parsed.cells, np.arange(len(self))[rows]
        return cells.text.gather(places if cells.index is None else cells.index[places])

    def preview(self) -> pl.Series:
        """A few filled cells, evenly spaced, to rule out a pattern cheaply."""
        filled = np.flatnonzero(~self.blank)
        return self.text(filled[:: len(filled) // _PREVIEW_ROWS + 1])

    def commonest(self, rows: Bools) -> Value:
        """The commonest cell among some rows, of which there is at least one."""
        counts = self.text(rows).to_frame("text").group_by("text").len()
        return Value(*counts.sort("len", "text", descending=[True, False]).row(0))

    def accounts_for(self, chosen: Bools, among: Bools) -> bool:
        """Whether the levels of this category tell which rows are chosen."""
        if not self.column.features or self.column.features[0].levels > len(self) / _ROWS_A_LEVEL:
            return False
        codes = np.nan_to_num(self.encoded[among] + 1).astype(np.int64)
        rows, own = np.bincount(codes), np.bincount(codes, chosen[among])
        wrong, guessed_wrong = np.minimum(own, rows - own).sum(), min(own.sum(), (rows - own).sum())
        return bool(wrong <= (1 - _EXPLAINED) * guessed_wrong)

    def in_table(self, rows: float) -> int:
        """The rows of the table that so many of the sample stand for."""
        return round(rows * self.table_rows / len(self))

    def rows_in_words(self, rows: float) -> str:
        """Such as "280 rows (14%)"."""
        about = "about " * (len(self) < self.table_rows)
        return f"{about}{counted(self.in_table(rows), 'row')} ({as_percent(rows / len(self))})"

    def _spread(self, marked: Bools | None) -> Bools:
        return np.zeros(len(self), dtype=bool) if marked is None else self.parsed.cells.spread(marked)


@dataclass(frozen=True)
class Sampled:
    schema: Schema
    parsed: Parsed
    table_rows: int

    @classmethod
    def of(cls, schema: Schema, parsed: Parsed, table_rows: int) -> "Sampled":
        if (rows := len(parsed.encoded)) > MOST_ROWS:
            parsed = parsed.take(np.sort(np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False)))
        return cls(schema, parsed, table_rows)

    def __len__(self) -> int:
        return len(self.parsed.encoded)

    def __getitem__(self, name: str) -> SampledColumn:
        return SampledColumn(self.schema[name], self.parsed.columns[name], self.table_rows)

    def columns(self, kind: type[Column] = Column) -> list[SampledColumn]:
        """The modelled columns of a kind, in the order of their names."""
        return [self[column.name] for column in self.schema.by_name if isinstance(column, kind)]


def as_percent(share: float) -> str:
    """To about two digits. Only all is 100%, and only none is 0%."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{round(100 * share, 1 if min(share, 1 - share) < 0.05 else None):g}%"


def quoted(text: str) -> str:
    return f'"{clipped(text)}"'


def rough(number: float) -> str:
    """To three digits, or to a whole number."""
    return f"{number:,.0f}" if 100 <= abs(number) < 1e15 else f"{number:.3g}"
