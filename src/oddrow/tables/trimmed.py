"""A CSV file or a sheet without its row of units and its rows of totals."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from oddrow.core.display import counted
from oddrow.tables import limits
from oddrow.tables.base import Batch, Table
from oddrow.tables.totals import count_totals
from oddrow.tables.units import is_units

_CONTEXT_ROWS = 40
"""How many rows at either end show what the table's rows look like. A judgement: more cost time."""


class TrimmedTable(Table):
    """What is set aside comes as `above` of the first batch and `below` of the last."""

    def __init__(self, table: Table, has_header: bool) -> None:
        self.name, self.schema, self.origin, self.notices = (
            table.name,
            table.schema,
            table.origin,
            table.notices,
        )
        self._table = table
        self._units: int | None = None if has_header else 0
        self._totals: int | None = None

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        source, held = self._table.batches(), []
        for batch in source:
            held.append(batch)
            if _is_enough(held):
                break
        if not held:
            return
        rows = sum(map(len, held))
        if self._units is None:
            first = _texts(_between(held, 0, _CONTEXT_ROWS))
            self._units = int(is_units(first[0], first[1:]))
        above = self._aside(_between(held, 0, self._units), "units", columns)
        held = _between(held, self._units, rows)

        # Enough rows are held back to judge the foot when the table ends.
        for batch in source:
            held.append(batch)
            rows += len(batch)
            while _is_enough(held[1:]):
                ready = held.pop(0).part(slice(None), columns)
                ready.above, above = above, None
                yield ready

        left = sum(map(len, held))
        if self._totals is None:
            tail = _texts(_between(held, left - _CONTEXT_ROWS, left))
            self._totals = count_totals(tail, partial(self._columns, rows))
        last = [batch.part(slice(None), columns) for batch in _between(held, 0, left - self._totals)]
        last[0].above = above
        last[-1].below = self._aside(_between(held, left - self._totals, left), "totals", columns)
        yield from last

    def _columns(self, rows: int, positions: Sequence[int], dropped: int) -> Iterator[pa.Array]:
        first = 0
        for batch in self._table.batches([self.schema.names[position] for position in positions]):
            for part in _between([batch], (self._units or 0) - first, rows - dropped - first):
                # A ragged row among the last may yet prove to be a total.
                cells = part.padded() if first + len(batch) > rows - limits.FOOT_ROWS else part.cells
                yield pa.concat_arrays([column.cast(pa.string()) for column in cells.columns])
            first += len(batch)

    def _aside(self, parts: Sequence[Batch], what: str, columns: Sequence[str] | None) -> Batch | None:
        if not parts:
            return None
        lines = np.concatenate([part.lines for part in parts if part.lines is not None])
        place = f"line {lines[0]}" if len(lines) == 1 else f"lines {lines[0]} to {lines[-1]}"
        self.note(f"{self.name}, {place}: set aside {counted(len(lines), 'row')} of {what}, unchecked.")
        cells = pa.concat_batches([part.padded() for part in parts])
        return Batch(cells, lines, parts[-1].progress).part(slice(None), columns)


def _is_enough(batches: Sequence[Batch]) -> bool:
    rows = sum(map(len, batches))
    if rows >= _CONTEXT_ROWS:
        return True
    return rows > limits.FOOT_ROWS + 1 and sum(batch.nbytes for batch in batches) > limits.BATCH_BYTES


def _between(batches: Sequence[Batch], start: int, stop: int) -> list[Batch]:
    """The rows from `start` to `stop` of consecutive batches."""
    parts = []
    for batch in batches:
        if max(start, 0) < min(stop, len(batch)):
            parts.append(batch.part(slice(max(start, 0), stop)))
        start, stop = start - len(batch), stop - len(batch)
    return parts


def _texts(batches: Sequence[Batch]) -> list[Sequence[str]]:
    rows: list[Sequence[str]] = []
    for batch in batches:
        columns = (column.cast(pa.string()).to_pylist() for column in batch.padded().columns)
        rows += ([(cell or "").strip() for cell in row] for row in zip(*columns, strict=True))
    return rows
