"""What the page says about each listed row, and what its script is told."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from oddrow.checks.verdicts.keys import row_keys
from oddrow.checks.wording import clipped, contrasted
from oddrow.columns.base import Measure
from oddrow.columns.cells import Cells
from oddrow.core.batches import pick
from oddrow.core.display import inert
from oddrow.core.findings import Cause
from oddrow.engine.explaining import every_cell
from oddrow.engine.scoring import Checked, Described
from oddrow.engine.summary import Kept
from oddrow.outputs.outcome import stakes
from oddrow.outputs.report.figures import Figure, figure
from oddrow.outputs.report.handover import Handover, formula_like
from oddrow.outputs.report.overview import Overview, cell_texts, place_of

# These bound the size of the page, and the memory that making it takes.
_MOST_CELLS_NAMED, _MOST_CELLS_DRAWN, _MAIN_CELLS = 20, 4, 3
_LONGEST_ROW = 100_000
"""In characters. A longer row is cut, and so cannot be put in a verdict file."""
_LONGEST_REASON = 400
_ROWS_AT_A_TIME = 200


class Cell(NamedTuple):
    text: str
    key: float | None
    """What a number or a date is sorted by."""
    blame: str
    """One of "most", "also" and ""."""


class Row(NamedTuple):
    found: dict[str, Any]
    """Its line of `select_rows`."""
    place: str
    id: str | None
    stake: float | None
    as_a_whole: bool
    odd_cells: list[tuple[Described, Figure | None]]
    remark: str
    """What earlier verdicts did to it."""
    cells: list[Cell]
    data: dict[str, object]
    """For the script. rows.js says what each key holds."""


class Listing:
    def __init__(self, overview: Overview, handover: Handover) -> None:
        self._overview, self._handover = overview, handover
        self._scorer, self._plan = overview.outcome.run.scorer, overview.outcome.plan

    def rows(self, selected: Kept) -> Iterator[Row]:
        for start in range(0, len(selected.rows), _ROWS_AT_A_TIME):
            yield from self._rows(*(part.slice(start, _ROWS_AT_A_TIME) for part in selected))

    def _rows(self, cells: pa.RecordBatch, rows: pl.DataFrame) -> Iterator[Row]:
        overview, checked = self._overview, self._scorer.score(cells)
        described = self._scorer.describe(checked, np.arange(len(cells)))
        diffuse = [place for place, row in enumerate(described) if row[0].finding.cause is Cause.COMBINATION]
        main = every_cell(self._scorer, pick(cells, np.array(diffuse, np.int64)), _MAIN_CELLS)
        names = {*overview.columns, *self._handover.columns, overview.identifier, self._plan.settings.by}
        texts = {name: cell_texts(cells[name]) for name in names if name is not None}
        order = {name: self._sort_keys(name, Cells.of(cells[name])) for name in overview.columns}
        amount = overview.outcome.amount
        at_stake = stakes(self._plan, amount, cells).tolist() if amount else [None] * len(cells)
        keys = row_keys(checked.rows, self._handover.table).view(np.uint64)

        for place, found in enumerate(rows.iter_rows(named=True)):
            own, flagged = {name: column[place] for name, column in texts.items()}, found["is_outlier"]
            odd = next(main) if place in diffuse else described[place]
            if not flagged:  # It is not called a slip, too high or too low.
                odd = [odd[0]._replace(statement=odd[0].statement._replace(remark=""))]
            blame = {cell.finding.column: "also" for cell in odd} | {odd[0].finding.column: "most"}
            blame = blame if flagged else {}
            meant = {cell.finding.column: cell.finding.suggestion or "" for cell in odd}
            reason = self._scorer.reason(described[place]) if flagged else ""
            yield Row(
                found,
                place_of(found),
                own[overview.identifier] if overview.identifier else None,
                at_stake[place],
                flagged and place in diffuse,
                [
                    (cell, figure(cell, self._scorer.wording) if rank < _MOST_CELLS_DRAWN else None)
                    for rank, cell in enumerate(odd[:_MOST_CELLS_NAMED])
                ],
                "" if place in diffuse else checked.with_remark(place, ""),
                [
                    Cell(contrasted(own[name], meant.get(name, "")), order[name][place], blame.get(name, ""))
                    for name in overview.columns
                ],
                {
                    "key": f"{keys[place]:016x}",
                    "tags": self._tags(found, own),
                    "earlier": _earlier(checked, place),
                    "place": place_of(found),
                    "reason": clipped(reason or found["repeats"] or "", _LONGEST_REASON),
                }
                | self._cells(own, blame),
            )

    def _tags(self, found: dict[str, Any], own: dict[str, str]) -> list[str]:
        """Of the overview's lines that the row belongs to. Its group comes first."""
        overview, by = self._overview, self._plan.settings.by
        choices = [
            overview.groups.get(found["group"]),
            overview.repeats.get(found["set"]),
            overview.entities.get(own[by].strip()) if by else None,
            *(values.get(own[name]) for name, values in overview.values.items() if found["is_outlier"]),
        ]
        return [choice.tag for choice in choices if choice]

    def _cells(self, own: dict[str, str], blame: dict[str, str]) -> dict[str, object]:
        names = self._handover.columns
        cells = [own[name] for name in names]
        whole = sum(map(len, cells)) <= _LONGEST_ROW
        cells = (
            cells if whole else [clipped(cell, max(10, _LONGEST_ROW // 10 // len(cells))) for cell in cells]
        )
        counted = ((at, name) for at, name in enumerate(names) if name in self._overview.values)
        counts = {at: self._overview.counts(name)[own[name]] for at, name in counted}
        return {
            "cells": cells,
            "whole": whole and self._handover.possible,
            "shown": {at: shown for at, cell in enumerate(cells) if (shown := inert(cell)) != cell},
            "guarded": formula_like(cells),
            "blame": {at: blame[name] for at, name in enumerate(names) if name in blame},
            "counts": {
                at: count for at, count in counts.items() if 1 < count < self._overview.counted and cells[at]
            },
        }

    def _sort_keys(self, name: str, cells: Cells) -> list[float | None]:
        column = self._plan.schema[name] if name in self._plan.schema.kinds else None
        keys = np.full(len(cells.values), np.nan)
        if isinstance(column, Measure):
            keys = column.parse(cells).clip(-np.finfo(float).max, np.finfo(float).max)
        return pl.Series(cells.spread(keys)).fill_nan(None).to_list()


def _earlier(checked: Checked, place: int) -> str:
    """The verdict that the run was given on this very row."""
    moves = checked.moves
    return "" if moves is None else "real" if moves.real[place] else "fine" if moves.fine[place] else ""
