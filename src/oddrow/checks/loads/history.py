"""What a model keeps of its history, and the alerts that a load raises against it."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import msgspec
import numpy as np

from oddrow.checks.loads.columns import column_alerts
from oddrow.checks.loads.limits import Limits, Measured, share_of
from oddrow.checks.loads.periods import Periods
from oddrow.checks.loads.profile import Measurements, Profile
from oddrow.checks.loads.volume import Hours, Volume, stale
from oddrow.checks.sampled import Sampled
from oddrow.columns.category import Category
from oddrow.columns.datetime import Datetime
from oddrow.columns.number import Number
from oddrow.columns.schema import Schema
from oddrow.columns.timeline import days_of
from oddrow.core.alerts import Alert, AlertCheck
from oddrow.core.arrays import Bools, Floats

_FOLDS = 5
"""Of the replay, as is usual in cross-validation."""
_FEWEST_ROWS = 5
"""The columns of a smaller load are not measured: so few rows can all be blank or alike by chance."""
_PART_OF_A_DAY = 12
"""Hours. The columns of a shorter load are compared with single hours, which vary more than days."""


class Replay(NamedTuple):
    """How the history's own periods fare against limits that were learned without them."""

    periods: int
    alerted: int


class Totals(NamedTuple):
    """What is counted in every row of a table, where all else is measured in a sample."""

    hours: Hours | None
    repeats: dict[str, Hours]
    """For each grouping that has any, the rows that repeat an earlier one: in hour 0 if there is no time."""
    reported: str
    """The grouping that an alert would be about."""


class History(msgspec.Struct, frozen=True):
    columns: list[str]
    """All that the table had, modelled or not."""
    daily: Profile
    hourly: Profile | None
    volume: Volume | None
    repeats: dict[str, Limits]
    """Of the share of rows that repeat an earlier one, for each grouping in which some did."""
    had: list[tuple[AlertCheck, str]]
    """The alerts of a scan that the history raised, or nearly did. A load does not raise them again."""
    replay: Replay | None

    @classmethod
    def learn(cls, sample: Sampled, totals: Totals, columns: list[str], had: list[Alert]) -> Self:
        time = sample.schema.time
        days = days_of(sample.parsed.columns[time]) if time else np.zeros(len(sample))
        daily = Measurements.of(sample, Periods.of(np.floor(days)))
        volume = Volume.learn(totals.hours) if totals.hours else None
        hourly = (
            Measurements.of(sample, Periods.of(np.floor(days * 24))) if volume and volume.by_hour else None
        )
        repeats = {
            name: _repeats(own, totals.hours, sample.table_rows, daily.periods, days)
            for name, own in totals.repeats.items()
        }
        replay = None
        if totals.hours and daily.periods.count >= _FOLDS:
            replay = Replay(
                daily.periods.count,
                int(_alerted(daily, days, totals.hours, repeats.get(totals.reported)).sum()),
            )
        return cls(
            columns,
            daily.profile(),
            hourly.profile() if hourly else None,
            volume,
            {name: limits for name, shares in repeats.items() if (limits := Limits.learn(shares))},
            [(alert.check, alert.column or "") for alert in had],
            replay,
        )

    def validate(self, schema: Schema) -> None:
        """Raise ValueError if fields from a model file do not fit the rest of the model."""
        for profile in filter(None, [self.daily, self.hourly]):
            numbers = [schema[name] for order in profile.orders for name in order[:2]]
            levels = [(schema[name], level) for name, own in profile.levels.items() for level in own]
            if (
                profile.limits.keys() != schema.kinds.keys()
                or not all(isinstance(column, Number) for column in numbers)
                or not all(isinstance(c, Category) and level.code < len(c.levels) for c, level in levels)
            ):
                raise ValueError("the history does not match the columns")
        if self.volume and (
            len(self.volume.usual) != (7 if self.volume.step == 1 else 1)
            or len(self.volume.by_hour) not in (0, 24)
        ):
            raise ValueError("the usual rows do not match their period")

    def alerts(self, load: Sampled, hours: Hours | None) -> Iterator[Alert]:
        time = load.schema.time
        if hours and time and isinstance(column := load.schema[time], Datetime):
            yield from stale(hours, time, column.end)
            yield from self.volume.alerts(hours, time) if self.volume else ()
        if len(load) >= _FEWEST_ROWS:
            short = hours is not None and hours.length < _PART_OF_A_DAY
            yield from column_alerts(self.hourly if short and self.hourly else self.daily, load)

    def usual_repeats(self, grouping: str) -> float:
        return share_of(self.repeats[grouping].usual) if grouping in self.repeats else 0.0

    def has_more_repeats(self, grouping: str, repeats: int, rows: int) -> bool:
        share = Measured.share(np.array([float(repeats)]), np.array([float(rows)]))
        return grouping not in self.repeats or bool(self.repeats[grouping].above(share)[0])


def _period_of(periods: Periods, sampled_days: Floats, days: Floats) -> Periods:
    """The periods of any days, from those of the sampled rows."""
    starts = np.full(periods.count + 1, np.inf)
    np.fmin.at(starts, periods.index, np.floor(sampled_days))
    return Periods(np.searchsorted(starts[1:-1], days, side="right"), periods.count)


def _repeats(
    repeats: Hours, hours: Hours | None, table_rows: int, periods: Periods, sampled_days: Floats
) -> Measured:
    def by_period(table: Hours) -> Floats:
        index = _period_of(periods, sampled_days, np.floor(table.hours / 24)).index
        return np.bincount(index, table.rows, periods.count).astype(float)

    rows = by_period(hours) if hours else np.array([float(table_rows)])
    return Measured.share(by_period(repeats).clip(max=rows), rows)


def _alerted(daily: Measurements, sampled_days: Floats, hours: Hours, repeats: Measured | None) -> Bools:
    """For each period, whether it passes a limit. Each fifth of the history is held out in turn."""
    count, (days, rows) = daily.periods.count, hours.by_day
    period = _period_of(daily.periods, sampled_days, days.astype(float)).index
    whole = (days > hours.span[0] // 24) & (days < hours.span[1] // 24)
    alerted = np.zeros(count, dtype=bool)
    for fold in range(_FOLDS):
        held_out = np.arange(count) * _FOLDS // count == fold
        alerted |= daily.alerted(held_out)
        if repeats:
            limits = Limits.learn(repeats.take(~held_out)) if (repeats.values[~held_out] > 0).any() else None
            alerted |= held_out & (limits.above(repeats) if limits else repeats.values > 0)
        if volume := Volume.learn(hours, without=days[held_out[period]]):
            off = volume.is_off(rows, np.array(volume.usual)[days % len(volume.usual)])
            alerted[period[off & whole & held_out[period]]] = True
    return alerted
