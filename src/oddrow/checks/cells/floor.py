"""Plain faults in tidy columns, which get a least confidence that is set by hand.

The trees stay unsure of these, since in real tables most cells that are merely odd are right. But so few are
this odd that together they add under 0.03% of rows to the flags of the untouched training tables.
"""

import math

import msgspec
import numpy as np

from oddrow.checks.cells.measuring import Measured
from oddrow.checks.cells.witnesses.context import SUSPECT
from oddrow.core.arrays import Bools

Ranges = dict[str, tuple[float, float]]
"""Of some measurements, with the ends included."""

_ANY = 1e30
_MOST_BLAMED = {"blame lead": (1e-3, _ANY)}
_TIDY = (0, math.log1p(8))
_FAR_OUT = _MOST_BLAMED | {
    "evidence": (10, _ANY), "column evidence 0.002": _TIDY, "node rows": (math.log(300), _ANY),
}  # fmt: skip
"""In a tidy column and among 300 like rows, as far out as one legitimate cell in 20,000."""
_NUMBER, _DATE, _LEVEL = ({"kind": kinds} for kinds in ((0, 1), (2, 2), (3, 4)))


class Floor(msgspec.Struct, frozen=True):
    log_odds: float
    cases: tuple[Ranges, ...]

    def holds_for(self, cells: Measured) -> Bools:
        met = np.zeros(len(cells), dtype=bool)
        for case in self.cases:
            met |= np.all([(cells[n] >= low) & (cells[n] <= high) for n, (low, high) in case.items()], axis=0)
        return met


FLOOR = Floor(
    0.5,
    (
        # A number's evidence is three times what any but one in 500 of the column's cells have, and a power
        # of ten or a sign would take away nine tenths of it.
        _NUMBER | _MOST_BLAMED | {"evidence": (25, _ANY), "column evidence 0.002": _TIDY,
                                  "evidence undone": (2, _ANY)},
        # A number or a length is ten times the median of like rows.
        _FAR_OUT | {"node ratio": (math.log(10), _ANY)},
        # A date or a time lies past an empty stretch of half their usual range, and is as odd in its column.
        _FAR_OUT | _DATE | {"node gap": (math.log(1.5), _ANY), "marginal evidence": (10, _ANY)},
        # It is far from an exact sum or product that 97% of the rows keep.
        _MOST_BLAMED | {"relation tight": (1, 1), "relation distance": (math.log1p(20), _ANY),
                        "relation evidence": (8, _ANY), "column evidence 0.03": _TIDY},
        # It is before a date that it follows in all but one row in 200, and that is itself ordinary.
        _DATE | {"order larger": (1, 1), "order exceptions": (-_ANY, math.log(0.005)),
                 "order broken": (3, _ANY), "other marginal evidence": (0, SUSPECT)},
        # One of a dozen levels that another category foretells is four times too rare among 200 like rows,
        # most of which have one other level, and twenty times rarer there than the rarest usual one.
        _LEVEL | _MOST_BLAMED | {"distinct": (0, math.log1p(12)), "split by level": (1, 1),
                                 "tree gain": (0.2, _ANY), "evidence": (4, _ANY),
                                 "absence": (math.log(4), _ANY), "node rows": (math.log(200), _ANY),
                                 "node impurity": (-_ANY, math.log(0.5)), "level gap": (math.log(20), _ANY)},
        # A level that another category decides is outvoted by 20 rows, and four times too rare among them.
        # Such exceptions fall about at random over the groups.
        _LEVEL | {"split by level": (1, 1), "dependency strength": (0.9, _ANY),
                  "outvoted by": (math.log(20), _ANY), "absence": (math.log(4), _ANY),
                  "dependency clumping": (-_ANY, 1)},
        # A number is off the scale that its column's name gives.
        {"off its scale": (1, 1)},
        # Among e-mail addresses, it is none.
        {"broken address": (1, 1)},
    ),
)  # fmt: skip
"""They are flagged, after all that the trees are surer of."""
