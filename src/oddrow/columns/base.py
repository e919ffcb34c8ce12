"""The interface of a kind of column, and the sample from which it accepts or declines a column."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NamedTuple, Self

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddrow.columns.blanks import is_blank
from oddrow.columns.cells import Cells
from oddrow.columns.markers import find_markers, is_marker
from oddrow.columns.sheet_errors import SHEET_ERRORS, is_sheet_error
from oddrow.core.arrays import Bools, Floats
from oddrow.core.cached import cached_property
from oddrow.core.encoded import Feature
from oddrow.core.findings import Cause
from oddrow.core.sheet import Formatted

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

MOSTLY = 0.8
"""The share of filled cells that must parse for a column to be numbers or dates. The rest are findings.

A judgement: lower, and mixed text passes for numbers; higher, and a dirty column of numbers becomes text.
"""
CLEAR_MAJORITY = 4
"""A notation wins if it alone reads over this many times as many cells as its rival: the odds of `MOSTLY`."""
_FEWEST_IN_OTHER_NOTATION = 3
"""A judgement: one or two cells in another notation are findings, and no reason to refuse a table."""


@dataclass(frozen=True)
class Notation:
    """What the user has said about how numbers and dates are written."""

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None


@dataclass(frozen=True)
class Sample:
    """One column of the rows that a schema is inferred from."""

    name: str
    table: Mapping[str, Cells]
    """The distinct cells of every column: the others may settle a notation that this one leaves open."""
    table_rows: int
    notation: Notation
    declared: bool = False
    """The user asked for this kind, so it must not be declined."""
    markers: tuple[str, ...] = ()
    """Cells that count as neither filled nor blank."""

    @property
    def cells(self) -> Cells:
        return self.table[self.name]

    @cached_property
    def filled(self) -> NDArray[np.int64]:
        """Rows for each distinct value, but 0 for blanks, markers and a spreadsheet's errors."""
        values = self.cells.values
        if self.cells.is_text:
            filled = self.cells.counts.copy()
            if len(words := np.flatnonzero(~self.cells.plain)):
                text = self.cells.text.gather(words)
                filled[words[is_blank(text) | is_marker(text, self.markers) | is_sheet_error(text)]] = 0
            return filled
        blank = (values.fill_nan(None) if values.dtype.is_float() else values).is_null()
        return np.where(blank.to_numpy(), 0, self.cells.counts)

    def share(self, which: Bools) -> float:
        """The share of filled cells whose value is among `which`."""
        return float(self.filled[which].sum() / max(self.filled.sum(), 1))

    def example(self, which: Bools, share: float) -> str:
        """Of the filled cells whose value is among `which`, one that is longer than about this share."""
        rows, text = self.filled * which, self.cells.text
        order = np.argsort(text.str.len_bytes().to_numpy(), kind="stable")
        return str(text[int(order[rows[order].cumsum().searchsorted(share * rows.sum())])]) * bool(rows.any())

    @cached_property
    def is_plain(self) -> bool:
        """Whether most cells of a column of text are plain numbers, which rules out dates and units."""
        return self.share(self.cells.plain) > 0.5

    @property
    def distinct_share(self) -> float:
        return float(np.count_nonzero(self.filled) / max(self.filled.sum(), 1))

    @cached_property
    def without_markers(self) -> "Sample":
        """The sample with its markers found, so that they do not count as filled cells."""
        markers = find_markers(self.cells, self.filled) if self.cells.is_text else ()
        return replace(self, markers=markers) if markers else self


def is_written_otherwise(head: Sample, against: Bools, supporting: Bools, widespread: bool) -> bool:
    """Whether the cells that only another notation reads are the table's rule, and not a few slips.

    `against` marks those cells, and `supporting` the ones that only the model's notation reads.
    """
    rows, own_rows = head.filled[against].sum(), head.filled[supporting].sum()
    return bool(widespread and rows >= _FEWEST_IN_OTHER_NOTATION and rows > CLEAR_MAJORITY * own_rows)


class Reading(NamedTuple):
    """A column's cells, parsed. Each array has an entry for each of `Cells.values`; None is all False."""

    features: list[Floats]
    blank: Bools | None = None
    misfit: Bools | None = None
    """Filled cells that are not valid in this column, such as a word among numbers."""
    ahead: Floats | None = None
    """`Encoded.ahead` for the first feature."""


class Complaint(NamedTuple):
    """What is wrong with a cell that does not fit its column."""

    cause: Cause
    expected: str
    words: str
    suggestion: str | None = None


class Column(msgspec.Struct, frozen=True, dict=True, kw_only=True, tag_field="kind", tag=str.lower):
    """How one column is read. The argument `part` of its methods is an index into its `features`."""

    a_value: ClassVar[str] = "a value"

    name: str
    why: str
    """The reason for the kind, as `oddrow schema` shows it."""
    required: bool = False
    """Blanks were so rare that one is a finding."""
    missing: tuple[str, ...] = ()
    """The user's codes for a blank."""

    @classmethod
    def kind(cls) -> str:
        return cls.__name__.lower()

    @classmethod
    def offer(cls, sample: Sample) -> "Column | None":
        """This kind's reading of the column, or None if it is not of this kind."""
        raise NotImplementedError

    @property
    def features(self) -> tuple[Feature, ...]:
        raise NotImplementedError

    @property
    def identifies(self) -> bool:
        """Whether its cells are identifiers or codes."""
        return False

    @property
    def example(self) -> str:
        """A usual cell, if the column knows one."""
        return ""

    def read(self, cells: Cells) -> Reading:
        raise NotImplementedError

    def values(self, cells: Cells) -> pl.Series:
        """Each of `cells.values` as a rule sees it. Null for a blank, and for what cannot be read."""
        return cells.text.str.strip_chars().set(pl.Series(is_blank(cells.text)), None)

    def complain(self, text: str) -> Complaint:
        """Why a cell that `read` marked is a misfit."""
        if text in SHEET_ERRORS:
            return Complaint(Cause.UNREADABLE, self.a_value, "a spreadsheet's error")
        return self._complain(text)

    def _complain(self, text: str) -> Complaint:
        """This kind's own complaint."""
        return Complaint(Cause.UNREADABLE, self.a_value, f"not {self.a_value}")

    def label(self, part: int) -> str:
        """What to call a feature in a reason."""
        return self.name

    def show(self, part: int, value: float) -> str:
        """An encoded value in the user's own terms."""
        raise NotImplementedError

    def unusual(self, new: bool) -> Cause:
        """What to call a level that is rare here, or was never seen."""
        return Cause.NEW if new else Cause.UNEXPECTED

    def write(self, value: float, like: str) -> str:
        """A value of the first feature as a cell, in the notation of the column and of the cell `like`."""
        raise NotImplementedError

    def too(self, part: int, high: bool) -> Cause:
        """What to call a value that lies above or below the usual ones."""
        return Cause.HIGH if high else Cause.LOW

    def rounded(self, part: int, value: float) -> float:
        """A predicted value, without the digits that mean nothing."""
        return value

    def show_range(self, part: int, low: float, high: float) -> str:
        """A range of encoded values. It may be widened a little to end on round figures."""
        ends = self.show(part, low), self.show(part, high)
        # A spreadsheet would take "-74 to -73" for a formula.
        return ends[0] if ends[0] == ends[1] else "from " * ends[0].startswith("-") + " to ".join(ends)

    def show_cell(self, part: int, value: float, text: str) -> str:
        """What a cell with this `text` and encoded value is, for the feature that `label` names."""
        return text.strip()

    def show_missing(self) -> str:
        """What a missing value stands for."""
        return "blank"

    def for_new_rows(self, head: Sample) -> Self:
        """The column, set to read a later table that starts with `head`.

        Only the user changes its notation. Raises if the table is written throughout in another.
        """
        return self

    def for_saving(self) -> Self:
        """The column without the identifiers that it holds in clear. It reads every cell as before."""
        return self


class Measure(Column, frozen=True, kw_only=True):
    """Numbers or dates. A marker among them has no value, but is neither a blank nor a misfit."""

    markers: tuple[str, ...] = ()
    example: str = ""
    """A cell in the column's usual notation, for a value to be written like. Empty for plain numbers."""

    def parse(self, cells: Cells) -> Floats:
        """Each of `cells.values` as a number, or NaN."""
        raise NotImplementedError

    def for_sheet(self, cells: Cells) -> list[Formatted | None]:
        """Each of `cells.values` as a spreadsheet should hold it, or None where it must stay text."""
        raise NotImplementedError

    def unread(self, cells: Cells, missing: Bools) -> tuple[Bools, Bools]:
        """Of the `missing` values, which are blank and which are misfits."""
        blank, misfit = missing.copy(), np.zeros(len(missing), dtype=bool)
        if cells.is_text and missing.any():
            text = cells.text.filter(missing)
            blank[missing] = is_blank(text)
            misfit[missing] = ~blank[missing] & ~is_marker(text, self.markers)
        return blank, misfit

    def show_missing(self) -> str:
        return " or ".join([*self.markers, *["blank"] * (not self.markers or not self.required)])
