"""Which rows are flagged."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from oddrow.core.arrays import Bools, Floats
from oddrow.settings import Settings

_ROUNDING = 1e-9
"""In floating point 100 * 0.29 is just under 29, which must not be rounded down to 28 rows."""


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
    """How many rows the user wants flagged. With neither field, the findings decide."""

    top: int | None = None
    contamination: float | None = None

    @classmethod
    def of(cls, settings: Settings) -> "Quota":
        return cls(settings.top, settings.contamination)

    @property
    def given(self) -> bool:
        return self.top is not None or self.contamination is not None

    def most(self, rows: int) -> int:
        """The most rows that may be flagged in a table of this size."""
        if self.top is not None:
            return min(int(self.top), rows)
        return math.floor(rows * (self.contamination or 0) + _ROUNDING)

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
