"""What a check is given, and what it must be able to do."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import msgspec

from oddrow.checks.wording import Statement, Wording
from oddrow.columns.schema import Parsed, Schema
from oddrow.core.arrays import Floats, Ints
from oddrow.core.findings import Finding, Findings
from oddrow.detectors.base import Scorer
from oddrow.detectors.calibration import Calibration
from oddrow.settings import Settings


@dataclass(frozen=True)
class Rows:
    """A batch, parsed and scored by the detector, with the model that did so."""

    schema: Schema
    scorer: Scorer
    calibration: Calibration
    wording: Wording
    parsed: Parsed
    scores: Floats
    focus: tuple[str, ...] = ()
    """If there are any, only these columns are judged."""
    _texts: dict[str, list[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, rows: Ints) -> "Rows":
        return replace(self, parsed=self.parsed.take(rows), scores=self.scores[rows], _texts={})

    def text(self, row: int, column: str) -> str:
        """A cell as it was written. It spells the whole column once, so `take` the rows of interest first."""
        if column not in self._texts:
            self._texts[column] = self.parsed.columns[column].cells.row_text()
        return self._texts[column][row]


class Check(
    msgspec.Struct,
    frozen=True,
    dict=True,
    eq=False,
    kw_only=True,
    forbid_unknown_fields=True,
    tag_field="check",
    tag=str.lower,
):
    """One way to find fault with cells. Its fields are saved in the model file.

    A finding depends on its row and the model alone, never on the other rows of the batch.
    """

    @classmethod
    def name(cls) -> str:
        return cls.__name__.lower()

    @classmethod
    def learn(cls, sample: Rows, settings: Settings) -> Self | None:
        """The check for a table with this sample, or None if it has nothing to do there."""
        return cls()

    def validate(self, schema: Schema, scorer: Scorer) -> None:
        """Raise ValueError if fields from a model file do not fit the rest of the model."""

    def find(self, rows: Rows) -> Findings:
        raise NotImplementedError

    def describe(self, rows: Rows, findings: list[Finding]) -> Iterator[Statement]:
        """Put each of this check's own findings into words."""
        raise NotImplementedError
