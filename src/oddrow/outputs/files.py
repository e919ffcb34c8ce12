"""Writing scored batches as they come: the rows with their verdicts, or a line for each finding."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.columns.base import Measure
from oddrow.columns.cells import Cells
from oddrow.columns.inference import OWN_PREFIX, infer
from oddrow.core.errors import OddrowError
from oddrow.core.sheet import Formatted, Formatter
from oddrow.engine.local import Run, Sink
from oddrow.engine.scoring import FINDINGS, OWN_COLUMNS, ROWS
from oddrow.engine.summary import Scored
from oddrow.settings import Settings
from oddrow.tables import Batch, Output, Table, open_output

Path = str | os.PathLike[str]
Notify = Callable[[str], None]
Write = Callable[[pa.RecordBatch, pa.Array | None], None]

NO_FINDINGS = pl.DataFrame(schema=FINDINGS).select(
    "row", pl.lit(None, pl.Int64).alias("line"), pl.exclude("row")
)


@contextmanager
def writing_rows(
    path: Path, run: Run, notify: Notify, flagged_only: bool = False, raw: bool = False
) -> Iterator[Sink]:
    """Every row as it was given, followed by the columns of `Result.rows`."""
    table = run.source.table
    kept = [name for name in table.schema.names if name not in OWN_COLUMNS]

    def joined(cells: pa.RecordBatch, rows: pl.DataFrame) -> pa.RecordBatch:
        added = as_arrow(rows.select(pl.all().name.prefix(OWN_PREFIX)))
        return pa.record_batch(
            [*cells.select(kept).columns, *added.columns], names=[*kept, *added.schema.names]
        )

    def margin(batch: Batch | None, rows: pl.DataFrame) -> None:
        """A row of units or totals has no verdict."""
        if batch is not None and not flagged_only:
            blank = rows.clear(len(batch)).with_columns(line=batch.lines)
            write(joined(batch.cells, blank.with_columns(rows.select(pl.col("^file$").first()))), None)

    def add(scored: Scored) -> None:
        cells, rows = scored.batch.cells, scored.rows
        odd = scored.findings.group_by(pl.col("row") - scored.first).agg("column")
        marked = pl.DataFrame({"row": range(len(rows))}).join(
            odd, on="row", how="left", maintain_order="left"
        )
        batch, columns = joined(cells, rows), marked["column"].fill_null([])
        if flagged_only:
            batch, columns = (
                batch.filter(batch[OWN_PREFIX + "is_outlier"]),
                columns.filter(rows["is_outlier"]),
            )
        margin(scored.batch.above, rows)
        write(batch, columns.rechunk().to_arrow())
        margin(scored.batch.below, rows)

    empty = joined(
        pa.record_batch([pa.nulls(0, kind) for kind in table.schema.types], schema=table.schema),
        pl.DataFrame(schema=ROWS),
    )
    with writing(path, table, empty.schema, notify, raw, formatters(run) if is_sheet(path) else {}) as write:
        yield add


@contextmanager
def writing_findings(
    path: Path, run: Run, notify: Notify, raw: bool = False
) -> Iterator[Callable[[pl.DataFrame], None]]:
    with writing(path, run.source.table, as_arrow(NO_FINDINGS).schema, notify, raw, {}) as write:
        yield lambda findings: write(as_arrow(findings), None)


@contextmanager
def writing(
    path: Path, source: Table, empty: pa.Schema, notify: Notify, raw: bool, formatters: dict[str, Formatter]
) -> Iterator[Write]:
    """Opens the output with the columns of the first batch, or with `empty` if none comes."""
    with ExitStack() as stack:
        opened: list[Output] = []

        def output(schema: pa.Schema) -> Output:
            if not opened:
                opening = open_output(
                    path, schema, source=source, raw=raw, notify=notify, formatters=formatters
                )
                opened.append(stack.enter_context(opening))
            return opened[0]

        yield lambda cells, marked: output(cells.schema).write(cells, marked)
        output(empty)


def as_arrow(frame: pl.DataFrame) -> pa.RecordBatch:
    table = frame.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    return pa.record_batch([column.combine_chunks() for column in table.columns], names=table.column_names)


def is_sheet(path: Path) -> bool:
    return os.fspath(path).lower().endswith(".xlsx")


def formatters(run: Run) -> dict[str, Formatter]:
    """What turns each column's text into a sheet's numbers and dates. Ignored amounts must add up too."""
    schema, settings = run.scorer.plan.schema, run.scorer.plan.settings
    columns = [schema[name] for name in schema.names]
    others = [name for name in run.source.columns if name not in schema.names and name not in OWN_COLUMNS]
    if others and (head := run.source.head(others)) is not None:
        notation = Settings(decimal=settings.decimal, date_order=settings.date_order)
        for name in others:
            with suppress(OddrowError):  # Where the notation is open, the cells stay text.
                columns += infer(head.select([name]), len(head), notation)

    def formatter(column: Measure) -> Formatter:
        def formatted(array: pa.Array) -> list[Formatted | None]:
            cells = Cells.of(array).distinct()
            values = column.for_sheet(cells)
            return [values[place] for place in cells.spread(np.arange(len(values)))]

        return formatted

    return {column.name: formatter(column) for column in columns if isinstance(column, Measure)}
