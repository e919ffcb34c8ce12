"""Recognising, from a history, the columns that move on: meter readings, seasons, months, new products."""

import re
from collections.abc import Mapping
from datetime import date, timedelta

import numpy as np
import polars as pl

from oddrow.columns import names
from oddrow.columns.category import Category
from oddrow.columns.dates import FIRST_DAY, LAST_DAY, MONTH_STARTS
from oddrow.columns.moving import Moving
from oddrow.columns.number import Number
from oddrow.columns.schema import ParsedColumn, Schema
from oddrow.columns.timeline import days_of
from oddrow.core.arrays import Floats, Ints

# These numbers are judgements unless they are derived. None is fitted. A column that is wrongly taken to move
# on hides faults in later rows, and one that is missed gives false findings.
_MOST_ROWS, _MOST_GROUPINGS, _MOST_COMPARED = 20_000, 8, 30
"""To bound the time: rows, categories that may name a meter, and numbers compared with each category."""
_FEWEST_ROWS, _FEWEST_STEPS = 30, 20
"""Fewer may show a trend by chance."""
_RANGE, _FAMILIAR = (0.02, 0.98), (0.1, 0.9)
"""Quantiles: a number's range without strays, and the part in which a seasonal one has comparable rows."""
_RECENT_ONE_IN = 10
"""The recent value is the median of the last tenth of the rows."""
_CONSTANT_RANGE = 5
"""Stands in for the range of a number that never changed, such as the year."""
_LARGEST = 1e100
"""Numbers are clipped to this, so that no arithmetic on them overflows."""
_STEADY = 0.95
"""The share of its steps that go one way, in a reading that is reset or mistyped now and then."""
_STEADY_REACH, _SEASONAL_REACH = 12, 3
"""The horizon, in ranges of the history: a month's readings last a year, and a winter's cover the summer."""
_BLOCKS, _SEASONAL = 6, 0.1
"""A number is seasonal if this share of its variance lies between so many stretches of the history. Ninety
days with independent means and no season would give 5 / 90, about half of it."""
_BY_CHANCE = 30
"""Rows times that share is the Kruskal-Wallis statistic. Chance passes this about once in 70,000 columns."""
_RUN_CHANGES = 0.25
"""Values come in runs if neighbouring rows differ at most this share as often as distant rows do."""
_PASSING_ONE_IN = 6
"""Levels succeed each other if half the last third of the rows, a sixth of all, have a new one."""
_TURNOVER, _TURNOVER_ROWS = 2.0, 10
"""Later rows must be this many times as often new as shuffled rows are, plus so many rows against chance."""
_MANY_LEVELS = 20
"""Only a list this long, as of products or flights, is expected to give its levels new numbers."""
_FEWEST_FOR_RANGE, _FEWEST_CHANGED_LEVELS = 5, 5
"""The rows that give a level a range, and the levels that must leave theirs: one says nothing of the rest."""
_OPEN_LEVELS = 5
"""A shorter list is a fixed one, even if it has gained a level."""
_CHANGED = 0.05
"""The share of late rows, beyond chance, whose level has come to stand for something else."""
_CALENDAR_NAMES = {"year", "yr", "fy", "month", "mon", "mnth", "quarter", "qtr", "week", "season", "period"}
_CALENDAR_WORD = re.compile(
    rf"(?i)\s*(?:(?:{MONTH_STARTS})[a-zé]{{0,6}}|q[1-4]|winter|spring|summer|autumn|fall)\W*\d*\s*"
)


def moving_columns(schema: Schema, sample: Mapping[str, ParsedColumn]) -> tuple[Moving, ...]:
    if schema.time is None:
        return ()
    days = days_of(sample[schema.time])
    # Rows of the same instant are shuffled, or the order of the file would pass for that of time.
    rows = np.lexsort((np.random.default_rng(0).random(len(days)), days))[: np.count_nonzero(~np.isnan(days))]
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    if len(rows) < _FEWEST_ROWS:
        return ()
    columns = [c for c in schema.by_name if isinstance(c, Number | Category) and c.features]
    values = {c.name: sample[c.name].cells.spread(sample[c.name].reading.features[0])[rows] for c in columns}
    categories = sorted((c for c in columns if isinstance(c, Category)), key=lambda c: -len(c.levels))
    groupings = [np.zeros(len(rows)), *(values[c.name] for c in categories[:_MOST_GROUPINGS])]
    steps = [_steps(groups, days[rows]) for groups in groupings]

    found = {
        c.name: _moving_number(c.name, values[c.name], days[rows], steps)
        for c in columns
        if isinstance(c, Number)
    }
    settled = [values[name] for name, moving in found.items() if not moving][:_MOST_COMPARED]
    found |= {c.name: _moving_category(c, values[c.name], days[rows], settled) for c in categories}
    return tuple(filter(None, (found[column.name] for column in columns)))


def _steps(groups: Floats, days: Floats) -> tuple[Ints, Ints]:
    """Pairs of rows that follow each other in time within a group, such as the readings of one meter."""
    order = np.argsort(groups, kind="stable")
    before, after = order[:-1], order[1:]
    follows = (groups[before] == groups[after]) & (days[before] < days[after])
    return before[follows], after[follows]


def _moving_number(name: str, values: Floats, days: Floats, steps: list[tuple[Ints, Ints]]) -> Moving | None:
    values = values.clip(-_LARGEST, _LARGEST)
    known = values[~np.isnan(values)]
    if len(known) < _FEWEST_ROWS:
        return None
    low, high = map(float, np.quantile(known, _RANGE))
    recent = float(np.quantile(known[-len(known) // _RECENT_ONE_IN :], 0.5, method="nearest"))
    if _is_calendar_number(name, known, days) or any(_is_steady(values[b] - values[a]) for a, b in steps):
        reach = _STEADY_REACH * (high - low or _CONSTANT_RANGE)
        return Moving(name=name, recent=recent, horizon=(min(low, max(low - reach, 0)), high + reach))
    if _between_blocks(known) < max(_SEASONAL, _BY_CHANCE / len(known)):
        return None
    reach, (first, last) = _SEASONAL_REACH * (high - low), map(float, np.quantile(known, _FAMILIAR))
    return Moving(
        name=name,
        recent=float(np.quantile(known, 0.5, method="nearest")),
        familiar=(first, last),
        horizon=(low - reach, high + reach),
    )


def _is_steady(changes: Floats) -> bool:
    up, down = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    return bool(up + down >= _FEWEST_STEPS and max(up, down) >= _STEADY * (up + down))


def _is_calendar_number(name: str, known: Floats, days: Floats) -> bool:
    """The year, month or week. It may never have changed in a short history."""
    year = (date(1970, 1, 1) + timedelta(float(np.clip(np.median(days), FIRST_DAY, LAST_DAY)))).year
    if (known == year).all():
        return True
    return bool(_CALENDAR_NAMES & {*names.words(name)}) and _comes_in_runs(known)


def _comes_in_runs(values: Floats) -> bool:
    """Whether each value holds for a stretch of time, as a month does."""
    distant = np.roll(values, len(values) // 3)
    return bool(np.mean(values[1:] != values[:-1]) <= _RUN_CHANGES * np.mean(values != distant))


def _between_blocks(known: Floats) -> float:
    """The share of the variance of the ranks that lies between stretches of time."""
    ranks = pl.Series(known).rank().to_numpy()
    means = [block.mean() for block in np.array_split(ranks, _BLOCKS)]
    return float(np.var(means) / ranks.var()) if np.ptp(ranks) else 0.0


def _moving_category(column: Category, values: Floats, days: Floats, numbers: list[Floats]) -> Moving | None:
    codes = values[values < len(column.levels)].astype(np.int64)
    if len(codes) < _FEWEST_ROWS:
        return None
    named = bool(_CALENDAR_NAMES & {*names.words(column.name)})
    if len(column.levels) == 1:
        year = column.levels[0].isdecimal() and _is_calendar_number(
            "", np.array([float(column.levels[0])]), days
        )
        return Moving(name=column.name, recent=0) if named or year or _are_calendar_words(column) else None
    shuffled = np.random.default_rng(0).permutation(codes)
    # Two levels that follow each other once are more often a change of policy than a calendar.
    passing = _new_rows(codes, 2) >= len(codes) / _PASSING_ONE_IN and len(column.levels) > 2
    if (named or passing or _are_calendar_words(column)) and _comes_in_runs(codes.astype(float)):
        return Moving(name=column.name, recent=0)
    if len(column.levels) >= _MANY_LEVELS and any(_changes_meaning(values, own) for own in numbers):
        return Moving(name=column.name, recent=0, familiar=(0, -1))
    if len(column.levels) >= _OPEN_LEVELS and any(
        _new_rows(codes, n) >= _TURNOVER * _new_rows(shuffled, n) + _TURNOVER_ROWS for n in (1, 2)
    ):
        return Moving(name=column.name, recent=0, familiar=(0, len(column.levels) - 1))
    return None


def _changes_meaning(codes: Floats, numbers: Floats) -> bool:
    """Whether levels are given new numbers as time passes: flights new times, and goods new prices."""
    known = ~np.isnan(codes + numbers)
    levels, values = codes[known].astype(np.int64), numbers[known].clip(-_LARGEST, _LARGEST)

    def strayed(rows: Ints) -> float:
        """The share of the last quarter that is over a range's width outside its level's early range."""
        early, late = rows[: len(rows) // 2], rows[3 * len(rows) // 4 :]
        low, high = np.full(levels.max() + 1, np.inf), np.full(levels.max() + 1, -np.inf)
        np.minimum.at(low, levels[early], values[early])
        np.maximum.at(high, levels[early], values[early])
        late = late[np.bincount(levels[early], minlength=len(low))[levels[late]] >= _FEWEST_FOR_RANGE]
        low, high = low[levels[late]], high[levels[late]]
        far = (values[late] < 2 * low - high) | (values[late] > 2 * high - low)
        return float(far.mean()) if len(np.unique(levels[late][far])) >= _FEWEST_CHANGED_LEVELS else 0.0

    if len(levels) < _FEWEST_ROWS or (in_time := strayed(np.arange(len(levels)))) < _CHANGED:
        return False
    return in_time >= _CHANGED + _TURNOVER * strayed(np.random.default_rng(0).permutation(len(levels)))


def _are_calendar_words(column: Category) -> bool:
    return all(map(_CALENDAR_WORD.fullmatch, column.levels))


def _new_rows(codes: Ints, thirds: int) -> int:
    """The rows whose level does not occur in the first `thirds` thirds of the rows."""
    earlier, later = np.split(codes, [thirds * len(codes) // 3])
    return int(np.count_nonzero(~np.isin(later, earlier)))
