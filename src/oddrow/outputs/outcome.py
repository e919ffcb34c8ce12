"""A finished run, as people and programs are told of it."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.checks.entities import MOST_ENTITIES
from oddrow.checks.repeats import RepeatSearch
from oddrow.columns.cells import Cells
from oddrow.columns.number import Number
from oddrow.core.alerts import Alert
from oddrow.core.arrays import Floats
from oddrow.core.batches import pick
from oddrow.core.display import counted
from oddrow.core.findings import Cause
from oddrow.detectors.scales import HUGE
from oddrow.engine.local import Run
from oddrow.engine.summary import Summary
from oddrow.model.plan import Plan
from oddrow.tables import Table

ROWS_SHOWN, _MOST_ROWS_SHOWN = 10, 50
"""Lines of the terminal's list: by default, and with --top."""
_LISTED_SEPARATELY = [
    cause.value
    for cause in (Cause.HIGH, Cause.LOW, Cause.EARLY, Cause.LATE, Cause.UNEXPECTED, Cause.COMBINATION)
]
"""Causes that name no particular slip, so that one row cannot stand for the rest of its group."""


@dataclass(frozen=True)
class Outcome:
    run: Run
    summary: Summary
    output_notices: list[str] = field(default_factory=list)
    command: tuple[str, ...] = ()
    """The command that was run, without its outputs or any password. Empty in Python."""

    @property
    def table(self) -> Table:
        return self.run.source.table

    @property
    def plan(self) -> Plan:
        return self.run.scorer.plan

    @property
    def identifier(self) -> str | None:
        return identifier_of(self.run)

    @property
    def amount(self) -> str | None:
        return amount_in_focus(self.plan)

    @property
    def notices(self) -> list[str]:
        """What was assumed, skipped or worth a warning."""
        notices, summary, quota = list(self.table.notices), self.summary, self.run.quota
        if quota.top is not None and summary.flagged < quota.most(summary.rows):
            bound, verdicts = "this method's upper bound on the number of outliers", self.plan.verdicts
            why = f"that is {bound}"
            if verdicts is not None and len(verdicts.fine):
                is_bounded = self.plan.scorer.floor() > -np.inf
                why = "the others are marked fine" + f", or are beyond {bound}" * is_bounded
            notices.append(
                f"Only {summary.flagged:,} of the {quota.top:,} rows asked for are flagged: {why}."
            )
        if self.entities is not None and len(self.entities) == MOST_ENTITIES:
            notices.append(
                f"Of the entities in --by, only the {MOST_ENTITIES:,} with the most rows are ranked."
            )
        return notices + self.output_notices

    @property
    def alerts(self) -> list[Alert]:
        return self.summary.across.alerts

    @property
    def entities(self) -> pl.DataFrame | None:
        """With `by`: that column, rows, flagged, score and reason, with the oddest first."""
        return self.summary.across.entities

    @cached_property
    def repeats(self) -> pl.DataFrame:
        """The first sets of repeats: group; their first row, file and line; rows, at_stake and reason."""
        across = self.summary.across
        return across.repeats.largest(across.marks) if across.repeats else pl.DataFrame()

    def repeat_findings(self) -> Iterator[pl.DataFrame]:
        """A finding for every row of every set of repeats, set by set."""
        if repeats := self.summary.across.repeats:
            for members in filter(len, self.summary.store.stream(repeats.members)):
                findings = repeats.findings(members).drop("id")
                yield findings if findings["file"].count() else findings.drop("file")

    @property
    def verdicts(self) -> str:
        """Such as "after verdicts on 30 rows (12 real, 18 fine)". Empty if there are none."""
        if (verdicts := self.plan.verdicts) is None:
            return ""
        real, fine = len(verdicts.real), len(verdicts.fine)
        return f"after verdicts on {counted(real + fine, 'row')} ({real:,} real, {fine:,} fine)"

    def command_line(self, *more: str) -> str:
        """`command` and further arguments, quoted for this system's shell."""
        return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([*self.command, *more])

    def headline(self) -> list[str]:
        rows, flagged = self.summary.rows, self.summary.flagged
        return [
            f"{self.table.name}: {counted(rows, 'row')}, {self.plan.schema.summary()}",
            ", ".join(filter(None, [f"{counted(flagged, 'row')} flagged", self.verdicts])),
        ]

    def highest(self) -> pl.DataFrame:
        """The rows to list: file, line or row, id (if any), score, is_outlier, column, reason, rows."""
        if (kept := self.summary.highest) is None:
            return pl.DataFrame()
        scorer, listed = self.run.scorer, self._listed(kept.rows)
        cells, rows = pick(kept.cells, listed["place"].to_numpy()), kept.rows[listed["place"]]
        if not rows["is_outlier"].all():  # Only flagged rows have been put into words.
            checked = scorer.score(cells)
            described = scorer.describe(checked, np.arange(len(cells)))
            rows = rows.with_columns(
                column=pl.Series([row[0].finding.column for row in described]),
                reason=pl.Series(
                    [checked.with_remark(at, scorer.reason(row)) for at, row in enumerate(described)]
                ),
            )
        ids = {"id": pl.Series(Cells.of(cells[self.identifier]).row_text())} if self.identifier else {}
        return rows.select(*["file"] * ("file" in rows), "line" if "line" in rows else "row").with_columns(
            **ids,
            score=rows["score"],
            is_outlier=rows["is_outlier"],
            column=rows["column"],
            reason=rows["reason"],
            rows=listed["rows"],
        )

    def _listed(self, kept: pl.DataFrame) -> pl.DataFrame:
        """The `place` of each row to list, and the flagged `rows` that it stands for."""
        top, rows = self.run.quota.top, kept.with_row_index("place")
        if top or not self.summary.flagged:
            return rows.head(min(top or ROWS_SHOWN, _MOST_ROWS_SHOWN)).with_columns(
                rows=pl.col("is_outlier").cast(pl.Int64)
            )
        # The first row of each group, and if there is room, further rows where the cause names no slip.
        rank_in_group = pl.int_range(pl.len()).over("group")
        rows = (
            rows.filter("is_outlier")
            .unique(["group", "reason"], keep="first", maintain_order=True)
            .with_columns(rank_in_group=rank_in_group)
            .filter((pl.col("rank_in_group") == 0) | pl.col("cause").is_in(_LISTED_SEPARATELY))
        )
        rows = rows.sort("rank_in_group", "place").head(ROWS_SHOWN).sort("place")
        in_group = pl.col("group").replace_strict(self.summary.groups, return_dtype=pl.Int64)
        return rows.with_columns(
            rows=pl.when(pl.col("rank_in_group") == 0)
            .then(in_group - pl.len().over("group") + 1)
            .otherwise(1)
        )

    def as_dict(self, failed: bool = False) -> dict[str, Any]:
        summary = self.summary
        return {
            "table": self.table.name,
            "method": self.plan.method,
            "rows": summary.rows,
            "flagged": summary.flagged,
            "flagged_share": summary.flagged / max(summary.rows, 1),
            "threshold": summary.threshold,
            "failed": failed,
            "columns": self.plan.schema.kinds,
            "causes": [
                {"column": c, "cause": cause, "rows": n} for (c, cause), n in summary.causes.most_common()
            ],
            "highest": self.highest().to_dicts(),
            "time": self.plan.schema.time,
            "alerts": [alert._asdict() for alert in self.alerts],
            "repeats": self.repeats.head(ROWS_SHOWN).to_dicts(),
            "entities": [] if self.entities is None else self.entities.head(_MOST_ROWS_SHOWN).to_dicts(),
            "notices": self.notices,
        }


def identifier_of(run: Run) -> str | None:
    """The column that names a row."""
    plan = run.scorer.plan
    return plan.settings.id if plan.settings.id in run.source.columns else plan.schema.identifier


def amount_in_focus(plan: Plan) -> str | None:
    """The number whose value a flagged row puts at stake. It is the same for repeats."""
    return RepeatSearch.of(plan.schema, plan.settings).amount


def stakes(plan: Plan, amount: str, cells: pa.RecordBatch) -> Floats:
    """Each row's amount without its sign, and 0 where it has none."""
    column = cast(Number, plan.schema[amount])
    own = Cells.of(cells[amount]).without(column.missing)
    return own.spread(np.abs(np.nan_to_num(column.parse(own), posinf=0, neginf=0)).clip(max=HUGE))
