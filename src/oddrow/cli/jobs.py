"""What each command does."""

import json
from collections import deque
from itertools import chain, islice
from pathlib import Path

import polars as pl
import pyarrow as pa
import typer

from oddrow.check import Check
from oddrow.cli import terminal
from oddrow.cli.request import Request
from oddrow.columns.schema import OWN_PREFIX, Schema, check_names, naming
from oddrow.errors import OddrowError
from oddrow.findings.judge import FINDINGS, OWN_COLUMNS
from oddrow.learning import LocalSource, learn, learn_and_check, survey
from oddrow.model import load
from oddrow.tables import Table, check_destination, check_output, open_output

_ROWS_SHOWN = 10
_MOST_ROWS_SHOWN = 50
_TOO_MANY_FLAGGED = 1


def scan(request: Request) -> None:
    settings, quota, table = request.settings, request.quota, request.open_table()
    _check_outputs(request, table)
    with terminal.progress() as progress:
        model, check = learn_and_check(LocalSource(table, request.threads, progress), settings, quota)
        notices = _write_outputs(request, check)
    _conclude(request, check, model.method, notices)


def score(request: Request) -> None:
    quota, model, table = request.quota, load(request.model), request.open_table()
    _check_outputs(request, table)
    with terminal.progress() as progress:
        check = model.check(table, quota, request.notation, request.threads, progress)
        notices = _write_outputs(request, check)
    _conclude(request, check, model.method, notices)


def fit(request: Request) -> None:
    settings, table = request.settings, request.open_table()
    check_destination(request.model, table)
    with terminal.progress() as progress:
        model, _ = learn(LocalSource(table, request.threads, progress), settings)
    model.save(request.model)
    rows = model.training.table_rows
    if _described_as_json(request, table, model.schema, rows, method=model.method, model=request.model):
        return
    terminal.say(f"{table.name}: {rows:,} rows, {model.schema.summary()}")
    terminal.say(f"Expect about {model.training.odd_share:.1%} of new rows like these to be flagged")
    terminal.say(f"Saved the model as {request.model}")


def schema(request: Request) -> None:
    settings, table = request.settings, request.open_table()
    with terminal.progress() as progress:
        found, _, rows = survey(LocalSource(table, request.threads, progress), settings)
    if not _described_as_json(request, table, found, rows):
        terminal.say(f"{table.name}: {rows:,} rows, {found.summary()}")
        terminal.show(["column", "kind", "why"], found.to_frame().rows())


def _described_as_json(request: Request, table: Table, found: Schema, rows: int, **more: str) -> bool:
    for notice in table.notices:
        terminal.tell(f"notice: {notice}")
    if request.json:
        columns = found.to_frame().to_dicts()
        print(
            json.dumps(
                {"table": table.name, "rows": rows, **more, "columns": columns, "notices": table.notices}
            )
        )
    return request.json


def _check_outputs(request: Request, table: Table) -> None:
    """Refuse now what would otherwise fail, or do harm, after the slow work."""
    if request.out is not None:
        check_output(request.out, table)
    if request.report is not None:
        check_destination(request.report, table)
    paths = [Path(path).resolve() for path in (request.out, request.report, request.model) if path]
    if len(set(paths)) < len(paths):
        raise OddrowError("The model, OUT and the report must be different files. Give each its own name.")
    with naming(table.name):
        check_names([request.id] if request.id else [], table.schema.names, "--id")


def _write_outputs(request: Request, check: Check) -> list[str]:
    """Run the check. Returns the notices of writing."""
    notices: list[str] = []
    if request.out is None:
        deque(check.batches(), maxlen=0)
    else:
        _write_rows(request, request.out, check, notices)
    if request.report is not None:
        from oddrow.report import write_report

        write_report(check, request.report, request.id)
    return notices


def _write_rows(request: Request, out: str, check: Check, notices: list[str]) -> None:
    table, batches = check.table, check.batches()
    first = list(islice(batches, 1))
    own = first[0].public.clear() if first else pl.DataFrame(schema=FINDINGS)

    def as_arrow(findings: pl.DataFrame) -> pa.Table:
        prefixed = findings.select(pl.col(own.columns).name.prefix(OWN_PREFIX))
        return prefixed.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())

    kept = [name for name in table.schema.names if name not in OWN_COLUMNS]
    schema = pa.schema([*map(table.schema.field, kept), *as_arrow(own).schema])
    with open_output(out, schema, source=table, raw=request.raw, notify=notices.append) as output:
        for cells, findings in chain(first, batches):
            added = [column.chunk(0) for column in as_arrow(findings).columns]
            batch = pa.RecordBatch.from_arrays([*cells.select(kept).columns, *added], schema=schema)
            if request.flagged_only:
                batch, findings = (
                    batch.filter(batch[OWN_PREFIX + "is_outlier"]),
                    findings.filter("is_outlier"),
                )
            output.write(batch, findings["odd"].rechunk().to_arrow())


def _conclude(request: Request, check: Check, method: str, notices: list[str]) -> None:
    digest, notices = check.digest, check.notices + notices
    failed = digest.flagged > request.most_flagged(digest.rows)
    highest = check.highest(min(request.top or _ROWS_SHOWN, _MOST_ROWS_SHOWN), request.id)
    if request.json:
        summary = {
            "table": check.table.name,
            "method": method,
            "rows": digest.rows,
            "flagged": digest.flagged,
            "flagged_share": digest.flagged / max(digest.rows, 1),
            "threshold": digest.threshold,
            "failed": failed,
            "columns": check.judge.schema.kinds,
            "causes": [
                {"column": c, "cause": cause, "rows": n} for (c, cause), n in digest.causes.most_common()
            ],
            "highest": highest.to_dicts(),
            "notices": notices,
        }
        print(json.dumps(summary))
    else:
        written = [path for path in (request.out, request.report) if path not in (None, "-")]
        terminal.show_findings(check, highest, check.identifier(request.id), written, request.out == "-")
    for notice in notices:
        terminal.tell(f"notice: {notice}")
    if failed:
        terminal.tell(
            f"{digest.flagged:,} of {digest.rows:,} rows are flagged: more than {request.fail_above}."
        )
        raise typer.Exit(_TOO_MANY_FLAGGED)
