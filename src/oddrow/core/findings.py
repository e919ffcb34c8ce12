"""A finding: one cell, and what is wrong with it. Blame, flags, reasons and outputs derive from these."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Bools, Ints


class Cause(StrEnum):
    """The sorts of fault. Programs rely on these words, and docs/findings.md explains them."""

    RULE = "rule"
    UNREADABLE = "unreadable"
    IMPOSSIBLE = "impossible"
    BLANK = "blank"
    SPELLING = "spelling"
    TYPO = "typo"
    CUT = "cut"
    ENCODING = "encoding"
    FILLER = "filler"
    SCALE = "scale"
    SIGN = "sign"
    DIGITS = "digits"
    DATE = "date"
    SWAP = "swap"
    ORDER = "order"
    FORM = "form"
    NEW = "new"
    UNEXPECTED = "unexpected"
    HIGH = "high"
    LOW = "low"
    EARLY = "early"
    LATE = "late"
    COMBINATION = "combination"
    REPEAT = "repeat"


class Finding(NamedTuple):
    row: int
    """Its position in the batch."""
    column: str
    cause: Cause
    confidence: float
    score: float
    """The score that this finding gives its row."""
    check: str = ""
    """The check that made it, and that can put it into words."""
    surprise: float = 0.0
    """Orders the findings of a row that have the same score."""
    feature: int = -1
    """The feature that is odd, or -1 if the cell as a whole is."""
    expected: float = np.nan
    """The feature's likeliest value, encoded."""
    suggestion: str | None = None
    """The true value, in the column's own notation."""
    certainty: float = 0.0
    """The chance that the cell is a slip and the suggestion its true value, or that it is a filler."""
    variant: str = ""
    """What sets a group apart from others of the same cause in the column, such as which rule is broken."""

    @property
    def group(self) -> str:
        return " ".join(filter(None, [f"{self.column}: {self.cause}", self.variant]))


_TYPES = {
    name: {int: np.int64, float: np.float64}.get(kind, object)
    for name, kind in Finding.__annotations__.items()
}


@dataclass(frozen=True)
class Findings:
    """Findings, held as one array for each field of `Finding`."""

    fields: dict[str, NDArray[Any]]

    @classmethod
    def of(cls, row: Ints, **given: object) -> "Findings":
        """Each other field is one value for all the findings, or a value for each."""
        fields = {name: np.empty(len(row), kind) for name, kind in _TYPES.items()}
        for name, value in (Finding._field_defaults | given | {"row": row}).items():
            # numpy would turn a lone Cause into a plain string.
            fields[name][:] = np.array([value], object) if isinstance(value, str) else value
        return cls(fields)

    @classmethod
    def listing(cls, findings: Sequence[Finding]) -> "Findings":
        columns = list(zip(*findings, strict=True)) or [()] * len(_TYPES)
        return cls({n: np.array(column, _TYPES[n]) for n, column in zip(_TYPES, columns, strict=True)})

    @classmethod
    def joined(cls, parts: Iterable["Findings"]) -> "Findings":
        parts = [cls.listing([]), *parts]
        return cls({name: np.concatenate([part[name] for part in parts]) for name in _TYPES})

    def __len__(self) -> int:
        return len(self["row"])

    def __getitem__(self, field: str) -> NDArray[Any]:
        return self.fields[field]

    def __iter__(self) -> Iterator[Finding]:
        return map(Finding._make, zip(*(column.tolist() for column in self.fields.values()), strict=True))

    def take(self, which: Ints | Bools) -> "Findings":
        return Findings({name: column[which] for name, column in self.fields.items()})

    def replace(self, **given: object) -> "Findings":
        fields: dict[str, Any] = self.fields | given
        return Findings.of(**fields)

    def ranked(self) -> "Findings":
        """Row by row, each with its most blamed cell first."""
        return self.take(np.lexsort((-self["surprise"], -self["score"], self["row"])))
