"""What sort of column a cell is in, how common its value is there, and whether it could be read at all."""

from typing import Self

import msgspec
import numpy as np

from oddrow.checks.cells.forms import FINGERPRINT
from oddrow.checks.cells.scene import RARE, Measurements, Scene, Tally, Witness, log_share
from oddrow.checks.misfits import complaints
from oddrow.columns.base import Column
from oddrow.columns.category import Category
from oddrow.columns.text import Text
from oddrow.core.arrays import Bools, Ints
from oddrow.core.findings import Cause

_KINDS = ("number", "count", "datetime", "binary", "category", "choices", "text")
_CAUSES = (Cause.UNREADABLE, Cause.IMPOSSIBLE, Cause.SPELLING, Cause.TYPO, Cause.FORM, Cause.NEW)


class Census(msgspec.Struct, frozen=True, eq=False):
    rows: int
    blanks: int
    misfits: int
    distinct: int
    singletons: int
    commonest: int
    strays: Tally
    """The misfits that recur, by fingerprint."""

    @classmethod
    def of(cls, sample: Scene, column: Column) -> "Census":
        blank, misfit = sample.marked(column, "blank"), sample.marked(column, "misfit")
        keys = (
            sample.forms(column)[FINGERPRINT, sample.places(column, np.arange(len(sample)))]
            if misfit.any() or isinstance(column, Text)
            else None
        )
        # Values, where there are any, so that the way in which a file spells them plays no part.
        values = keys if isinstance(column, Text) or sample.feature(column) < 0 else sample.values(column)
        counts = (
            np.zeros(1, int)
            if values is None
            else np.unique(values[~blank & ~np.isnan(values)], return_counts=True)[1]
        )
        strays = Tally.of(np.empty(0) if keys is None else keys[misfit])
        sizes = (
            len(sample),
            blank.sum(),
            misfit.sum(),
            len(counts),
            (counts == 1).sum(),
            counts.max(initial=0),
        )
        rows, blanks, misfits, distinct, singletons, commonest = map(int, sizes)
        return cls(rows, blanks, misfits, distinct, singletons, commonest, strays)


class Fit(Witness, frozen=True):
    columns: dict[str, Census]

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        return cls(columns={column.name: Census.of(sample, column) for column in sample.schema.by_name})

    def suspects(self, scene: Scene, column: Column) -> Bools:
        census, misfit = self.columns.get(column.name), scene.marked(column, "misfit")
        few_blanks = column.required or (census is not None and census.blanks <= RARE * census.rows)
        return misfit | scene.marked(column, "blank") if few_blanks else misfit

    def measure(self, scene: Scene, column: Column, rows: Ints) -> Measurements:
        blank, misfit = scene.marked(column, "blank")[rows], scene.marked(column, "misfit")[rows]
        cause = np.full(len(rows), -1.0)
        found = complaints(column, scene.parsed.columns[column.name], rows[misfit])
        cause[misfit] = [_CAUSES.index(complaint.cause) for complaint in found]
        measured: Measurements = {
            "blank": blank,
            "misfit": misfit,
            "misfit cause": cause,
            "blank where required": blank & column.required,
            "kind": _KINDS.index(column.kind()),
            "identifiers": getattr(column, "identifiers", getattr(column, "identifier", False)),
            "free text": getattr(column, "free", False),
            "columns": np.log(len({c.name for c, _ in scene.schema.parts})),
        }
        if (census := self.columns.get(column.name)) is None:
            return measured

        alike, among = np.where(blank, max(census.blanks - 1, 0), np.nan), census.rows
        if isinstance(column, Category) and column.levels:
            codes = np.nan_to_num(scene.values(column)[rows], nan=len(column.levels)).astype(np.int64)
            # Levels were counted in the whole table.
            scale = (census.rows - census.blanks) / sum(column.counts)
            alike = np.where(
                blank, alike, np.maximum(np.append(column.counts, 0)[codes] - 1, 0) * min(scale, 1)
            )
        if misfit.any():
            alike[misfit] = census.strays.others(
                scene.forms(column)[FINGERPRINT, scene.places(column, rows[misfit])]
            )
        filled = max(census.rows - census.blanks, 1)
        return measured | {
            "rows": np.log(filled),
            "distinct": np.log1p(census.distinct),
            "distinct share": census.distinct / filled,
            "singleton share": log_share(census.singletons, filled),
            "commonest share": census.commonest / filled,
            "blank share": log_share(census.blanks, census.rows),
            "misfit share": log_share(census.misfits, filled),
            "alike": np.log1p(alike),
            "alike share": log_share(alike, among),
        }
