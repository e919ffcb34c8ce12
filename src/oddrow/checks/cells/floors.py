"""Plain faults that real tables hold too seldom for the trees to learn. Such a cell gets at least LOG_ODDS.

Each was kept only because it adds under 0.02% of rows to the flags of the untouched training tables.
"""

import math

import numpy as np

from oddrow.checks.cells.hearing import Measured
from oddrow.core.arrays import Bools

Floor = dict[str, tuple[float, float]]
"""The range, ends included, of each of some measurements."""

LOG_ODDS = 1.0
_ANY = 1e30
_MOST_BLAMED = {"blame lead": (0.01, _ANY)}

FLOORS: tuple[Floor, ...] = (
    # It does not fit a column in which all but one cell in 700 do.
    {"misfit": (1, 1), "misfit share": (-_ANY, -6.5)},
    # Its evidence is four times what any but one in 500 of the column's cells have.
    _MOST_BLAMED | {"evidence": (40, _ANY), "column evidence 0.002": (0, 10)},
    # One of a dozen levels that another category foretells is five times too rare among 200 like rows.
    _MOST_BLAMED
    | {
        "kind": (3, 4),
        "distinct": (0, 2.5),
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
