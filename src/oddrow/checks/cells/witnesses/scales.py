"""Whether a number lies off the scale that its column's name gives: month 0 or 13, or 130 percent."""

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
_MOST_OUTSIDE, _STEEP = 0.04, 4
"""The share of rows that may lie past an end, and how many times as many its last tenth must hold."""
_EVEN = 0.1
"""Each month, day or hour has at least this part of an equal share of the rows. Durations come in steps."""
_FEWEST_SHARES, _THINNER = 10, 20
"""The distinct values in the last tenth of a scale of shares, and how many times fewer the next may have."""
_ROUNDING = 1.002
"""Shares that were rounded can add up to 100.1."""
_HOURS = 24
"""They are the one scale of the calendar that begins at 0 whatever it ends at."""


class Scales(Witness, frozen=True):
    """Few training columns have such a name, so the floor reads this and the judge does not."""

    taught = False

    ends: dict[str, tuple[bool, float]]
    """Of each scale: whether it is known to begin at 1, and its top."""

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        numbers = (column for column in sample.schema.by_name if isinstance(column, Number))
        return cls(ends={column.name: ends for column in numbers if (ends := _ends(column, sample))})

    def validate(self, schema: Schema) -> None:
        if not all(name in schema.kinds and isinstance(schema[name], Number) for name in self.ends):
            raise ValueError("a scale is of no column")

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screens]:
        if self.ends:
            yield self.prepared(Scales._outside, scene).screens(scene, ALL, [])

    def measure(self, cells: Selection) -> Testimony:
        if self.ends:
            from_one, tops = cells.of_columns(lambda column: self.ends.get(column.name, (False, math.nan)))
            below = (from_one > 0) & (cells.values <= 0)
            yield ALL, {"off its scale": below | (cells.values >= _ROUNDING * tops)}

    def _outside(self, scene: Scene) -> Ranges:
        ranges = []
        for name, (from_one, top) in self.ends.items():
            feature = scene.feature(scene.schema[name])
            ranges.append((feature, _ROUNDING * top, math.inf, ""))
            if from_one:
                ranges.append((feature, -math.inf, 0, ""))
        return Ranges.of(ranges)


def _ends(column: Number, sample: Scene) -> tuple[bool, float] | None:
    whole = 1 if column.percent else names.share_top(column.name)
    if not (top := whole or names.calendar_top(column.name)):
        return None
    values, rows, _ = sample.distinct(column)
    above, filled = values >= _ROUNDING * top, rows[~np.isnan(values)].sum()
    last, following = (values >= 0.9 * top) & ~above, np.count_nonzero(above & (values <= 1.1 * top))
    most_outside = min(_MOST_OUTSIDE * filled, rows[last].sum() / _STEEP)
    usual = values[rows >= _EVEN * filled / top]
    fills = last.sum() >= _FEWEST_SHARES if whole else np.isin(np.arange(1, top), usual).all()
    if not fills or rows[above].sum() > most_outside or following > max(last.sum() / _THINNER, 1):
        return None
    # A count from 0 stops one short of the top. So where both occur, the far rarer one is wrong.
    below, at_top = rows[values <= 0].sum(), rows[values == top].sum()
    from_one = not whole and top != _HOURS and below <= most_outside and 2 * below < at_top
    return bool(from_one), float(top)
