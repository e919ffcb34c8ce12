"""Fitting: learning a plan, and keeping its table as the history that later loads are compared with."""

from typing import NamedTuple

from oddrow.checks.repeats import RepeatSearch
from oddrow.engine.across import Across
from oddrow.engine.learning import learn
from oddrow.engine.marking import Marker
from oddrow.engine.source import Source
from oddrow.model.plan import Plan
from oddrow.settings import Settings


class Fitted(NamedTuple):
    plan: Plan
    across: Across
    """What a scan would have found across the rows of the history."""

    @property
    def notices(self) -> list[str]:
        time = self.plan.schema.time
        if time is None or self.plan.settings.time is not None:
            return []
        return [f"{time!r} is taken as the time of each row. If that is another column, name it with --time."]


def fit_plan(source: Source, settings: Settings) -> Fitted:
    plan, _, sample = learn(source, settings)
    marker = Marker(plan.schema, RepeatSearch.of(plan.schema, plan.settings))
    across = Across(
        plan, marker, source.marks(marker), source.columns, sample.table_rows, lambda: sample, False
    )
    return Fitted(across.with_history(), across)
