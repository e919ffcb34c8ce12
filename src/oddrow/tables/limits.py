"""How large a batch is, and what a table may hold."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from oddrow.errors import OddrowError

BATCH_ROWS = 65_536
BATCH_CELLS = 3_000_000
BLOCK_BYTES = 8 * 2**20

MAX_COLUMNS = 20_000
MAX_ROW_BYTES = 32 * 2**20
MAX_WORKBOOK_BYTES = 2**30
MAX_SHEET_CELLS = 25_000_000


def batch_rows(width: int) -> int:
    return min(BATCH_ROWS, BATCH_CELLS // max(width, 1))


def spans(rows: int, width: int) -> Iterator[slice]:
    """Cut `rows` rows into as few batches as will do, of about equal size."""
    count = -(-rows // batch_rows(width))
    edges = [0, *(rows * (index + 1) // count for index in range(count))]
    return (slice(start, stop) for start, stop in pairwise(edges))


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
