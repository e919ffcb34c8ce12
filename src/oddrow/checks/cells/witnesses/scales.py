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

# A name may mislead, as "term month" and "percent of target" do, so the values must fill the scale and stop
# at its top. These numbers are judgements.
_MOST_ABOVE, _STEEP = 0.04, 4
"""The share of rows that may lie above it, and how many times as many its last tenth must hold."""
_EVEN = 0.1
"""Each month, day or hour has at least this part of an equal share of the rows. Durations come in steps."""
_FEWEST_SHARES, _THINNER = 10, 20
"""The distinct values in the last tenth of a scale of shares, and how many times fewer the next may have."""
_ROUNDING = 1.002
"""Shares that were rounded can add up to 100.1."""


class Scales(Witness, frozen=True):
    """Few training columns have such a name, so the floor reads this and the judge does not."""

    taught = False

    tops: dict[str, float]

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        numbers = (column for column in sample.schema.by_name if isinstance(column, Number))
        return cls(tops={column.name: top for column in numbers if (top := _top(column, sample))})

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


def _top(column: Number, sample: Scene) -> float | None:
    whole = 1 if column.percent else names.share_top(column.name)
    if not (top := whole or names.calendar_top(column.name)):
        return None
    values, rows, _ = sample.distinct(column)
    above, filled = values >= _ROUNDING * top, rows[~np.isnan(values)].sum()
    last, following = (values >= 0.9 * top) & ~above, np.count_nonzero(above & (values <= 1.1 * top))
    if whole:
        fills = last.sum() >= _FEWEST_SHARES
    else:
        fills = np.isin(np.arange(1, top), values[rows >= _EVEN * filled / top]).all()
    stops = rows[above].sum() <= min(_MOST_ABOVE * filled, rows[last].sum() / _STEEP)
    return float(top) if fills and stops and following <= max(last.sum() / _THINNER, 1) else None
