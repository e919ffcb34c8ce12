"""How large a batch is, and what a table may hold."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from oddrow.core.batch_size import batch_rows
from oddrow.core.errors import OddrowError
from oddrow.tables import arrays

# Judgements: larger batches and blocks take more memory, and smaller ones more calls.
BATCH_BYTES = 32 * 2**20
BLOCK_BYTES = 16 * 2**20
ROWS_AS_OBJECTS = 4096
"""At a time, for a writer that makes a Python object of each cell."""

FOOT_ROWS = 8
"""At most so many rows of totals are set aside. A judgement: room for a sum and the usual statistics."""
MAX_EXACT_FLOAT = 2**53
"""A 64-bit float holds every integer up to this."""

# Judgements: larger input is refused with a message, before it can exhaust the memory.
MAX_COLUMNS = 20_000
MAX_ROW_BYTES = 32 * 2**20
MAX_WORKBOOK_BYTES = 2**30
MAX_SHEET_CELLS = 25_000_000


def spans(rows: int, width: int, size: Callable[[slice], int] | None = None) -> Iterator[slice]:
    """Cut `rows` rows into batches of about equal length, and halve those whose `size` is too many bytes."""
    count = -(-rows // batch_rows(width))
    for start, stop in pairwise([0, *(rows * (index + 1) // count for index in range(count))]):
        yield from _halved(start, stop, size) if size else [slice(start, stop)]


def _halved(start: int, stop: int, size: Callable[[slice], int]) -> Iterator[slice]:
    if stop - start > 1 and size(slice(start, stop)) > BATCH_BYTES:
        yield from _halved(start, (start + stop) // 2, size)
        yield from _halved((start + stop) // 2, stop, size)
    else:
        yield slice(start, stop)


def nbytes(cells: pa.RecordBatch | pa.Table) -> int:
    """About how many bytes the rows take, with dictionaries decoded."""
    return sum(_nbytes(chunk) for column in cells.columns for chunk in getattr(column, "chunks", [column]))


def _nbytes(column: pa.Array) -> int:
    if pa.types.is_primitive(column.type):
        return 0 if pa.types.is_null(column.type) else int(len(column) * column.type.bit_width // 8)
    # pyarrow counts the whole dictionary of a slice, and in version 21 cannot measure views.
    if pa.types.is_dictionary(column.type):
        return len(column) * _nbytes(column.dictionary) // max(len(column.dictionary), 1)
    if column.type in (pa.string_view(), pa.binary_view()) and len(column):
        views = np.frombuffer(column.buffers()[1], np.int32, 4 * len(column), 16 * column.offset)
        return int(views[::4].sum(dtype=np.int64)) + 4 * len(column)
    return int(arrays.conform(column, arrays.workable_type(column.type)).nbytes)


def check_width(width: int, place: str) -> None:
    if width > MAX_COLUMNS:
        raise OddrowError(f"{place}: more than {MAX_COLUMNS:,} columns. Keep only the columns to check.")


def check_names(names: Sequence[str], place: str, remedy: str = "Rename one of them.") -> None:
    check_width(len(names), place)
    seen: dict[str, int] = {}
    for position, name in enumerate(names, start=1):
        if seen.setdefault(name, position) != position:
            raise OddrowError(
                f"{place}: columns {seen[name]} and {position} are both named {name!r}. {remedy}"
            )
