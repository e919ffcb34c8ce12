"""The ways of going through a table once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile

import numpy as np
import pyarrow as pa

from oddrow.core.arrays import Ints
from oddrow.core.threads import in_parallel
from oddrow.tables import Batch, Table

Progress = Callable[[str, float | None], None]
"""Is told the stage of the work, and the share of it that is done if that is known."""


def quiet(stage: str, share: float | None) -> None:
    """Shows no progress."""


def read(table: Table, columns: Sequence[str] | None, progress: Progress, stage: str) -> Iterator[Batch]:
    for batch in table.batches(columns):
        yield batch
        progress(stage, batch.progress)


def measure(table: Table, progress: Progress) -> tuple[int, int]:
    """The table's rows, and roughly their bytes."""
    sizes = [
        (len(batch), batch.nbytes) for batch in read(table, table.schema.names[:1], progress, "counting")
    ]
    return sum(rows for rows, _ in sizes), sum(size for _, size in sizes)


def numbered(batches: Iterable[Batch]) -> Iterator[tuple[int, Batch]]:
    """Each batch with the position of its first row."""
    first = 0
    for batch in batches:
        yield first, batch
        first += len(batch)


def cells_at(batches: Iterable[Batch], rows: Ints, threads: int) -> pa.RecordBatch:
    """The cells of the rows at these positions, which are in order and at least one."""

    def picked(item: tuple[int, Batch]) -> pa.RecordBatch | None:
        first, batch = item
        start, stop = np.searchsorted(rows, [first, first + len(batch)])
        return batch.picked(rows[start:stop] - first) if stop > start else None

    needed = takewhile(lambda item: item[0] <= rows[-1], numbered(batches))
    return pa.concat_batches([cells for cells in in_parallel(picked, needed, threads) if cells is not None])
