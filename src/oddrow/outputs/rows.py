"""What -o writes: the table's rows, each with what was found in it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import polars as pl
import pyarrow as pa

from oddrow.columns.inference import OWN_PREFIX
from oddrow.engine.local import Run, Sink
from oddrow.engine.scoring import OWN_COLUMNS, ROWS
from oddrow.engine.summary import Scored
from oddrow.engine.verdict_files import NOTE, VERDICT
from oddrow.outputs.files import Notify, Path, as_arrow, is_sheet, writing
from oddrow.outputs.outcome import Outcome
from oddrow.outputs.working_paper import WorkingPaper
from oddrow.tables import Batch


@contextmanager
def writing_rows(
    path: Path, run: Run, outcome: Callable[[], Outcome], notify: Notify, flagged_only: bool, raw: bool
) -> Iterator[Sink]:
    """Every row as it was given, followed by the columns of `Result.rows`.

    A workbook also has columns to fill in, and further sheets, for which `outcome` is called at the end.
    """
    table, paper = run.source.table, WorkingPaper(run, outcome) if is_sheet(path) else None
    to_fill = [name for name in (VERDICT, NOTE) if paper and name not in table.schema.names]
    kept = [name for name in table.schema.names if name not in OWN_COLUMNS]

    def joined(cells: pa.RecordBatch, rows: pl.DataFrame) -> pa.RecordBatch:
        added = as_arrow(rows.select(pl.all().name.prefix(OWN_PREFIX)))
        columns = [*cells.select(kept).columns, *added.columns, *(pa.nulls(len(cells)) for _ in to_fill)]
        return pa.record_batch(columns, names=[*kept, *added.schema.names, *to_fill])

    def margin(batch: Batch | None, rows: pl.DataFrame) -> None:
        """Write a row of units or totals, with its file and line but no score."""
        if batch is not None and not flagged_only:
            blank = rows.clear(len(batch)).with_columns(line=batch.lines)
            write(joined(batch.cells, blank.with_columns(rows.select(pl.col("^file$").first()))), None)

    def add(scored: Scored) -> None:
        cells, rows = scored.batch.cells, scored.rows
        batch, marked = joined(cells, rows), _blamed_columns(scored) if paper else None
        if flagged_only:
            flags = batch[OWN_PREFIX + "is_outlier"]
            batch, marked = batch.filter(flags), None if marked is None else marked.filter(flags)
        margin(scored.batch.above, rows)
        write(batch, marked)
        margin(scored.batch.below, rows)
        if paper:
            paper.add(scored)

    empty = joined(
        pa.record_batch([pa.nulls(0, kind) for kind in table.schema.types], schema=table.schema),
        pl.DataFrame(schema=ROWS),
    )
    with writing(path, table, empty.schema, notify, raw, paper.layout() if paper else None) as write:
        yield add


def _blamed_columns(scored: Scored) -> pa.Array:
    """For each row, a list of the columns that its findings name."""
    odd = scored.findings.group_by(pl.col("row") - scored.first).agg("column")
    rows = pl.DataFrame({"row": range(len(scored.rows))})
    columns = rows.join(odd, on="row", how="left", maintain_order="left")["column"].fill_null([])
    return columns.rechunk().to_arrow()
