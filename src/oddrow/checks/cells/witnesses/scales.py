"""Whether a number lies past the top of the scale that its column's name gives: month 13, or 130 percent."""

import math
from collections.abc import Collection, Iterator
from typing import Self

import numpy as np

from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import ALL, Screens, Testimony, Witness
from oddrow.checks.cells.witnesses.ranges import Ranges
from oddrow.columns import names
from oddrow.columns.number import Number
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Floats

_FILLED, _STEEP = 0.03, 4
"""A name may mislead, as "percent of target" does, so the values must stop at the top. The last tenth of the
scale has 3% of the rows and four times those above it, and the next tenth at most one value. Judgements."""
_ROUNDING = 1.002
"""Shares that were rounded can add up to 100.1."""


class Scales(Witness, frozen=True):
    """Few training columns have such a name, so the floor reads this and the judge does not."""

    taught = False

    tops: dict[str, float]

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        return cls(
            tops={
                column.name: top
                for column in sample.schema.by_name
                if isinstance(column, Number)
                for top in names.scale_tops(column.name + " %" * column.percent)
                if _stop_at(sample.values(column), top)
            }
        )

    def validate(self, schema: Schema) -> None:
        if not all(name in schema.kinds and isinstance(schema[name], Number) for name in self.tops):
            raise ValueError("a scale is of no column")

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screens]:
        if self.tops:
            yield self.prepared(Scales._above, scene).screens(scene, ALL, [])

    def measure(self, cells: Selection) -> Testimony:
        if self.tops:
            tops = cells.of_columns(lambda column: self.tops.get(column.name, math.nan))
            yield ALL, {"off its scale": cells.values >= _ROUNDING * tops}

    def _above(self, scene: Scene) -> Ranges:
        tops = self.tops.items()
        return Ranges.of([(scene.feature(scene.schema[n]), _ROUNDING * top, math.inf, "") for n, top in tops])


def _stop_at(values: Floats, top: float) -> bool:
    values = values[~np.isnan(values)]
    above = values[values >= _ROUNDING * top]
    last = np.count_nonzero(values >= 0.9 * top) - len(above)
    runs_on = len(np.unique(above[above <= 1.1 * top])) > 1
    return last >= max(_FILLED * len(values), _STEEP * len(above), 1) and not runs_on
