"""What makes xlsx output a working paper: a drop-down for verdicts, the findings, and a summary."""

import json
from collections.abc import Callable, Iterator
from importlib.metadata import version

import msgspec
import polars as pl
import pyarrow as pa

from oddrow.checks.wording import clipped, label
from oddrow.columns.cells import Cells
from oddrow.core.batches import pick
from oddrow.core.display import counted
from oddrow.core.sheet import Formatted, Formatter, Layout, Sheet
from oddrow.engine.local import Run
from oddrow.engine.summary import Scored
from oddrow.engine.verdict_files import NOTE, VERDICT, WORDS
from oddrow.outputs.files import NO_FINDINGS, as_arrow, formatters
from oddrow.outputs.outcome import Outcome, amount_in_focus, identifier_of, stakes

MOST_FINDINGS = 100_000
"""Far more than anyone reads. They are held in memory, to be put in order."""
_MOST_ENTITIES = 1000
_LONGEST_TEXT = 16_000
"""Half of what a cell holds, since some characters count twice."""
_WIDTHS = {
    "column": 18,
    "value": 22,
    "suggestion": 22,
    "group": 26,
    "reason": 100,
    "about": 18,
    "detail": 130,
}
_HOW_TO_REVIEW = (
    "On the sheet oddrow, filter oddrow_is_outlier to TRUE and sort by oddrow_score.",
    f"In {VERDICT}, choose real for a true problem and fine if nothing is wrong. {NOTE} is for you.",
    "Leave the table's own cells as they are, since a row is recognised by them.",
    "Save the workbook, and give it to the next run with --verdicts.",
)


class WorkingPaper:
    def __init__(self, run: Run, outcome: Callable[[], Outcome]) -> None:
        self._run, self._outcome = run, outcome
        self._highest: pl.DataFrame | None = None

    def layout(self) -> Layout:
        widths = {"oddrow_reason": _WIDTHS["reason"], NOTE: 40}
        return Layout(formatters(self._run), widths, {VERDICT: WORDS}, self._sheets)

    def add(self, scored: Scored) -> None:
        places, plan = scored.findings["row"].to_numpy() - scored.first, self._run.scorer.plan
        findings = scored.findings.with_columns(score=scored.rows["score"][places])
        if name := identifier_of(self._run):
            ids = Cells.of(scored.batch.cells[name]).take(places).row_text()
            findings = findings.with_columns(id=pl.Series(ids, dtype=pl.String))
        if amount := amount_in_focus(plan):
            cells = pick(scored.batch.cells.select([amount]), places)
            findings = findings.with_columns(at_stake=stakes(plan, amount, cells))
        every = findings if self._highest is None else pl.concat([self._highest, findings])
        self._highest = every.sort("score", descending=True, maintain_order=True).head(MOST_FINDINGS)

    def _sheets(self) -> Iterator[Sheet]:
        outcome = self._outcome()
        findings, left_out = self._findings(outcome)
        formats = {"score": _as("0.0"), "confidence": _as("0%"), "at_stake": _as("#,##0.00")}
        yield _sheet("findings", findings, formats)
        if outcome.entities is not None:
            yield _sheet("entities", outcome.entities.head(_MOST_ENTITIES), {"score": formats["score"]})
        lines = list(_summary(outcome, left_out))
        yield _sheet("summary", pl.DataFrame(lines, ["about", "detail"], orient="row"), {})

    def _findings(self, outcome: Outcome) -> tuple[pl.DataFrame, int]:
        """Those of cells from the highest row down, then those of repeats; and how many do not fit."""
        found = outcome.summary.findings
        findings = NO_FINDINGS if self._highest is None else self._highest
        for repeats in outcome.repeat_findings():
            found += len(repeats)
            findings = pl.concat([findings, repeats], how="diagonal_relaxed").head(MOST_FINDINGS)
        # Where the table is no file, a row is known by its place, which people count from 1.
        place = "line" if findings["line"].count() else "row"
        order = ("file", place, "id", "score", "at_stake", *NO_FINDINGS.columns[2:])
        findings = findings.with_columns(pl.col("row") + 1).select(name for name in order if name in findings)
        return findings, found - len(findings)


def _summary(outcome: Outcome, left_out: int) -> Iterator[tuple[str, str]]:
    summary, plan, quota = outcome.summary, outcome.plan, outcome.run.quota
    yield "table", outcome.table.name
    yield "rows", f"{counted(summary.rows, 'row')}, {plan.schema.summary()}"
    yield "flagged", outcome.headline()[1]
    for text in [f"{alert.check}: {alert.message}" for alert in outcome.alerts] or ["none"]:
        yield "alert", text
    for (column, cause), rows in summary.causes.most_common():
        yield "cause", f"{column}: {label(cause)} ({rows:,})"
    if left_out:
        yield "left out", f"{left_out:,} lower findings are not in the sheet findings. --findings writes all."
    yield from (("notice", notice) for notice in outcome.notices)
    settings = plan.settings.given("Learning", "Checking", "Notation") | {
        "method": plan.method,
        "seed": plan.settings.seed or 0,
        "time": plan.schema.time,
        "top": quota.top,
        "contamination": quota.contamination,
        "verdicts": [*map(str, outcome.table.other_inputs)] or None,
    }
    for name, value in settings.items():
        if value is not None:
            yield "setting", f"{name} = {json.dumps(msgspec.to_builtins(value), ensure_ascii=False)}"
    if outcome.command:
        yield "command", outcome.command_line()
    yield "version", f"oddrow {version('oddrow')}"
    yield from (("to review", step) for step in _HOW_TO_REVIEW)


def _sheet(name: str, lines: pl.DataFrame, formats: dict[str, Formatter]) -> Sheet:
    texts = [column for column in lines.iter_columns() if column.dtype == pl.String]
    lines = lines.with_columns(
        pl.Series(column.name, [text and clipped(text, _LONGEST_TEXT) for text in column], pl.String)
        for column in texts
    )
    # Formatters are for columns of text.
    lines = lines.cast({name: pl.String for name in formats if name in lines})
    return Sheet(name, as_arrow(lines), formats, _WIDTHS)


def _as(form: str) -> Formatter:
    def formatted(numbers: pa.Array) -> list[Formatted | None]:
        return [None if text is None else Formatted(float(text), form) for text in numbers.to_pylist()]

    return formatted
