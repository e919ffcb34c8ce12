"""How many rows a stretch of time should have, and which days: alerts for a short, stale or broken load."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from oddrow.checks.loads.limits import ERRORS, WIDENING
from oddrow.checks.sampled import as_percent, rough
from oddrow.columns.datetime import spell_instant
from oddrow.core.alerts import Alert, AlertCheck
from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.core.cached import cached_property
from oddrow.core.display import counted

HOUR_ROUNDING = 1e-6
"""Dates are fractions of days, so a full hour can come out just short of itself. This adds 3.6 ms."""
_FEWEST_STEPS = 5
"""The periods from which a history shows how many rows to expect: a working week."""
_RECENT_DAYS, _RECENT_STEPS = 91, 12
"""Tables grow, so the rows to expect are those of the last quarter, or of the last twelve longer periods."""
_MONTH = 28
"""If dates are typically so many days apart, a period is that gap and not a day."""
_HOURS_A_DAY = 4
"""With rows in so many hours of an average day, they come throughout it and not in a nightly batch."""
_QUANTILES = (0.01, 0.1, 0.99)
"""Of log(rows / usual). Holidays are as quiet as a load that was cut short, so only the dips that a tenth of
the periods have widen the lower limit."""
_LEAST_EFFECT, _RANGES = (0.6, 1.5), 3
"""A limit is at least three times that 1% to 99% range away, within these bounds on a log scale: just short
of half or double for a steady table, and 4.5 times for an unsteady one."""
_STRAY, _CORE = 0.2, (0.05, 0.95)
"""A day is outside a table's span if it has under a fifth of a busy day's rows, or lies further from these
quantiles of the dates than they do from each other. So a few late or misdated rows do not stretch it."""
_FEW_ROWS, _BUSY = 5, 0.9
"""The median of fewer rows a day is often 0. A mean is taken instead, clipped 5 rows above this quantile."""
_BURST, _BURST_ROWS = 8, 50
"""The least times the usual, and the least rows. It is under 10 so that a tenfold day is not missed."""
_BURST_DAYS, _BURST_WEEKS = 14, 3
"""The fewest days that show what is usual, and the fewest of one weekday that show what is usual for it."""
_RIVAL, _MOST_RIVALS, _DAYS_A_RIVAL = 3, 2, 100
"""Busy days are a habit if more than two, and more than one in 100, are within 3 times of the busiest."""
_SURE_ROWS = 10
"""A day that usually has so many rows is empty by chance once in 20,000."""


@dataclass(frozen=True)
class Hours:
    """The rows of a table in each hour that has any."""

    hours: Ints
    """Since 1970, in order. A date with no time of day is at hour 0."""
    rows: Ints

    @cached_property
    def by_day(self) -> tuple[Ints, Ints]:
        days, places = np.unique(self.hours // 24, return_inverse=True)
        return days, np.bincount(places, self.rows).astype(np.int64)

    def quantile(self, share: float) -> int:
        return int(self.hours[np.searchsorted(np.cumsum(self.rows), share * self.rows.sum())])

    @cached_property
    def span(self) -> tuple[int, int]:
        """The first and last hour, without the few rows that are dated far from the others."""
        days, rows = self.by_day
        busy = rows >= _STRAY * np.median(rows[np.argsort(-rows)[: max(1, round(rows.sum() / rows.max()))]])
        low, high = (self.quantile(share) // 24 for share in _CORE)
        kept = days[busy & (days >= 2 * low - high - 1) & (days <= 2 * high - low + 1)]
        first, last = (kept[0], kept[-1]) if len(kept) else (low, high)
        inside = self.hours[(self.hours // 24 >= first) & (self.hours // 24 <= last)]
        return int(inside[0]), int(inside[-1])

    @property
    def length(self) -> int:
        return self.span[1] - self.span[0] + 1


class Volume(msgspec.Struct, frozen=True):
    step: float
    """Days from one period to the next: 1, or that of a table with one date in each month or year."""
    usual: list[float]
    """Rows in a period. If that is a day, there are seven, from Thursday on."""
    below: float
    above: float
    """The logarithms of the factors by which a load may differ from them."""
    longest_gap: int
    """The most periods in a row that should have had rows, and had none."""
    by_hour: list[float]
    """The share of a day's rows in each of its hours. Empty unless rows come throughout the day."""

    @classmethod
    def learn(cls, table: Hours, without: Ints | None = None) -> Self | None:
        """None for too short a history. The days in `without` play no part."""
        step = _step(table)
        days, rows = _periods(table, step)
        kept = ~np.isin(days, [] if without is None else without)
        if kept.sum() < _FEWEST_STEPS:
            return None
        kept[[0, -1]] &= kept.sum() < 2 * _FEWEST_STEPS  # The first and last may be incomplete.
        days, rows = days[kept], rows[kept]
        recent = days >= days[-1] - max(_RECENT_DAYS, _RECENT_STEPS * step)
        weekly = step == 1 and all(np.count_nonzero(days[recent] % 7 == day) for day in range(7))
        usual = [
            _typical(rows[recent & ((days % 7 == day) | (not weekly))])
            for day in range(7 if step == 1 else 1)
        ]
        expected = np.array(usual)[days % len(usual)]
        ratios = np.log((rows + 1) / (expected + 1))[rows > 0]
        low, dip, high = np.quantile(np.append(ratios, 0), _QUANTILES)
        least = float(np.clip(_RANGES * (high - low), *_LEAST_EFFECT))
        by_hour = np.bincount(table.hours % 24, table.rows, 24) / table.rows.sum()
        hourly = step == 1 and len(table.hours) >= _HOURS_A_DAY * len(table.by_day[0])
        return cls(
            step,
            usual,
            max(least, float(-WIDENING * dip)),
            max(least, float(WIDENING * high)),
            _longest_run(rows[expected >= _SURE_ROWS] == 0)[1],
            by_hour.tolist() if hourly else [],
        )

    def alerts(self, load: Hours, time: str) -> Iterator[Alert]:
        (first, _), rows = load.span, int(load.rows.sum())
        if self.step == 1 and load.length <= 24:
            days, found = np.array([load.quantile(0.5) // 24]), np.array([rows])
        else:
            days, found = _periods(load, self.step)
        expected = np.array(self.usual)[days % len(self.usual)]
        sure = expected >= _SURE_ROWS
        start, length = _longest_run(found[sure] == 0)
        if length > WIDENING * self.longest_gap:
            missed = days[sure][start : start + length]
            usual = float(expected[sure][start : start + length].sum())
            message = f"{time} skips {_dates(missed)}: there are no rows, usually {rough(round(usual))}"
            yield Alert(AlertCheck.SKIPPED, time, round(usual), message)
            expected = expected[found > 0]
        # A load that starts in the middle of a day touches one more date than it has days.
        usual = float(expected.sum()) * (
            min(1, math.ceil(load.length / 24) / len(days)) if self.step == 1 else 1
        )
        when = _dates(days)
        if self.by_hour and load.length == 1:
            usual, when = usual * self.by_hour[first % 24], f"the hour from {spell_instant(first / 24)}"
        if self.is_off(np.array(rows), np.array(usual)):
            message = f"The table has {counted(rows, 'row')} for {when}, usually {rough(round(usual))}"
            yield Alert(AlertCheck.ROWS, None, rows, message)

    def is_off(self, rows: Ints, usual: Floats) -> Bools:
        ratio, error = np.log((rows + 1) / (usual + 1)), ERRORS / np.sqrt(usual + 1)
        return np.asarray((ratio - error > self.above) | (ratio + error < -self.below))


def stale(load: Hours, time: str, end: float) -> Iterator[Alert]:
    """If most of the load is no later than `end`, the last day of the history."""
    # The hour in which the history ends may go on in the next load. A date with no time of day may not.
    old = int(load.rows[load.hours < math.floor(end * 24 + HOUR_ROUNDING) + (end % 1 == 0)].sum())
    if 2 * old > load.rows.sum():
        message = (
            f"{time} is no later than the history in {as_percent(old / load.rows.sum())} of rows: "
            f"they are from {_dates(np.array(load.span) // 24)}, "
            f"and it ends on {spell_instant(math.floor(end))}"
        )
        yield Alert(AlertCheck.STALE, time, old, message)


def burst(table: Hours, time: str, lenient: bool = False) -> Iterator[Alert]:
    """The busiest day, if it has many times the rows of others, and is no habit such as a month's end.

    `lenient` also gives a day with half as many, which might be a burst in a part of the table.
    """
    days, rows = table.by_day
    if len(days) < _BURST_DAYS:
        return
    alike = [rows[days % 7 == day] for day in range(7)]
    weekday = np.array([np.median(own) if len(own) >= _BURST_WEEKS else 0 for own in alike])[days % 7]
    usual = np.maximum(weekday, np.median(rows))
    ratios = np.where(rows >= _BURST_ROWS, rows / usual, 0)
    day = int(ratios.argmax())
    rivals = np.count_nonzero(rows / usual > ratios[day] / _RIVAL)
    alone = rivals <= max(_MOST_RIVALS, len(days) / _DAYS_A_RIVAL)
    if ratios[day] >= _BURST / 2 if lenient else ratios[day] >= _BURST and alone and usual[day] >= _FEW_ROWS:
        message = (
            f"{time} is {_dates(days[[day]])} in {rows[day]:,} rows; a day usually has {usual[day]:,.0f}"
        )
        yield Alert(AlertCheck.BURST, time, int(rows[day]), message)


def _step(table: Hours) -> float:
    gaps = np.diff(table.by_day[0])
    gap = float(np.median(gaps)) if len(gaps) else 1
    if gap < _MONTH:
        return 1.0
    # Months differ in length, so the gaps near the median are averaged. One that skips a period is not near.
    return float(gaps[np.abs(gaps - gap) <= gap / 4 + np.abs(gaps - gap).min()].mean())


def _periods(table: Hours, step: float) -> tuple[Ints, Ints]:
    """The day and the rows of every period in the table's span, empty ones too."""
    (days, rows), (first, last) = table.by_day, np.array(table.span) // 24
    inside = (days >= first) & (days <= last)
    found = np.bincount(np.round((days[inside] - first) / step).astype(np.int64), rows[inside])
    return first + np.round(step * np.arange(len(found))).astype(np.int64), found.astype(np.int64)


def _typical(rows: Ints) -> float:
    if (median := np.median(rows)) >= _FEW_ROWS:
        return float(median)
    return float(rows.clip(max=np.quantile(rows, _BUSY) + _FEW_ROWS).mean())


def _longest_run(marked: Bools) -> tuple[int, int]:
    """Its start and its length."""
    starts, ends = np.flatnonzero(np.diff(np.concatenate([[0], marked, [0]]))).reshape(-1, 2).T
    longest = (ends - starts).argmax() if len(starts) else None
    return (0, 0) if longest is None else (int(starts[longest]), int(ends[longest] - starts[longest]))


def _dates(days: Ints) -> str:
    return " to ".join(dict.fromkeys(spell_instant(float(day)) for day in (days[0], days[-1])))
