"""The compiled plan: all that scoring needs."""

import math
from dataclasses import dataclass

import msgspec

from oddrow.checks.base import Check
from oddrow.checks.loads.history import History
from oddrow.checks.verdicts import Review, Verdicts
from oddrow.columns.schema import Schema
from oddrow.detectors.base import Scorer
from oddrow.detectors.calibration import Calibration
from oddrow.settings import Settings


class Training(msgspec.Struct, frozen=True):
    """Facts about the table that a model came from, and about what learned from it."""

    table_rows: int
    learned_rows: int
    odd_share: float
    """The share of its rows that are flagged."""
    version: str


@dataclass(frozen=True, eq=False)
class Plan:
    method: str
    settings: Settings
    """Those of learning and checking. How a table was read is not kept: a query can hold secrets."""
    schema: Schema
    scorer: Scorer
    calibration: Calibration
    checks: tuple[Check, ...]
    training: Training
    history: History | None = None
    """None in a file of format 1, and until a scan has read its whole table."""
    verdicts: Verdicts | None = None
    review: Review | None = None
    """What the verdicts were learned from. It is not saved."""

    @property
    def floor(self) -> float:
        """No quota flags a row at or below it, such as one that is marked fine."""
        return -math.inf if self.verdicts is None else self.verdicts.floor

    def __post_init__(self) -> None:
        if self.schema.features != self.scorer.features:
            raise ValueError("the columns do not match the detector")
