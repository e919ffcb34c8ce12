"""What a kind of column must be able to do, and what it is shown to decide whether a column is its own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, Self, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.columns.blanks import is_blank
from oddrow.columns.cells import Cells
from oddrow.detectors.base import Feature, Floats
from oddrow.errors import OddrowError

Bools = NDArray[np.bool_]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

MOSTLY = 0.8
"""The share of filled cells that must parse for a column to be numbers or dates. The rest are findings."""


@dataclass(frozen=True)
class Notation:
    """What the user has said about how numbers and dates are written."""

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, *get_args(DecimalMark)):
            raise OddrowError(f"--decimal is {self.decimal!r}, but must be a dot or a comma.")
        if self.date_order not in (None, *get_args(DateOrder)):
            raise OddrowError(f"--date-order is {self.date_order!r}, but must be dmy, mdy or ymd.")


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

    @property
    def cells(self) -> Cells:
        return self.table[self.name]

    @cached_property
    def filled(self) -> NDArray[np.int64]:
        """Rows for each distinct value, but 0 for the values that mean a blank."""
        values = self.cells.values
        if self.cells.is_text:
            return np.where(is_blank(self.cells.text), 0, self.cells.counts)
        blank = (values.fill_nan(None) if values.dtype.is_float() else values).is_null()
        return np.where(blank.to_numpy(), 0, self.cells.counts)

    def share(self, which: Bools) -> float:
        """The share of filled cells whose value is among `which`."""
        return float(self.filled[which].sum() / max(self.filled.sum(), 1))

    @property
    def distinct_share(self) -> float:
        return float(np.count_nonzero(self.filled) / max(self.filled.sum(), 1))

    @property
    def name_words(self) -> list[str]:
        """The words of the column's name: "customerID" gives customer, id."""
        return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", self.name)]


class Reading(NamedTuple):
    """A column's cells, parsed. Each array has an entry for each of `Cells.values`; None is all False."""

    features: list[Floats]
    blank: Bools | None = None
    misfit: Bools | None = None


class Complaint(NamedTuple):
    """What is wrong with a cell that does not fit its column."""

    expected: str
    words: str
    cause: str


class Column(msgspec.Struct, frozen=True, dict=True, kw_only=True, tag_field="kind", tag=str.lower):
    """How one column is read. A column gives the detector its `features`, which methods call parts."""

    a_value: ClassVar[str] = "a value"

    name: str
    why: str
    required: bool = False
    """Blanks were so rare that one is a finding."""

    @classmethod
    def kind(cls) -> str:
        return cls.__name__.lower()

    @classmethod
    def offer(cls, sample: Sample) -> Self | None:
        """This kind's reading of the column, or None if it is not of this kind."""
        raise NotImplementedError

    @property
    def features(self) -> tuple[Feature, ...]:
        raise NotImplementedError

    def read(self, cells: Cells) -> Reading:
        raise NotImplementedError

    def complain(self, text: str) -> Complaint:
        """Why a cell that `read` marked is a misfit."""
        return Complaint(self.a_value, f"not {self.a_value}", f"not {self.a_value}")

    def label(self, part: int) -> str:
        """What to call a feature in a reason."""
        return self.name

    def show(self, part: int, value: float) -> str:
        """An encoded value in the user's own terms."""
        raise NotImplementedError

    def too(self, high: bool) -> str:
        """What to call a value that lies above or below the usual ones."""
        return "too high" if high else "too low"

    def rounded(self, part: int, value: float) -> float:
        """A predicted value, without the digits that mean nothing."""
        return value

    def show_range(self, part: int, low: float, high: float) -> str:
        """A range of encoded values. It may be widened a little to end on round figures."""
        ends = self.show(part, low), self.show(part, high)
        return ends[0] if ends[0] == ends[1] else " to ".join(ends)

    def show_cell(self, part: int, value: float, text: str) -> str:
        """What a cell with this `text` and encoded value is, for the feature that `label` names."""
        return text.strip()

    def for_new_rows(self, head: Sample) -> Self:
        """The same column, set to read a later table that may have been saved in another notation."""
        return self
