"""Which causes, rows and columns the page lists, and what it says about each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.checks.wording import label
from oddrow.columns.base import Measure
from oddrow.columns.cells import Cells
from oddrow.columns.inference import OWN_PREFIX
from oddrow.core import findings
from oddrow.core.batches import pick
from oddrow.engine.explaining import every_cell
from oddrow.engine.scoring import Described
from oddrow.outputs.outcome import Outcome
from oddrow.outputs.report.figures import Figure, figure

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
    verdict: Described
    as_a_whole: bool
    odd_cells: list[tuple[Described, Figure]]
    cells: list[Cell]


class Listing:
    def __init__(self, outcome: Outcome, identifier: str | None) -> None:
        self._scorer, self._highest, self.identifier = outcome.run.scorer, outcome.summary.highest, identifier
        self.blamed = outcome.summary.blamed

        names = [n for n in outcome.table.schema.names if n != identifier and not n.startswith(OWN_PREFIX)]
        shown = set(sorted(names, key=lambda name: -self.blamed[name])[:_MOST_COLUMNS])
        self.columns = [name for name in names if name in shown]
        self.columns_left_out = len(names) - len(shown)
        modelled = outcome.plan.schema.kinds
        self.ignored = [name for name in names if name not in modelled]

        self._findings = self._highest.rows.to_dicts() if self._highest else []
        self.from_file = bool(self._findings) and "line" in self._findings[0]
        flagged = [rank for rank, row in enumerate(self._findings) if row["is_outlier"]]
        self.flagged = len(flagged)
        examples = {self._cause(rank): rank for rank in reversed(flagged)}
        commonest = outcome.summary.causes.most_common(_MOST_CAUSES)
        self.causes = [
            Cause(key[0], label(key[1]), rows, self._findings[examples[key]]["reason"])
            for key, rows in commonest
        ]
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
        described = self._scorer.describe(self._scorer.score(cells), np.arange(len(cells)))
        suspects = every_cell(self._scorer, cells, _MAIN_CELLS)
        ids = Cells.of(cells[self.identifier]).row_text() if self.identifier else [None] * len(ranks)
        columns = {name: self._texts_and_keys(name, Cells.of(cells[name])) for name in self.columns}
        for place, (rank, found, main) in enumerate(zip(ranks, described, suspects, strict=True)):
            as_a_whole = found[0].finding.cause is findings.Cause.COMBINATION
            odd = main if as_a_whole else found
            blame = {cell.finding.column: "also" for cell in odd} | {found[0].finding.column: "most"}
            yield Row(
                rank,
                self._findings[rank],
                self._cause_places.get(self._cause(rank)),
                ids[place],
                found[0],
                as_a_whole,
                [(cell, figure(cell, self._scorer.wording)) for cell in odd[:_MOST_CELLS_DRAWN]],
                [Cell(*column[place], blame.get(name, "")) for name, column in columns.items()],
            )

    def _cause(self, rank: int) -> tuple[str, str]:
        return self._findings[rank]["column"], self._findings[rank]["cause"]

    def _texts_and_keys(self, name: str, cells: Cells) -> list[tuple[str, float | None]]:
        column = None if name in self.ignored else self._scorer.plan.schema[name]
        keys = np.full(len(cells.values), np.nan)
        if isinstance(column, Measure):
            keys = column.parse(cells).clip(-np.finfo(float).max, np.finfo(float).max)
        return list(zip(cells.row_text(), pl.Series(cells.spread(keys)).fill_nan(None), strict=True))
