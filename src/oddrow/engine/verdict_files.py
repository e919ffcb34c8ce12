"""Reading verdicts: tables that have the model's columns, and one more that says real or fine."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from oddrow.columns.cells import Cells
from oddrow.columns.inference import OWN_PREFIX
from oddrow.core.arrays import Bools
from oddrow.core.batches import pick
from oddrow.core.errors import OddrowError, suggestion
from oddrow.engine.passes import numbered
from oddrow.tables import Table, open_table

VERDICT = OWN_PREFIX + "verdict"
_WORDS = ("real", "fine")


class Marked(NamedTuple):
    """The rows of one batch that have a verdict."""

    table: str
    cells: pa.RecordBatch
    real: Bools
    places: list[str]
    """Where a person finds each."""


def read_verdicts(sources: Iterable[object], columns: list[str], note: Callable[[str], None]) -> list[Marked]:
    marked: list[Marked] = []
    for table in map(open_table, sources):
        marked += (own := list(_marked_rows(table, columns)))
        if not own:
            note(f"{table.name} has no verdict yet. Write real or fine in its column {VERDICT}.")
    return marked


def _marked_rows(table: Table, columns: list[str]) -> Iterator[Marked]:
    """Rows with a blank verdict have not been looked at, and are passed over."""
    if VERDICT not in table.schema.names:
        raise OddrowError(
            f"{table.name} has no column {VERDICT}, so it cannot serve as --verdicts. "
            "Add that column, and write real or fine in it."
        )
    if missing := [name for name in columns if name not in table.schema.names]:
        raise OddrowError(
            f"{table.name} lacks {', '.join(map(repr, missing))}. A verdict needs all the cells of its row, "
            f"so add {VERDICT} to a file that -o wrote."
        )
    for first, batch in numbered(table.batches([*columns, VERDICT])):
        cells = Cells.of(batch.cells[VERDICT])
        words = cells.spread(cells.text.str.strip_chars().str.to_lowercase().to_numpy())
        if not len(rows := np.flatnonzero(words != "")):
            continue
        unit, numbers = ("row", first + rows) if batch.lines is None else ("line", batch.lines[rows])
        places = [f"{batch.file or table.name}, {unit} {number}" for number in numbers.tolist()]
        for place, word in zip(places, words[rows], strict=True):
            if word not in _WORDS:
                raise OddrowError(f"{place}: {word!r} is not a verdict. {suggestion(word, _WORDS)}")
        yield Marked(table.name, pick(batch.cells.select(columns), rows), words[rows] == "real", places)
