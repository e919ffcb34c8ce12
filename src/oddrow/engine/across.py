"""What is found across the rows of a table: alerts, repeats and entities, and a history for later loads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import polars as pl

from oddrow.checks.entities import SCHEMA, entity_column
from oddrow.checks.loads.history import History, Totals
from oddrow.checks.loads.volume import Hours, burst
from oddrow.checks.marks import Marks
from oddrow.checks.patterns import pattern_alerts
from oddrow.checks.repeats import Grouping, Repeats
from oddrow.checks.sampled import Sampled, as_percent
from oddrow.checks.wording import listed
from oddrow.columns.inference import OWN_PREFIX
from oddrow.core.alerts import Alert, AlertCheck
from oddrow.core.cached import cached_property
from oddrow.engine.marking import Marker
from oddrow.model.plan import Plan

_FLAGGED_ROWS, _FLAGGED_SHARE, _FLAGGED_TIMES = 10, 0.1, 2
"""The alert `flagged` takes ten odd rows, and twice the history's share of them plus 10%. A judgement:
lower limits would catch milder breakage, but also alert on ordinary drift."""
_MAIN_ONE_IN, _MAIN_COLUMNS = 10, 3
"""That alert names the columns that are blamed for one odd row in ten, up to three. This keeps it short."""
_PATTERN_ROWS_PER_ODD_ROW = 3
"""A pattern in a load is new if the model finds a third as many rows odd. A judgement: asking for all would
miss faults that the model sees only in part, and asking for none would pass chance patterns."""
_MOST_USUAL_REPEATS = 0.5
"""A table that is there twice has half its rows as repeats. That is news only if the history had fewer."""
_PATTERNS_WITHOUT_ODD_ROWS = (AlertCheck.BURST, AlertCheck.LIMIT, AlertCheck.UNREADABLE)


@dataclass(frozen=True)
class Across:
    """Each part is worked out when it is first asked for."""

    plan: Plan
    marker: Marker
    marks: Marks
    columns: list[str]
    rows: int
    draw: Callable[[], Sampled]
    """Gives a sample of the table, if that has rows."""
    new_rows: bool

    @cached_property
    def sample(self) -> Sampled:
        return self.draw()

    @cached_property
    def alerts(self) -> list[Alert]:
        if not self.rows:
            volume = self.plan.history and self.plan.history.volume
            usual = f"; a period of the history has about {max(volume.usual):,.0f}" if volume else ""
            alerts = [Alert(AlertCheck.EMPTY, None, 0, f"The table has no rows{usual}")]
        elif self.new_rows:
            alerts = self._load_alerts(self.sample)
        else:
            alerts = [*self._repeat_alerts(), *self._patterns(self.sample)]
        order = list(AlertCheck)
        return sorted(filter(self._is_wanted, alerts), key=lambda alert: order.index(alert.check))

    @cached_property
    def repeats(self) -> Repeats | None:
        if self.rows < 2 or AlertCheck.REPEAT in self.plan.settings.accept:
            return None
        return self.marker.repeats.find(self._groupings, self.sample) if self._groupings[-1].repeats else None

    @cached_property
    def entities(self) -> pl.DataFrame | None:
        if self.marker.entities:
            return self.marker.entities.rank(self.marks)
        by = self.plan.settings.by
        return None if by is None else pl.DataFrame(schema={entity_column(by): pl.String, **SCHEMA})

    def with_history(self) -> Plan:
        """The plan, with this table as the history that later loads are compared with."""
        totals = Totals(
            self._hours,
            {grouping.name: grouping.by_hour() for grouping in self._groupings if grouping.repeats},
            self.repeats.grouping.name if self.repeats else "exact",
        )
        had = self._patterns(self.sample, lenient=True)
        return replace(self.plan, history=History.learn(self.sample, totals, self.columns, had))

    def _is_wanted(self, alert: Alert) -> bool:
        settings = self.plan.settings
        in_focus = (None, self.plan.schema.time, *settings.focus, *settings.key)
        if settings.focus and alert.column not in in_focus:
            return False
        return alert.check not in (*settings.accept, *settings.column(alert.column or "").accept)

    @cached_property
    def _groupings(self) -> list[Grouping]:
        return self.marker.repeats.groupings(self.marks)

    @cached_property
    def _hours(self) -> Hours | None:
        if self.plan.schema.time is None:
            return None
        sql = "SELECT at_hour, COUNT(*) AS n FROM marks WHERE at_hour IS NOT NULL GROUP BY at_hour"
        hours = self.marks.query(sql).cast(pl.Int64).sort("at_hour")
        return Hours(hours["at_hour"].to_numpy(), hours["n"].to_numpy()) if len(hours) else None

    def _patterns(self, sample: Sampled, lenient: bool = False) -> list[Alert]:
        time = self.plan.schema.time
        return [
            *pattern_alerts(sample, lenient),
            *(burst(self._hours, time, lenient) if self._hours and time else ()),
        ]

    def _load_alerts(self, load: Sampled) -> list[Alert]:
        history = self.plan.history
        alerts = list(self._repeat_alerts())
        if history:
            patterns = [alert for alert in self._patterns(load) if self._is_new(alert, history)]
            # A failed formula is the cause of whatever else has changed in its column.
            failed = {alert.column for alert in patterns if alert.check is AlertCheck.UNREADABLE}
            alerts += [a for a in history.alerts(load, self._hours) if a.column not in failed]
            alerts += self._added(history)
            alerted = {alert.column for alert in alerts}
            alerts += [alert for alert in patterns if alert.column not in alerted]
        return [*alerts, *self._flagged_alert(alerts)]

    def _repeat_alerts(self) -> Iterator[Alert]:
        history, repeats = self.plan.history if self.new_rows else None, self.repeats
        if not history:
            yield from [repeats.alert(self.marks, None)] if repeats else []
            return
        if not repeats and history.volume and "exact" in history.repeats:
            # Where rows repeat by chance, the periods of the history show how many do.
            repeats = Repeats(self.marker.repeats, self._groupings[0], self.rows, 0.0)
        if repeats:
            grouping, usual = repeats.grouping, history.usual_repeats(repeats.grouping.name)
            doubled = grouping.is_all_copies(self.rows) and usual < _MOST_USUAL_REPEATS
            if doubled or history.has_more_repeats(grouping.name, grouping.repeats, self.rows):
                yield repeats.alert(self.marks, usual)

    def _added(self, history: History) -> Iterator[Alert]:
        settings = self.plan.settings
        known = {*history.columns, *settings.key, settings.by, settings.id}
        for name in self.columns:
            if name not in known and not name.startswith(OWN_PREFIX):
                message = f"{name} is a new column, which the history did not have, so it is not checked"
                yield Alert(AlertCheck.ADDED, name, self.rows, message)

    @cached_property
    def _blamed(self) -> dict[str | None, int]:
        """The odd rows that are blamed on each column, most first."""
        names = [*self.plan.schema.names, None]
        blamed = self.marks.query("SELECT blamed, COUNT(*) AS n FROM marks WHERE blamed >= 0 GROUP BY blamed")
        return {names[place]: n for place, n in blamed.sort("n", "blamed", descending=[True, False]).rows()}

    def _is_new(self, pattern: Alert, history: History) -> bool:
        """Whether a pattern of a load was not in the history.

        A small load shows patterns by chance. If one is truly new, the model also finds its cells odd.
        """
        if (pattern.check, pattern.column) in history.had:
            return False
        either = pattern.check is AlertCheck.DEPENDENCY  # Its rows may be blamed on the other column.
        odd = sum(rows for name, rows in self._blamed.items() if either or name == pattern.column)
        return pattern.check in _PATTERNS_WITHOUT_ODD_ROWS or _PATTERN_ROWS_PER_ODD_ROW * odd >= pattern.rows

    def _flagged_alert(self, alerts: list[Alert]) -> Iterator[Alert]:
        """Far more odd rows than in the history, unless the alert of some column accounts for them."""
        of_columns = [alert for alert in alerts if alert.column is not None]
        if self.rows < _FLAGGED_ROWS or any(map(self._is_wanted, of_columns)):
            return
        # An alert that is not shown accounts only for the odd rows of its own column.
        accepted = {alert.column for alert in of_columns}
        blamed = {name: rows for name, rows in self._blamed.items() if name not in accepted}
        odd, usual = sum(blamed.values()), self.plan.training.odd_share
        if odd >= max(_FLAGGED_ROWS, (_FLAGGED_SHARE + _FLAGGED_TIMES * usual) * self.rows):
            main = [name for name, rows in blamed.items() if name and rows >= odd / _MAIN_ONE_IN]
            message = f"{as_percent(odd / self.rows)} of the rows are odd, usually {as_percent(usual)}"
            message += f", mainly in {listed(main[:_MAIN_COLUMNS])}" * bool(main)
            yield Alert(AlertCheck.FLAGGED, next(iter(main), None), odd, message)
