"""Alerts about the columns of a load: at most one for each, the most specific."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from oddrow.checks.loads.limits import ALL, share_of
from oddrow.checks.loads.periods import Periods
from oddrow.checks.loads.profile import MISSED_ROWS, Level, Profile, breaches, order_share
from oddrow.checks.loads.statistics import Statistic, Statistics, measure, unknown_levels
from oddrow.checks.sampled import Sampled, SampledColumn, as_percent, quoted, rough
from oddrow.columns.category import HIDDEN, Category
from oddrow.columns.moving import Moving
from oddrow.columns.schema import ParsedColumn
from oddrow.core.alerts import Alert, AlertCheck
from oddrow.core.arrays import Bools
from oddrow.core.cached import cached_property
from oddrow.core.display import counted
from oddrow.detectors.scales import MAX_EXPONENT

_MOST_SWAPS_TRIED = 100
"""Bounds the time, since each pair of columns is read and measured again."""
_MANY_LEVELS = 100
"""Among fewer levels, short cells that are all known levels show a change of mix, and not a cut."""
_RENAMED_WITHIN = 4
"""A new level may be an absent one if its rows are within this factor of what that one usually has."""


def column_alerts(profile: Profile, load: Sampled) -> list[Alert]:
    moving = load.schema.moving_by_name
    found = {c.name: _Comparison(profile, c, moving.get(c.name)).alert() for c in load.columns()}
    alerts = {name: alert for name, alert in found.items() if alert}
    swapped: set[str] = set()
    for pair in islice(_suspected_swaps(profile, load, alerts), _MOST_SWAPS_TRIED):
        if swapped.isdisjoint(pair) and _fits(profile, load, *pair) and _fits(profile, load, *pair[::-1]):
            swapped.update(pair)
            alerts |= {a: _swapped(load[a], load[b]) for a, b in (pair, pair[::-1])}
    return list(alerts.values())


def _suspected_swaps(profile: Profile, load: Sampled, alerts: dict[str, Alert]) -> Iterator[tuple[str, str]]:
    yield from combinations([name for name, alert in alerts.items() if alert.check != AlertCheck.BLANK], 2)
    for larger, smaller, limits in profile.orders:
        share = order_share(load[larger].encoded, load[smaller].encoded, Periods.one(len(load)))
        turned = share._replace(values=ALL - share.values)
        if limits.below(share)[0] and share_of(share.values[0]) < 0.5 and not limits.below(turned)[0]:
            yield larger, smaller


def _fits(profile: Profile, load: Sampled, name: str, other: str) -> bool:
    """Whether the cells of `other` would raise no alert as the column `name`."""
    column, cells = load.schema[name], load[other].parsed.cells
    as_own = SampledColumn(column, ParsedColumn(cells, column.read(cells)), load.table_rows)
    return _Comparison(profile, as_own, load.schema.moving_by_name.get(name)).alert() is None


def _swapped(cells: SampledColumn, other: SampledColumn) -> Alert:
    now, usual = (
        quoted(c.commonest(~c.blank).text) if not c.blank.all() else "blanks" for c in (cells, other)
    )
    message = f"{cells.name} seems swapped with {other.name}: it holds values such as {now}, usually {usual}"
    return Alert(AlertCheck.SWAPPED, cells.name, cells.table_rows, message)


@dataclass(frozen=True)
class _Comparison:
    """One column of a load beside its history."""

    profile: Profile
    cells: SampledColumn
    moving: Moving | None

    def alert(self) -> Alert | None:
        checks = (
            self._blank,
            self._unreadable,
            self._cut,
            self._renamed,
            self._constant,
            self._new,
            self._lost,
            self._scale,
            self._sign,
            self._mix,
        )
        return next(filter(None, (check() for check in checks)), None)

    @cached_property
    def _unknown(self) -> Bools:
        unknown = unknown_levels(self.cells)
        return np.zeros(len(self.cells), dtype=bool) if unknown is None else unknown

    @cached_property
    def _statistics(self) -> Statistics:
        return measure(self.cells, Periods.one(len(self.cells)), self.moving, unknown_levels(self.cells))

    @cached_property
    def _filled(self) -> int:
        return int(np.count_nonzero(~self.cells.blank))

    def _breached(self, statistic: Statistic) -> bool:
        limits, measured = (
            self.profile.limits[self.cells.name].get(statistic),
            self._statistics.get(statistic),
        )
        return bool(limits and measured and breaches(statistic, limits, measured, bool(self.moving))[0])

    def _figures(self, statistic: Statistic) -> tuple[float, float]:
        """The actual and the usual one."""
        measured, limits = self._statistics[statistic], self.profile.limits[self.cells.name][statistic]
        undo = share_of if measured.is_share else math.exp
        return undo(float(measured.values[0])), undo(limits.usual)

    def _alert(self, check: AlertCheck, rows: float, words: str) -> Alert:
        return Alert(check, self.cells.name, self.cells.in_table(rows), f"{self.cells.name} {words}")

    def _share(
        self, check: AlertCheck, statistic: Statistic, words: str, example: Bools | None = None
    ) -> Alert:
        actual, usual = self._figures(statistic)
        rows = actual * (len(self.cells) if statistic is Statistic.BLANK else self._filled)
        words += f" in {as_percent(actual)} of rows, usually {as_percent(usual)}"
        if example is not None and example.any():
            words += f"; one is {quoted(self.cells.commonest(example).text)}"
        return self._alert(check, rows, words)

    def _blank(self) -> Alert | None:
        return (
            self._share(AlertCheck.BLANK, Statistic.BLANK, "is blank")
            if self._breached(Statistic.BLANK)
            else None
        )

    def _unreadable(self) -> Alert | None:
        if not self._breached(Statistic.MISFIT):
            return None
        cells = self.cells
        expected = cells.column.complain(cells.commonest(cells.misfit).text).expected
        return self._share(AlertCheck.UNREADABLE, Statistic.MISFIT, f"lacks {expected}", cells.misfit)

    def _cut(self) -> Alert | None:
        if not self._breached(Statistic.LENGTH):
            return None
        column = self.cells.column
        if isinstance(column, Category) and len(column.levels) < _MANY_LEVELS and not self._unknown.any():
            return None
        actual, usual = self._figures(Statistic.LENGTH)
        words = f"seems cut short: it has up to {counted(round(actual), 'character')}, usually {usual:.0f}"
        return self._alert(AlertCheck.CUT, self._filled, words)

    @cached_property
    def _absent(self) -> list[Level]:
        levels = self.profile.levels.get(self.cells.name, [])
        present = set(np.unique(self.cells.encoded[~self._unknown]).tolist()) if levels else set()
        return [level for level in levels if level.code not in present]

    def _level(self, level: Level | None) -> str:
        text = self.cells.column.show(0, level.code if level else 0)
        if text == HIDDEN:
            return "a common value" if level and level.code else "its commonest value"
        return quoted(text)

    def _renamed(self) -> Alert | None:
        if not self._absent or not self._unknown.any():
            return None
        if self.moving and len(self._absent) > 1:
            return None
        new = self.cells.commonest(self._unknown)
        share = new.rows / self._filled
        old = min(self._absent, key=lambda level: abs(math.log(share / level.usual)))
        if (
            min(new.rows, old.usual * self._filled) < MISSED_ROWS
            or abs(math.log(share / old.usual)) > math.log(_RENAMED_WITHIN)
            or (len(self._absent) > 1 and self._unknown.sum() == self._filled)
        ):
            return None
        words = (
            f"has a new value {quoted(new.text)} in {as_percent(share)} of rows, "
            f"and never {self._level(old)}, which usually has {as_percent(old.usual)}"
        )
        return self._alert(AlertCheck.RENAMED, new.rows, words)

    def _constant(self) -> Alert | None:
        if not self._breached(Statistic.ALIKE):
            return None
        actual, usual = self._figures(Statistic.ALIKE)
        value = self.cells.commonest(~self.cells.blank)
        words = (
            f"is {quoted(value.text)} in {as_percent(actual)} of rows; "
            f"its commonest value usually has {as_percent(usual)}"
        )
        return self._alert(AlertCheck.CONSTANT, value.rows, words)

    def _new(self) -> Alert | None:
        if self._breached(Statistic.NEW):
            return self._share(AlertCheck.NEW, Statistic.NEW, "has new values", self._unknown)
        if self._breached(Statistic.NEWCOMER):
            words = f"has a single new value, {quoted(self.cells.commonest(self._unknown).text)},"
            return self._share(AlertCheck.NEW, Statistic.NEWCOMER, words)
        if self._breached(Statistic.STRAY):
            words = f"has a malformed value, {quoted(self.cells.commonest(self.cells.misfit).text)},"
            return self._share(AlertCheck.NEW, Statistic.STRAY, words)
        return None

    def _lost(self) -> Alert | None:
        missed = [level for level in self._absent if level.least * self._filled >= MISSED_ROWS]
        if self.moving or not missed:
            return None
        words = f"is never {self._level(missed[0])}, which usually has {as_percent(missed[0].usual)} of rows"
        if len(missed) > 1:
            words += f", and lacks {counted(len(missed) - 1, 'other common value')}"
        return self._alert(AlertCheck.LOST, sum(level.usual for level in missed) * self._filled, words)

    def _scale(self) -> Alert | None:
        if self._breached(Statistic.BEYOND) and self.moving:
            actual = float(np.nanmedian(self.cells.encoded))
            words = f"is typically {rough(actual)}, too far from {rough(self.moving.recent)} to have moved on"
            return self._alert(AlertCheck.SCALE, self._filled, words)
        if not self._breached(Statistic.SIZE):
            return None
        actual, usual = self._figures(Statistic.SIZE)
        change = f"{rough(math.exp(min(abs(math.log(actual) - math.log(usual)), MAX_EXPONENT)))} times"
        words = (
            f"is {change} {'larger' if actual > usual else 'smaller'} than usual: "
            f"its typical size is {rough(actual)}, usually {rough(usual)}"
        )
        return self._alert(AlertCheck.SCALE, self._filled, words)

    def _sign(self) -> Alert | None:
        if not self._breached(Statistic.NEGATIVE):
            return None
        return self._share(AlertCheck.SIGN, Statistic.NEGATIVE, "is negative")

    def _mix(self) -> Alert | None:
        if not self._breached(Statistic.LEADER):
            return None
        return self._share(AlertCheck.MIX, Statistic.LEADER, f"is {self._level(None)}")
