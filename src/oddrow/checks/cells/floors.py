"""Plain faults that no known slip explains, in a column that is otherwise tidy.

The trees stay unsure of these, since in real tables most cells that are merely odd are right. But
so few are this odd that each floor adds under 0.02% of rows to the flags of the untouched training tables.
"""

import math

import numpy as np

from oddrow.checks.cells.measuring import Measured
from oddrow.core.arrays import Bools

Floor = dict[str, tuple[float, float]]
"""The range, ends included, of each of some measurements."""

LOG_ODDS = 0.5
"""The least that such a cell gets: it is flagged, after all that the trees are surer of."""
_ANY = 1e30
_MOST_BLAMED = {"blame lead": (1e-3, _ANY)}

FLOORS: tuple[Floor, ...] = (
    # A number's evidence is three times what any but one in 500 of the column's cells have.
    _MOST_BLAMED | {"kind": (0, 1), "evidence": (25, _ANY), "column evidence 0.002": (0, math.log1p(8))},
    # So is a date's, whatever its row holds.
    {"kind": (2, 2), "marginal evidence": (25, _ANY), "column evidence 0.002": (0, math.log1p(8))},
    # It is far from an exact sum or product that 97% of the rows keep.
    _MOST_BLAMED
    | {
        "relation tight": (1, 1),
        "relation distance": (math.log1p(20), _ANY),
        "relation evidence": (8, _ANY),
        "column evidence 0.03": (0, math.log1p(8)),
    },
    # It is before a date that it follows in all but one row in 200, and that is itself ordinary.
    {
        "kind": (2, 2),
        "order larger": (1, 1),
        "order exceptions": (-_ANY, math.log(0.005)),
        "order broken": (3, _ANY),
        "other marginal evidence": (0, 4.5),
    },
    # One of a dozen levels that another category foretells is five times too rare among 200 like rows.
    _MOST_BLAMED
    | {
        "kind": (3, 4),
        "distinct": (0, math.log1p(12)),
        "split by level": (1, 1),
        "tree gain": (0.2, _ANY),
        "evidence": (4.5, _ANY),
        "absence": (math.log(5), _ANY),
        "node rows": (math.log(200), _ANY),
    },
)


def meets_any(floors: tuple[Floor, ...], cells: Measured) -> Bools:
    met = np.zeros(len(cells), dtype=bool)
    for floor in floors:
        met |= np.all(
            [(cells[name] >= low) & (cells[name] <= high) for name, (low, high) in floor.items()], axis=0
        )
    return met
