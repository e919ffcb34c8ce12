"""Reading verdicts: tables that have the model's columns, and one more that says real or fine."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from oddrow.columns.cells import Cells
from oddrow.columns.inference import OWN_PREFIX
from oddrow.core.arrays import Bools, Ints
from oddrow.core.batches import pick
from oddrow.core.errors import OddrowError, suggestion
from oddrow.engine.passes import numbered
from oddrow.tables import Table, arrays, open_table
from oddrow.tables.files import File
from oddrow.tables.listing import named_format

VERDICT, NOTE = OWN_PREFIX + "verdict", OWN_PREFIX + "note"
WORDS = ("real", "fine")
_GUARD = r"^'(\s*[=+@-])"
"""The apostrophe that our CSV files put before what looks like a formula."""
_FRACTION = re.compile(r"-?\d+\.\d+(e[+-]\d+)?")


class VerdictRows(NamedTuple):
    """The rows of one batch that have a verdict."""

    table: str
    cells: pa.RecordBatch
    real: Bools
    places: list[str]
    """Where a person finds each."""
    as_numbers: dict[str, Bools]
    """The cells that a workbook holds as numbers, in those of its columns that arrive as text."""
    note: Callable[[str], None]


def read_verdicts(
    sources: Iterable[object], columns: list[str], note: Callable[[str], None]
) -> list[VerdictRows]:
    marked: list[VerdictRows] = []
    for table in map(open_table, sources):
        marked += (own := list(_marked_rows(table, columns, note)))
        if not own:
            note(f"{table.name} has no verdict yet. Write real or fine in its column {VERDICT}.")
    return marked


def _marked_rows(table: Table, columns: list[str], note: Callable[[str], None]) -> Iterator[VerdictRows]:
    """Rows with a blank verdict have not been looked at, and are passed over."""
    if VERDICT not in table.schema.names:
        raise OddrowError(
            f"{table.name} has no column {VERDICT}, so it cannot serve as --verdicts. "
            "Add that column, and write real or fine in it."
        )
    # In a CSV file or a sheet, a name may have lost its spaces or gained an apostrophe.
    held = {re.sub(_GUARD, r"\1", name): name for name in table.schema.names}
    own = [name if name in table.schema.names else held.get(name.strip()) for name in columns]
    if missing := [name for name, found in zip(columns, own, strict=True) if found is None]:
        raise OddrowError(
            f"{table.name} lacks {', '.join(map(repr, missing))}. A verdict needs all the cells of its row, "
            f"so add {VERDICT} to a file that -o wrote."
        )
    sheet = cache(partial(_sheet_cells, table))
    is_workbook = table.origin is not None and named_format(table.origin.name) == "Excel"
    for first, batch in numbered(table.batches([*dict.fromkeys(filter(None, own)), VERDICT])):
        cells = Cells.of(batch.cells[VERDICT])
        words = cells.spread(cells.text.str.strip_chars().str.to_lowercase().to_numpy())
        if not len(rows := np.flatnonzero(words != "")):
            continue
        unit, numbers = ("row", first + rows) if batch.lines is None else ("line", batch.lines[rows])
        places = [f"{batch.file or table.name}, {unit} {number}" for number in numbers.tolist()]
        for place, word in zip(places, words[rows], strict=True):
            if word not in WORDS:
                raise OddrowError(f"{place}: {word!r} is not a verdict. {suggestion(word, WORDS)}")
        given = pick(batch.cells.select(own), rows).rename_columns(columns)
        as_numbers = dict(_held_as_numbers(given, numbers, sheet)) if is_workbook else {}
        unguarded = pa.record_batch(list(map(_unguarded, given.columns)), names=columns)
        yield VerdictRows(table.name, unguarded, words[rows] == "real", places, as_numbers, note)


def _unguarded(column: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(column, _GUARD, r"\1") if arrays.is_text(column.type) else column


def _sheet_cells(table: Table) -> NDArray[np.object_]:
    from oddrow.tables.workbook import load_sheet

    return load_sheet(File(table.origin, table.name), None).cells


def _held_as_numbers(
    cells: pa.RecordBatch, lines: Ints, sheet: Callable[[], NDArray[np.object_]]
) -> Iterator[tuple[str, Bools]]:
    """Which cells of each text column are fractions that the sheet holds as numbers.

    One word in a column of numbers makes it text. They then have a decimal point, whatever the notation.
    """
    for name, column in zip(cells.schema.names, cells.columns, strict=True):
        if arrays.is_text(column.type):
            pairs = zip(Cells.of(column).row_text(), lines.tolist(), strict=True)
            held = [bool(_FRACTION.fullmatch(text)) and text not in sheet()[line - 1] for text, line in pairs]
            yield name, np.array(held)
