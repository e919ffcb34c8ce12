"""Cutting sampled rows into periods, and statistics of each period."""

from dataclasses import dataclass

import numpy as np

from oddrow.checks.loads.limits import Measured
from oddrow.core.arrays import Bools, Floats, Ints

FEWEST_ROWS = 30
"""Neighbouring days are pooled until they have this many sampled rows, the usual least for a normal error."""
_MOST_PERIODS = 1000
"""Bounds the time, and leaves ten periods beyond each limit's quantile."""


@dataclass(frozen=True)
class Periods:
    index: Ints
    """Each row's period, in order of time. A row that has no time gets `count`, and is left out."""
    count: int

    @classmethod
    def one(cls, rows: int) -> "Periods":
        return cls(np.zeros(rows, np.int64), 1)

    @classmethod
    def of(cls, times: Floats) -> "Periods":
        """From each row's day, or hour, as a whole number or NaN."""
        known = ~np.isnan(times)
        _, places, rows = np.unique(times[known], return_inverse=True, return_counts=True)
        enough = max(FEWEST_ROWS, known.sum() / _MOST_PERIODS * (len(rows) > _MOST_PERIODS))
        pooled, count, held = np.empty(len(rows), np.int64), 0, 0
        for place, more in enumerate(rows.tolist()):
            pooled[place], held = count, held + more
            if held >= enough:
                count, held = count + 1, 0
        count = max(count, 1)
        index = np.full(len(times), count)
        index[known] = pooled.clip(max=count - 1)[places]
        return cls(index, count)

    def rows(self, which: Bools | None = None) -> Floats:
        index = self.index if which is None else self.index[which]
        return np.bincount(index, minlength=self.count + 1)[: self.count].astype(float)

    def share(self, which: Bools, among: Bools | None = None) -> Measured:
        return Measured.share(self.rows(which if among is None else which & among), self.rows(among))

    def most_alike(self, values: Ints, among: Bools) -> Floats:
        """The rows of each period's commonest value. Values are codes from 0."""
        pairs, rows = np.unique(values[among] * (self.count + 1) + self.index[among], return_counts=True)
        most = np.zeros(self.count + 1)
        np.maximum.at(most, pairs % (self.count + 1), rows)
        return most[: self.count]

    def quantiles(self, values: Floats, among: Bools, shares: list[float]) -> Floats:
        """Shape (shares, periods), and NaN for a period with no rows."""
        rows, values = self.rows(among), values[among]
        if self.count == 1 and rows[0] == len(values):
            ordered = np.sort(values)
        else:
            order = np.argsort(values)
            ordered = values[order[np.argsort(self.index[among][order].astype(np.uint16), kind="stable")]]
        places = np.cumsum(rows) - rows + np.round(np.outer(shares, rows - 1))
        return np.append(ordered, np.nan)[np.where(rows > 0, places, -1).astype(np.int64)]
