"""Which causes, rows and columns the page lists, and what it says about each."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.batches import pick
from oddrow.check import Check
from oddrow.columns.cells import Cells
from oddrow.columns.dates import parse_dates
from oddrow.columns.datetime import Datetime
from oddrow.columns.number import Number
from oddrow.columns.schema import OWN_PREFIX
from oddrow.findings.blame import ODD, BlamedCell
from oddrow.findings.wording import AS_A_WHOLE
from oddrow.report.figures import Figure, figure

_MOST_CAUSES = 60
_MOST_COLUMNS = 40
_MOST_CELLS_DRAWN = 4
_MAIN_CELLS = 3
_UNFLAGGED_ROWS = 10
_ROWS_AT_A_TIME = 200


class Cause(NamedTuple):
    column: str
    cause: str
    rows: int
    example: str


class Cell(NamedTuple):
    text: str
    key: float | None
    """What a number or a date is sorted by."""
    blame: str
    """One of "most", "also" and ""."""


class Row(NamedTuple):
    rank: int
    findings: dict[str, Any]
    cause: int | None
    """The place of its cause in `Listing.causes`."""
    id: str | None
    verdict: BlamedCell
    odd_cells: list[tuple[BlamedCell, Figure]]
    cells: list[Cell]


class Listing:
    def __init__(self, check: Check, identifier: str | None) -> None:
        self._judge, self._highest, self.identifier = check.judge, check.digest.highest, identifier
        self.blamed: Counter[str] = Counter()
        for (column, _), rows in check.digest.causes.items():
            self.blamed[column] += rows

        names = [n for n in check.table.schema.names if n != identifier and not n.startswith(OWN_PREFIX)]
        shown = set(sorted(names, key=lambda name: -self.blamed[name])[:_MOST_COLUMNS])
        self.columns = [name for name in names if name in shown]
        self.columns_left_out = len(names) - len(shown)
        modelled = check.judge.schema.kinds
        self.ignored = [name for name in names if name not in modelled]

        self._findings = self._highest.findings.to_dicts() if self._highest else []
        self.from_file = bool(self._findings) and "line" in self._findings[0]
        flagged = [rank for rank, row in enumerate(self._findings) if row["is_outlier"]]
        self.flagged = len(flagged)
        examples = {self._cause(rank): rank for rank in reversed(flagged)}
        commonest = check.digest.causes.most_common(_MOST_CAUSES)
        self.causes = [Cause(*key, rows, self._findings[examples[key]]["reason"]) for key, rows in commonest]
        self._cause_places = {key: place for place, (key, _) in enumerate(commonest)}
        first = [examples[key] for key, _ in commonest]
        self._ranks = list(
            dict.fromkeys([*first, *range(len(self._findings))[: self.flagged + _UNFLAGGED_ROWS]])
        )

    def rows(self) -> Iterator[Row]:
        """In the order in which they deserve room: an example of each cause, then from the top down."""
        for start in range(0, len(self._ranks), _ROWS_AT_A_TIME):
            assert self._highest is not None
            ranks = self._ranks[start : start + _ROWS_AT_A_TIME]
            yield from self._rows(ranks, pick(self._highest.cells, np.array(ranks)))

    def _rows(self, ranks: list[int], cells: pa.RecordBatch) -> Iterator[Row]:
        inquiry = self._judge.inquire(cells)
        suspects: list[list[BlamedCell]] = [[] for _ in ranks]
        for cell in inquiry.all_cells(_MOST_CELLS_DRAWN):
            suspects[cell.row].append(cell)
        ids = Cells.of(cells[self.identifier]).row_text() if self.identifier else [None] * len(ranks)
        columns = {name: self._texts_and_keys(name, Cells.of(cells[name])) for name in self.columns}
        for place, (rank, verdict) in enumerate(zip(ranks, inquiry.verdicts(), strict=True)):
            first, *others = suspects[place]
            as_a_whole = verdict.statement.cause == AS_A_WHOLE
            own = [cell for cell in others if cell.surprise >= ODD]
            odd = [first, *(others[: _MAIN_CELLS - 1] if as_a_whole else own)]
            blame = {cell.column: "also" for cell in odd} | {first.column: "most"}
            yield Row(
                rank,
                self._findings[rank],
                self._cause_places.get(self._cause(rank)),
                ids[place],
                verdict,
                [(cell, figure(cell, self._judge.wording)) for cell in odd],
                [Cell(*column[place], blame.get(name, "")) for name, column in columns.items()],
            )

    def _cause(self, rank: int) -> tuple[str, str]:
        return self._findings[rank]["column"], self._findings[rank]["cause"]

    def _texts_and_keys(self, name: str, cells: Cells) -> list[tuple[str, float | None]]:
        column = None if name in self.ignored else self._judge.schema[name]
        keys = np.full(len(cells.values), np.nan)
        if isinstance(column, Number):
            [keys] = column.read(cells).features
        elif isinstance(column, Datetime):
            keys = parse_dates(cells, column.order, column.numbers)
        return list(zip(cells.row_text(), pl.Series(cells.spread(keys)).fill_nan(None), strict=True))
