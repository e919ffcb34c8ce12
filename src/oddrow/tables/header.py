"""Finding the header among the first rows of a CSV file or a sheet, and naming the columns."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from oddrow.core.cached import cached_property
from oddrow.core.display import counted, first_few
from oddrow.core.errors import OddrowError
from oddrow.tables import limits
from oddrow.tables.base import ReadOptions

HEAD_ROWS = 100
"""How many rows that are not empty are looked at. A judgement: the data must outnumber the titles in them."""
_ROWS_BELOW = 3
"""A row without numbers is the header if so many rows below it have some. A judgement: one may be chance."""

_FIGURE = re.compile(r"[-+($€£]*\d[\d\s.,:/'TeEZ+-]*[%)$€£]*")
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    @cached_property
    def filled(self) -> list[int]:
        return [position for position, cell in enumerate(self.cells) if cell.strip()]

    @property
    def has_figures(self) -> bool:
        cells = (cell.strip() for cell in self.cells)
        return any(_FIGURE.fullmatch(cell) and not _YEAR.fullmatch(cell) for cell in cells)


@dataclass(frozen=True)
class Header:
    place: str
    labels: list[str]
    """One for each cell of a row, empty where the header has none."""
    first_line: int
    """The rows of the table start here."""

    @property
    def unlabelled(self) -> list[int]:
        return [position for position, label in enumerate(self.labels) if not label]


def find_header(rows: Sequence[Row], name: str, options: ReadOptions, note: Callable[[str], None]) -> Header:
    """`rows` are the first that are not empty, from --header-row on if that is given."""
    chosen = options.get("header_row")
    if chosen and (not rows or rows[0].line != chosen):
        raise OddrowError(
            f"{name}, line {chosen}: no header starts here. Give --header-row the line of the column names."
        )
    if not rows:
        raise OddrowError(f"{name} is empty. A table needs a header and rows.")
    for row in rows:
        limits.check_width(len(row.cells), f"{name}, line {row.line}")
    if options.get("no_header"):
        return Header(name, [""] * len(rows[0].cells), rows[0].line)

    index = 0 if chosen else _count_titles(rows)
    header, body = rows[index], rows[index + 1 :]
    place = f"{name}, line {header.line}"
    if index and (_looks_like_data(header) or _recurs(header, body)):
        raise OddrowError(
            f"{name}: cannot tell where the header is. Line {rows[0].line} has too few cells, and line "
            f"{header.line} looks like data. "
            "Give --header-row or --no-header, or --sep if the cells are split wrongly."
        )
    if index:
        note(
            f"{place}: taken as the header, and the text above it skipped. "
            "If that is wrong, give --header-row."
        )
    elif not chosen and _looks_like_data(header):
        note(f"{place}: taken as the header, but it looks like data. If it is, give --no-header.")
    return Header(place, _labels(header, body), header.line + 1)


def name_columns(header: Header, empty: Collection[int], note: Callable[[str], None]) -> dict[int, str]:
    """The name of each column by its position, but for the `empty` ones, which have no label or cell."""
    kept = [position for position in range(len(header.labels)) if position not in empty]
    labels = set(header.labels)
    names = {}
    for number, position in enumerate(kept, start=1):
        name = header.labels[position]
        if not name:
            name = f"column_{number}"
            while name in labels:
                name += "_"
        names[position] = name
    remedy = "Rename one, or give --header-row or --no-header if this is not the header."
    limits.check_names(list(names.values()), header.place, remedy)
    if empty:
        note(f"{header.place}: skipped {counted(len(empty), 'empty column')} without a name.")
    invented = [name for name in names.values() if name not in labels]
    if invented and any(labels):
        note(
            f"{header.place}: named {counted(len(invented), 'column')} without a name {first_few(invented)}."
        )
    return names


def _usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows[len(rows) // 2 :])
    return max(widths, key=lambda width: (widths[width], width))


def _count_titles(rows: Sequence[Row]) -> int:
    """How many rows stand above the header."""
    width = _usual_width(rows)
    # The upper quartile: neither gaps in the data nor a few remarks beside it should count.
    regular = sorted((row.filled for row in rows if len(row.cells) == width), key=len)
    full = regular[3 * len(regular) // 4]

    # The first column may go without a label, as the index of pandas does.
    def spans_the_table(row: Row) -> bool:
        return len(row.cells) == width and set(row.filled) >= set(full[1:])

    first = next(i for i, row in enumerate(rows) if 2 * len(row.filled) > len(full) or row.filled == full[1:])
    # That may be a title of many cells. A later row that fills every column is the header instead, if an
    # empty line sets it apart or it is the last row without numbers.
    index = next(i for i, row in enumerate(rows) if i >= first and spans_the_table(row))
    row, below = rows[index], rows[index + 1 : index + 1 + _ROWS_BELOW]
    if index == first or row.has_figures or not below:
        return first
    set_apart = row.line - rows[index - 1].line > below[0].line - row.line
    return index if set_apart or all(other.has_figures for other in below) else first


def _looks_like_data(row: Row) -> bool:
    labels = [row.cells[position].strip() for position in row.filled]
    numbered = any(labels == [str(start + i) for i in range(len(labels))] for start in (0, 1))
    return row.has_figures and not numbered


def _recurs(header: Row, body: Sequence[Row]) -> bool:
    """Whether a label is also a value of its column, in a row that does not repeat the whole header."""
    others = (row for row in body if row.cells != header.cells)
    return any(a == b and a.strip() for row in others for a, b in zip(header.cells, row.cells, strict=False))


def _labels(header: Row, body: Sequence[Row]) -> list[str]:
    """Some programs end the header with a separator but not the rows, or the reverse."""
    labels = [cell.strip() for cell in header.cells]
    width = _usual_width(body) if body else len(labels)
    shared = min(width, len(labels))
    if any(cell.strip() for row in (header, *body) for cell in row.cells[shared:]):
        return labels
    return labels[:width] + [""] * (width - len(labels))
