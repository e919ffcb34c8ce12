"""A table with the sure suggestions applied, and the log of what was changed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from oddrow.columns.base import Column
from oddrow.columns.cells import Cells
from oddrow.columns.datetime import Datetime
from oddrow.columns.number import Number
from oddrow.columns.schema import Schema
from oddrow.core.sheet import Layout
from oddrow.engine.local import Run, Sink, with_null_lines
from oddrow.engine.scoring import CHANGES
from oddrow.engine.summary import Scored
from oddrow.outputs.files import Notify, Path, as_arrow, formatters, is_sheet, writing
from oddrow.tables import Table, arrays

NO_CHANGES = with_null_lines(pl.DataFrame(schema=CHANGES))


class Cleaned(NamedTuple):
    batches: list[pa.RecordBatch]
    """The batch, between its rows of units and totals if it has any."""
    changes: pl.DataFrame
    """Those that were made: a column's type may not hold a suggestion."""


def cleaned(scored: Scored, schema: Schema) -> Cleaned:
    cells, made = scored.batch.cells, [scored.changes.clear()]
    for (name,), changes in scored.changes.partition_by("column", as_dict=True).items():
        given = cells[name].dictionary_decode() if pa.types.is_dictionary(cells[name].type) else cells[name]
        blank = "" if _is_plain_text(cells.schema.field(name)) else None
        new = [_typed(text, schema[str(name)], given.type, blank) for text in changes["new"]]
        changes = changes.filter(pl.Series([cell is not None for cell in new]))
        places = np.arange(len(given))
        places[changes["row"].to_numpy() - scored.first] = len(given) + np.arange(len(changes))
        column = pa.concat_arrays([given, *(cell for cell in new if cell is not None)]).take(
            pl.Series(places).to_arrow()
        )
        if pa.types.is_dictionary(kind := cells[name].type):
            encoded = pc.dictionary_encode(column)
            column = pa.DictionaryArray.from_arrays(
                encoded.indices.cast(kind.index_type), encoded.dictionary, ordered=kind.ordered
            )
        cells = cells.set_column(cells.schema.get_field_index(name), cells.schema.field(name), column)
        made.append(changes)
    above, below = (
        [] if margin is None else [margin.cells] for margin in (scored.batch.above, scored.batch.below)
    )
    return Cleaned([*above, cells, *below], pl.concat(made).sort("row", maintain_order=True))


@contextmanager
def writing_cleaned(
    path: Path, log: Path | None, run: Run, notify: Notify, raw: bool, counts: Counter[tuple[str, str]]
) -> Iterator[Sink]:
    """`counts` gets the changes for each column and cause."""
    table, schema = run.source.table, run.scorer.plan.schema
    # Cells that come from a CSV file go back as they were: the copy has no formula that the original lacks.
    as_given = raw or all(map(_is_plain_text, table.schema))
    layout = Layout(formatters(run)) if is_sheet(path) else None
    with ExitStack() as stack:
        write = stack.enter_context(writing(path, table, table.schema, notify, as_given, layout))
        note = log and stack.enter_context(writing(log, table, as_arrow(NO_CHANGES).schema, notify, raw))

        def add(scored: Scored) -> None:
            batches, changes = cleaned(scored, schema)
            for batch in batches:
                write(batch, None)
            counts.update(changes.select("column", "cause").iter_rows())
            if note:
                note(as_arrow(changes), None)

        yield add


def as_frame(batches: list[pa.RecordBatch], table: Table) -> pl.DataFrame:
    """A CSV file's cells are strings, and null where they are empty."""
    frame = pl.DataFrame(pa.Table.from_batches(batches, batches[0].schema if batches else table.schema))
    plain = [field.name for field in table.schema if _is_plain_text(field)]
    return frame.with_columns(frame[name].cast(pl.String).replace("", None) for name in plain)


def _is_plain_text(field: pa.Field) -> bool:
    return bool(field.metadata == arrays.PLAIN_TEXT)


def _typed(text: str | None, column: Column, kind: pa.DataType, blank: str | None) -> pa.Array | None:
    """One cell of this type, or None if the type cannot hold it."""
    cell = arrays.texts([blank if text is None else text])
    if text is not None and not arrays.is_text(kind):
        if isinstance(column, Datetime) and pa.types.is_temporal(kind):
            cell = column.values(Cells(pl.Series([text]))).to_arrow()
        elif isinstance(column, Number):
            cell = arrays.texts(
                [np.format_float_positional(column.parse(Cells(pl.Series([text])))[0], trim="-")]
            )
    try:
        return pa.nulls(1, kind) if cell.null_count else cell.cast(kind)
    except pa.ArrowException:
        return None
