"""How common slips are in each column, by the judge's first word on each cell of the sample.

Errors come in habits: a doubtful cell is likelier a slip beside many sure ones in its column or its table.
"""

import math

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from oddrow.checks.cells.judge import probability
from oddrow.checks.cells.measuring import Measured
from oddrow.core.arrays import Floats

_CLEANEST = 0.01
"""The share of rows with a slip in a usual table. It is added, so that the log of none is finite."""
_FEW_ROWS = 100
"""As if a table had so many clean rows more, so that one slip does not make a short table a dirty one."""
_USUAL_RATE, _USUAL_ROWS = 0.005, 10_000
"""About the share of rows with a sure slip that the judge is trained to expect. That expectation counts as
much as so many of a table's own rows, since few training tables are longer."""
MOST_CLEANNESS = 5
"""More than any sample can show, since one slip is always counted."""


class Rates(msgspec.Struct, frozen=True, eq=False):
    rows: int
    sums: Floats
    """Shape (3, columns): of the suspects, their number, their chances, and the squares of those."""

    @classmethod
    def of(cls, cells: Measured, log_odds: Floats, rows: int, width: int) -> "Rates":
        sums = [np.bincount(cells.columns, probability(log_odds) ** power, width) for power in range(3)]
        return cls(rows, np.array(sums, np.float64))

    def cleanness(self, rows: int) -> float:
        """The log of how many times rarer slips are than the judge expects, in a table of so many rows."""
        slips = (self.sums[2].sum() + 1) / self.rows * rows
        return max(math.log(_USUAL_RATE * (rows + _USUAL_ROWS) / (slips + _USUAL_RATE * _USUAL_ROWS)), 0.0)

    def measure(self, cells: Measured, log_odds: Floats) -> dict[str, ArrayLike]:
        """The cell's own part is taken out of each sum. Squared chances count the slips, so that many faint
        doubts do not add up to one. The small additions only keep logs and ratios finite."""
        suspects, chances, slips = self.sums
        others = np.maximum(suspects[cells.columns] - 1, 0)
        their_chances = np.maximum(chances[cells.columns] - probability(log_odds), 0)
        # The worst of the other columns is left out, since one column's own habit says little about another.
        first, second = np.append(np.sort(slips)[::-1], [0, 0])[:2]
        elsewhere = slips.sum() - slips - np.where(slips == first, second, first)
        return {
            "first word": log_odds,
            "chance in column": (their_chances + 0.01) / (others + 1),
            "table slips": np.log(elsewhere / (self.rows + _FEW_ROWS) + _CLEANEST)[cells.columns],
        }
