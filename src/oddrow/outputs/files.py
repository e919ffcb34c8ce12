"""Writing batches as they come, in the format that a file's name gives."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.columns.base import Measure
from oddrow.columns.cells import BatchCells, Cells
from oddrow.columns.inference import infer
from oddrow.core.errors import OddrowError
from oddrow.core.sheet import Formatted, Formatter, Layout
from oddrow.engine.local import Run, with_null_lines
from oddrow.engine.scoring import FINDINGS, OWN_COLUMNS
from oddrow.settings import Settings
from oddrow.tables import Output, Table, open_output

Path = str | os.PathLike[str]
Notify = Callable[[str], None]
Write = Callable[[pa.RecordBatch, pa.Array | None], None]

NO_FINDINGS = with_null_lines(pl.DataFrame(schema=FINDINGS))


@contextmanager
def writing_findings(
    path: Path, run: Run, notify: Notify, raw: bool = False
) -> Iterator[Callable[[pl.DataFrame], None]]:
    with writing(path, run.source.table, as_arrow(NO_FINDINGS).schema, notify, raw) as write:
        yield lambda findings: write(as_arrow(findings), None)


@contextmanager
def writing(
    path: Path, source: Table, empty: pa.Schema, notify: Notify, raw: bool, layout: Layout | None = None
) -> Iterator[Write]:
    """Opens the output with the columns of the first batch, or with `empty` if none comes."""
    with ExitStack() as stack:
        opened: list[Output] = []

        def output(schema: pa.Schema) -> Output:
            if not opened:
                opening = open_output(path, schema, source=source, raw=raw, notify=notify, layout=layout)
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
            with suppress(OddrowError):  # Where the notation is ambiguous, the cells stay text.
                columns += infer(BatchCells(head.select([name])), len(head), notation)

    def formatter(column: Measure) -> Formatter:
        def formatted(array: pa.Array) -> list[Formatted | None]:
            cells = Cells.of(array).distinct()
            values = column.for_sheet(cells)
            return [values[place] for place in cells.spread(np.arange(len(values)))]

        return formatted

    return {column.name: formatter(column) for column in columns if isinstance(column, Measure)}
