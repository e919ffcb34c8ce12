"""Which cells make a row odd, with a statement about each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from oddrow.columns.cells import Cells
from oddrow.columns.schema import Parsed
from oddrow.detectors.base import Blame, Floats, Ints, Peers, Scorer
from oddrow.findings.wording import Statement, Wording

ODD = 10.0
"""The surprise from which a cell is odd in its own right: about one chance in 20,000."""

_MAIN_COLUMNS = 3


class BlamedCell(NamedTuple):
    row: int
    column: str
    text: str
    surprise: float
    statement: Statement
    feature: int | None = None
    """None for a misfit, and for a column that is only checked for misfits."""
    value: float = np.nan
    peers: Peers | None = None


@dataclass(frozen=True)
class Inquiry:
    """A closer look at a few rows."""

    scorer: Scorer
    wording: Wording
    cells: pa.RecordBatch
    parsed: Parsed

    @cached_property
    def _blame(self) -> Blame:
        return self.scorer.blame(self.parsed.encoded)

    @cached_property
    def _names(self) -> list[str]:
        return sorted(column.name for column in self.wording.schema)

    @cached_property
    def _by_column(self) -> tuple[Floats, Ints]:
        """Each cell's surprise, and its most surprising feature or -1. Shape (columns, rows)."""
        surprise = np.zeros((len(self._names), len(self.cells)))
        features, start = np.full(surprise.shape, -1), 0
        for place, name in enumerate(self._names):
            if size := len(self.wording.schema[name].features):
                own = self._blame.surprise[start : start + size]
                surprise[place], features[place] = own.max(axis=0), start + own.argmax(axis=0)
                start += size
        worst = np.maximum(surprise.max(axis=0), 0)
        for place, name in enumerate(self._names):
            if name in self.parsed.misfits:
                surprise[place] = np.where(self.parsed.misfits[name], worst + ODD, surprise[place])
                features[place, self.parsed.misfits[name]] = -2
        return surprise, features

    @cached_property
    def _ranking(self) -> Ints:
        """Each row's columns, the most blamed first. Shape (columns, rows)."""
        surprise, features = self._by_column
        return np.argsort(np.where(features == -1, np.inf, -surprise), axis=0, kind="stable")

    @cached_property
    def odd_columns(self) -> list[list[str]]:
        """For each row: its most blamed column, then any that are odd in their own right."""
        counts = np.maximum((self._by_column[0] >= ODD).sum(axis=0), 1).tolist()
        return [
            [self._names[place] for place in self._ranking[:count, row]] for row, count in enumerate(counts)
        ]

    def verdicts(self) -> Iterator[BlamedCell]:
        """The most blamed cell of each row. Its statement says so if the row is odd only as a whole."""
        surprise, _ = self._by_column
        worst = surprise.max(axis=0)
        diffuse = (worst < ODD) & (worst < 0.35 * np.maximum(surprise, 0).sum(axis=0))
        for cell in self._cells(np.arange(len(self.cells)), self._ranking[0]):
            if diffuse[cell.row] and cell.statement.cause != "a new value":
                names = [self._names[place] for place in self._ranking[:_MAIN_COLUMNS, cell.row]]
                cell = cell._replace(statement=self.wording.whole_row(names, cell.statement))
            elif others := self.odd_columns[cell.row][1:]:
                cell = cell._replace(statement=self.wording.with_others(cell.statement, others))
            yield cell

    def all_cells(self, most: int | None = None) -> Iterator[BlamedCell]:
        """Each row's cells, or its `most` most blamed, from the most blamed down."""
        ranking = self._ranking[:most]
        return self._cells(np.repeat(np.arange(len(self.cells)), len(ranking)), ranking.T.ravel())

    def _cells(self, rows: Ints, places: Ints) -> Iterator[BlamedCell]:
        surprise, features = self._by_column[0][places, rows], self._by_column[1][places, rows]
        modelled = features >= 0
        encoded, at = self.parsed.encoded, (np.maximum(features, 0), rows)
        found = iter(self.scorer.peers(encoded.take(rows[modelled]), features[modelled]))
        texts = {place: Cells.of(self.cells[self._names[place]]).row_text() for place in set(places.tolist())}
        columns = (rows, places, surprise, features, encoded.values[at], self._blame.expected[at])
        for row, place, weight, feature, value, expected in zip(*(c.tolist() for c in columns), strict=True):
            name, text = self._names[place], texts[place][row]
            if feature >= 0:
                peers = next(found)
                statement = self.wording.cell(feature, value, text, expected, peers, weight >= ODD / 2)
                yield BlamedCell(row, name, text, weight, statement, feature, value, peers)
            elif feature == -2:
                yield BlamedCell(row, name, text, weight, self.wording.misfit(name, text))
            else:
                yield BlamedCell(row, name, text, weight, Statement("", f"{name} has nothing odd", ""))
