"""What the columns of the history were like, period by period: all that is kept of them."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Self

import msgspec
import numpy as np

from oddrow.checks.loads.limits import ALL, LEAST_EFFECT, Limits, Measured, share_of
from oddrow.checks.loads.periods import Periods
from oddrow.checks.loads.statistics import Statistic, Statistics, late_levels, measure
from oddrow.checks.sampled import Sampled, SampledColumn
from oddrow.columns.category import Category
from oddrow.columns.number import Number
from oddrow.core.arrays import Bools, Floats

_MOST_LEVELS, _LEAST_SHARE = 30, 0.01
"""Only so many of the commonest levels, with this share, are expected in a load. Rare ones come and go."""
_RECENT_PART = 10
"""A level is retired if the last tenth of the history lacks it."""
_MOST_ORDERED = 24
"""Numbers that are compared in pairs. The time grows with the square."""
_USUALLY = 0.7
"""One number is usually the larger from this share of rows. Nearer a half, a swap would hardly show."""
_LEAST_EFFECTS = {Statistic.STRAY: 0.1}
"""From 0% to 1%. A malformed value is plainly wrong, so less of it is worth an alert."""
_SLOW_TURNOVER = 0.1
"""If a smaller share of rows gets a new level in a third of the history, a load of only new ones is odd."""
MISSED_ROWS = 8
"""A level that should have so many rows lacks them all by chance once in 3,000 loads."""


class Level(NamedTuple):
    code: int
    usual: float
    """Its share of the filled cells."""
    least: float
    """Half of its lowest share in any period."""


class Order(NamedTuple):
    """Two numbers of which one is usually the larger. A swap turns that round, however alike they are."""

    larger: str
    smaller: str
    limits: Limits


class Profile(msgspec.Struct, frozen=True):
    limits: dict[str, dict[Statistic, Limits]]
    levels: dict[str, list[Level]]
    orders: list[Order]


@dataclass(frozen=True)
class Measurements:
    """The statistics of every period of the history."""

    sample: Sampled
    periods: Periods
    statistics: dict[str, Statistics]
    level_rows: dict[str, Floats]
    """For each category, the rows of its commonest levels and then of all. Shape (levels + 1, periods)."""

    @classmethod
    def of(cls, sample: Sampled, periods: Periods) -> Self:
        moving = sample.schema.moving_by_name
        statistics = {
            cells.name: measure(cells, periods, moving.get(cells.name), late_levels(cells, periods))
            for cells in sample.columns()
        }
        categories = [c for c in sample.columns(Category) if Statistic.NEW in statistics[c.name]]
        return cls(sample, periods, statistics, {c.name: _level_rows(c, periods) for c in categories})

    def profile(self) -> Profile:
        every = np.ones(self.periods.count, dtype=bool)
        return Profile(self._limits(every), self._levels(every), self._orders())

    def alerted(self, held_out: Bools) -> Bools:
        """Which of these periods pass a limit that was learned from the others."""
        alerted = np.zeros(self.periods.count, dtype=bool)
        for name, limits in self._limits(~held_out).items():
            for statistic in limits:
                moves = name in self.sample.schema.moving_by_name
                alerted |= breaches(statistic, limits[statistic], self.statistics[name][statistic], moves)
        for name, levels in self._levels(~held_out).items():
            rows = self.level_rows[name]
            for level in levels if name not in self.sample.schema.moving_by_name else []:
                alerted |= (rows[level.code] == 0) & (level.least * rows[-1] >= MISSED_ROWS)
        return alerted & held_out

    def _limits(self, periods: Bools) -> dict[str, dict[Statistic, Limits]]:
        return {
            name: {
                key: limits
                for key, own in found.items()
                if (limits := Limits.learn(own.take(periods), _LEAST_EFFECTS.get(key, LEAST_EFFECT)))
            }
            for name, found in self.statistics.items()
        }

    def _levels(self, periods: Bools) -> dict[str, list[Level]]:
        def regular(name: str, rows: Floats, filled: Floats) -> list[Level]:
            usual = rows.sum(axis=1) / max(filled.sum(), 1)
            retired = (usual >= _LEAST_SHARE) & ~rows[:, -len(filled) // _RECENT_PART :].any(axis=1)
            if name in self.sample.schema.moving_by_name and retired.any():
                return []  # Where common levels come and go, none is expected.
            # A period that lacks a level shows only that its share there is under about one row.
            least = (rows.clip(1) / filled.clip(1)).min(axis=1).clip(max=usual) / 2
            present = (rows > 0).mean(axis=1) >= 0.5
            return [
                Level(int(code), float(usual[code]), float(least[code]))
                for code in np.flatnonzero(present & (usual >= _LEAST_SHARE))
            ]

        return {
            name: regular(name, rows[:-1, periods], rows[-1, periods])
            for name, rows in self.level_rows.items()
        }

    def _orders(self) -> list[Order]:
        numbers = {cells.name: cells.encoded for cells in self.sample.columns(Number)[:_MOST_ORDERED]}
        orders = []
        for pair in combinations(numbers, 2):
            a, b = numbers[pair[0]], numbers[pair[1]]
            larger, smaller = pair if np.count_nonzero(a > b) >= np.count_nonzero(a < b) else pair[::-1]
            limits = Limits.learn(order_share(numbers[larger], numbers[smaller], self.periods))
            if limits and share_of(limits.usual) >= _USUALLY:
                orders.append(Order(larger, smaller, limits))
        return orders


def order_share(larger: Floats, smaller: Floats, periods: Periods) -> Measured:
    above = periods.rows(larger > smaller)
    return Measured.share(above, above + periods.rows(larger < smaller))


def breaches(statistic: Statistic, limits: Limits, measured: Measured, moves: bool) -> Bools:
    """Which periods pass the limits in a way that is worth an alert."""
    if moves and statistic in (Statistic.NEW, Statistic.NEWCOMER):
        # New levels are usual in such a column, unless they suddenly replace all the old ones.
        slow = share_of(limits.usual) < _SLOW_TURNOVER
        return np.asarray(slow & limits.above(measured) & (measured.values == ALL))
    if statistic is Statistic.STRAY:
        # The value is known to be malformed, so sampling error is ignored if it has enough rows.
        rows = np.sin(measured.values) ** 2 / (2 * measured.errors) ** 2  # Undoes `Measured.share`.
        return np.asarray(limits.above(measured._replace(errors=0 * rows)) & (rows.round() >= MISSED_ROWS))
    if statistic is Statistic.LENGTH:
        return limits.below(measured)
    both = statistic in (Statistic.BLANK, Statistic.LEADER, Statistic.SIZE, Statistic.NEGATIVE)
    return limits.above(measured) | (both & limits.below(measured))


def _level_rows(cells: SampledColumn, periods: Periods) -> Floats:
    codes, filled = np.where(cells.misfit, np.nan, cells.encoded), ~cells.blank
    levels = range(min(cells.column.features[0].levels, _MOST_LEVELS))
    return np.array([*(periods.rows(codes == code) for code in levels), periods.rows(filled)])
