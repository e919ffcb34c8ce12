"""Helpers for looking at what a table holds."""

import pyarrow as pa

from oddrow.tables import Table, open_output, open_table


def cells(table: Table, columns=None) -> dict[str, list]:
    batches = [batch.cells for batch in table.batches(columns)]
    names = table.schema.names if columns is None else columns
    for batch in batches:
        batch.validate(full=True)
        assert batch.num_rows
        assert batch.schema == pa.schema([table.schema.field(name) for name in names])
    return {name: [cell for batch in batches for cell in batch[name].to_pylist()] for name in names}


def lines(table: Table, columns=None) -> list[int]:
    return [line for batch in table.batches(columns) for line in batch.lines.tolist()]


def copy(source, path, **options) -> list[str]:
    """Write a table out, and return the notices."""
    table, notices = open_table(source), []
    with open_output(path, table.schema, source=table, notify=notices.append, **options) as output:
        for batch in table.batches():
            output.write(batch.cells)
    return notices
