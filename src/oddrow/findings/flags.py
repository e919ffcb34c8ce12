"""Which rows are flagged."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from oddrow.columns.base import Bools
from oddrow.detectors.base import Floats
from oddrow.errors import OddrowError


@dataclass(frozen=True)
class Cut:
    """Rows above `score` are flagged, and those exactly at it that come no later than `last_row`."""

    score: float
    last_row: int = -1

    def flags(self, scores: Floats, first_row: int) -> Bools:
        rows = first_row + np.arange(len(scores))
        return np.where(rows <= self.last_row, scores >= self.score, scores > self.score)


@dataclass(frozen=True)
class Quota:
    """How many rows the user wants flagged. With neither field, the evidence decides."""

    top: int | None = None
    contamination: float | None = None

    def __post_init__(self) -> None:
        top, share = self.top, self.contamination
        if top is not None and share is not None:
            raise OddrowError("Give --top or --contamination, not both.")
        if top is not None and (not isinstance(top, Integral) or top < 0):
            raise OddrowError(f"--top is {top!r}, but must be a whole number of rows, 0 or more.")
        if share is not None and not (isinstance(share, Real) and 0 <= share < 1):
            raise OddrowError(f"--contamination is {share!r}, but must be a share below 1, such as 0.02.")

    @property
    def given(self) -> bool:
        return self.top is not None or self.contamination is not None

    def most(self, rows: int) -> int:
        """The most rows that may be flagged in a table of this size."""
        if self.top is not None:
            return min(int(self.top), rows)
        return math.floor(rows * (self.contamination or 0) + 1e-9)

    def cut(self, batches: Iterable[Floats], rows: int, floor: float) -> Cut:
        """The cut for a whole table, from the scores of its batches. Holds only the highest in memory."""
        most = self.most(rows)
        scores, places, seen = np.empty(0), np.empty(0, dtype=np.int64), 0
        for batch in batches:
            higher = np.flatnonzero(batch > (scores[-1] if len(scores) > most else floor))
            scores, places = np.concatenate([scores, batch[higher]]), np.concatenate([places, seen + higher])
            keep = np.argsort(-scores, kind="stable")[: most + 1]
            scores, places, seen = scores[keep], places[keep], seen + len(batch)
        if len(scores) <= most:
            return Cut(floor)
        return Cut(float(scores[most]), int(places[most]) - 1 if self.top is not None else -1)
