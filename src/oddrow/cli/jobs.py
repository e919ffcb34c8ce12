"""What each command does."""

import json as json_module
import math
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from os.path import realpath
from typing import Any

import typer

from oddrow.cli import terminal
from oddrow.columns.schema import Schema
from oddrow.core.alerts import AlertCheck
from oddrow.core.errors import OddrowError
from oddrow.engine.fitting import fit_plan
from oddrow.engine.learning import survey
from oddrow.engine.local import LocalSource, Run, Sink
from oddrow.engine.quota import Quota
from oddrow.model import file
from oddrow.outputs.cleaning import writing_cleaned
from oddrow.outputs.config import starting_config
from oddrow.outputs.files import writing_findings
from oddrow.outputs.outcome import Outcome
from oddrow.outputs.rows import writing_rows
from oddrow.settings import Settings, share
from oddrow.tables import Table, check_destination, check_output

Tables = str | list[str]

_FAILED = 1


@dataclass(frozen=True)
class Request:
    """What `scan` or `score` is asked to make of its findings."""

    fail_above: str | None
    fail_on_alert: bool
    out: str | None
    findings: str | None
    report: str | None
    flagged_only: bool
    raw: bool
    json: bool
    command: tuple[str, ...]

    def __post_init__(self) -> None:
        if [self.json, self.out == "-", self.findings == "-"].count(True) > 1:
            raise OddrowError(
                "Only one of --json, -o - and --findings - can have standard output. Name a file."
            )
        if self.out is None and (self.flagged_only or (self.raw and self.findings is None)):
            raise OddrowError(f"{'--raw' if self.raw else '--flagged-only'} is about OUT. Add -o and a file.")
        self.most_flagged(0)  # Refuses a bad --fail-above before the slow work.

    def failures(self, outcome: Outcome) -> list[str]:
        """Why the table does not pass the gates that were asked for."""
        flagged, rows, alerts, failures = outcome.summary.flagged, outcome.summary.rows, outcome.alerts, []
        if flagged > self.most_flagged(rows):
            failures.append(f"{flagged:,} of {rows:,} rows are flagged: more than {self.fail_above}.")
        if self.fail_above is not None and any(alert.check is AlertCheck.EMPTY for alert in alerts):
            failures.append("The table has no rows, so it does not pass --fail-above.")
        if self.fail_on_alert and alerts:
            failures.append("There is 1 alert." if len(alerts) == 1 else f"There are {len(alerts)} alerts.")
        return failures

    def most_flagged(self, rows: int) -> float:
        """The most flagged rows that pass --fail-above in a table of this size."""
        if self.fail_above is None:
            return math.inf
        if self.fail_above.isdecimal():
            return int(self.fail_above)
        try:
            if 0 <= (most := share(self.fail_above)) <= 1:
                return Quota(contamination=most).most(rows)
        except ValueError:
            pass
        raise OddrowError(
            f"--fail-above is {self.fail_above!r}, which is not a share. Write it as 0.02 or 2%."
        )


def scan(tables: Tables, settings: Settings, **request: Any) -> None:
    _check(tables, settings, Request(**request), None, lambda source: Run.scan(source, settings))


def score(tables: Tables, settings: Settings, model: str, **request: Any) -> None:
    plan = file.load(model)
    _check(tables, settings, Request(**request), model, lambda source: Run.score(plan, source, settings))


def clean(
    tables: Tables, settings: Settings, out: str, changes: str | None, model: str | None, raw: bool
) -> None:
    if out == changes == "-":
        raise OddrowError("Only one of -o - and --changes - can have standard output. Name a file.")
    plan, notices = model and file.load(model), list[str]()
    counts: Counter[tuple[str, str]] = Counter()
    with terminal.progress() as progress:
        source = LocalSource.open(tables, settings, progress)
        _check_outputs(source.table, [out, changes], None, model)
        run = Run.score(plan, source, settings) if plan else Run.scan(source, settings)
        with writing_cleaned(out, changes, run, notices.append, raw, counts) as sink:
            outcome = Outcome(run, run.execute([sink]), notices)
    terminal.show_changes(
        outcome, counts, [path for path in (out, changes) if path and path != "-"], "-" in (out, changes)
    )
    terminal.tell_notices(outcome.notices)


def fit(tables: Tables, settings: Settings, model: str, like: str | None, json: bool) -> None:
    settings = settings if like is None else settings.like(file.load(like).settings)
    with terminal.progress() as progress:
        source = LocalSource.open(tables, settings, progress)
        check_destination(model, source.table)
        fitted = fit_plan(source, settings)
        plan, alerts = fitted.plan, fitted.across.alerts
    file.save(plan, model)
    rows = plan.training.table_rows
    notices, replay = [*source.table.notices, *fitted.notices], plan.history and plan.history.replay
    terminal.tell_notices(notices)
    if json:
        history = {
            "time": plan.schema.time,
            "moving": list(plan.schema.moving_by_name),
            "replay": replay._asdict() if replay else None,
            "alerts": [alert._asdict() for alert in alerts],
        }
        _print_schema(
            source.table, plan.schema, rows, method=plan.method, model=model, notices=notices, **history
        )
        return
    terminal.say(f"{source.name}: {rows:,} rows, {plan.schema.summary()}")
    terminal.say(f"Expect about {plan.training.odd_share:.1%} of new rows like these to be flagged")
    terminal.show_history(plan, alerts)
    terminal.say(f"Saved the model as {model}")


def schema(tables: Tables, settings: Settings, json: bool, toml: bool) -> None:
    if json and toml:
        raise OddrowError("Give --json or --toml, not both.")
    with terminal.progress() as progress:
        source = LocalSource.open(tables, settings, progress)
        found, _, rows = survey(source, settings)
    terminal.tell_notices(source.table.notices)
    if json:
        _print_schema(source.table, found, rows)
    elif toml:
        terminal.emit(starting_config(found, settings))
    else:
        terminal.say(f"{source.name}: {rows:,} rows, {found.summary()}")
        terminal.show(["column", "kind", "why"], found.to_frame().rows())


def _check_outputs(table: Table, tables: list[str | None], page: str | None, model: str | None) -> None:
    """Refuse now what would otherwise fail, or do harm, after the slow work."""
    for path in filter(None, tables):
        check_output(path, table)
    if page is not None:
        check_destination(page, table)
    paths = [realpath(path) for path in (*tables, page, model) if path]
    if len(set(paths)) < len(paths):
        raise OddrowError("The model and the outputs must be different files. Give each its own name.")


def _print_schema(table: Table, found: Schema, rows: int, **more: object) -> None:
    columns = found.to_frame().to_dicts()
    described = {"table": table.name, "rows": rows, "columns": columns, "notices": table.notices, **more}
    terminal.emit(json_module.dumps(described) + "\n")


def _check(
    tables: Tables,
    settings: Settings,
    request: Request,
    model: str | None,
    start: Callable[[LocalSource], Run],
) -> None:
    notices: list[str] = []
    with terminal.progress() as progress:
        source = LocalSource.open(tables, settings, progress)
        _check_outputs(source.table, [request.out, request.findings], request.report, model)
        run = start(source)
        with ExitStack() as stack:
            sinks: list[Sink] = []
            if request.out is not None:
                rows_file = writing_rows(
                    request.out, run, lambda: outcome, notices.append, request.flagged_only, request.raw
                )
                sinks.append(stack.enter_context(rows_file))
            if request.findings is not None:
                write = stack.enter_context(
                    writing_findings(request.findings, run, notices.append, request.raw)
                )
                sinks.append(lambda scored: write(scored.findings))
            outcome = Outcome(run, run.execute(sinks), notices, request.command)
            for findings in outcome.repeat_findings() if request.findings is not None else ():
                write(findings)
            failures = request.failures(outcome)
        if request.report is not None:
            from oddrow.outputs.report import write_report

            write_report(outcome, request.report)

    if request.json:
        terminal.emit(json_module.dumps(outcome.as_dict(bool(failures))) + "\n")
    else:
        paths = [path for path in (request.out, request.findings, request.report) if path]
        terminal.show_findings(outcome, [path for path in paths if path != "-"], aside="-" in paths)
    terminal.tell_notices(outcome.notices)
    if failures:
        terminal.tell(" ".join(failures))
        raise typer.Exit(_FAILED)
