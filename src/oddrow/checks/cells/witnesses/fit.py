"""What sort of column a cell is in, how common its value is there, and whether it could be read at all."""

from collections.abc import Collection, Iterator
from typing import Self

import msgspec
import numpy as np
import polars as pl

from oddrow.checks.cells.forms import FINGERPRINT, forms_of
from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import ALL, RARE, Screens, Testimony, Witness, log_share
from oddrow.checks.cells.witnesses.tallies import Shelves, Tallies, Tally
from oddrow.checks.misfits import complaints
from oddrow.columns.base import Column
from oddrow.columns.category import Category
from oddrow.columns.schema import Schema
from oddrow.columns.shapes import EMAIL
from oddrow.columns.text import Text
from oddrow.core.arrays import Floats, Ints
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
        blank, misfits = (
            sample.blank[sample.place(column)],
            np.flatnonzero(sample.misfit[sample.place(column)]),
        )
        # Values, where there are any, so that the way in which a file spells them plays no part.
        if isinstance(column, Text) or sample.feature(column) < 0:
            written = sample.forms_at(column, np.flatnonzero(~blank))
            counts = np.unique(written[FINGERPRINT], return_counts=True)[1]
        else:
            counts = np.bincount(sample.distinct(column)[2][~blank & ~np.isnan(sample.values(column))])
            counts = counts[counts > 0]
        return cls(
            len(sample),
            int(blank.sum()),
            len(misfits),
            len(counts),
            int((counts == 1).sum()),
            int(counts.max(initial=0)),
            Tally.of(_fingerprints(sample, column, misfits)),
        )


class Fit(Witness, frozen=True):
    columns: dict[str, Census]
    """Empty in a model of format 1."""

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        return cls(columns={column.name: Census.of(sample, column) for column in sample.schema.by_name})

    def validate(self, schema: Schema) -> None:
        if self.columns and self.columns.keys() != schema.places.keys():
            raise ValueError("a column has no census")

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screens]:
        def seldom_blank(column: Column) -> bool:
            census = self.columns.get(column.name)
            return column.required or (census is not None and census.blanks <= RARE * census.rows)

        columns = scene.schema.by_name
        yield Screens(np.arange(len(columns)), scene.misfit)
        places = [p for p in np.flatnonzero(scene.blank.any(axis=1)).tolist() if seldom_blank(columns[p])]
        yield Screens(places, scene.blank[places])

    def measure(self, cells: Selection) -> Testimony:
        scene, cause, fingerprints = cells.scene, np.full(len(cells), -1), np.zeros(len(cells))
        misfits = np.flatnonzero(cells.misfit)
        for column, own in cells.take(misfits).by_column:
            rows = cells.rows[misfits[own]]
            found = complaints(column, scene.parsed.columns[column.name], rows)
            cause[misfits[own]] = [_CAUSES.index(complaint.cause) for complaint in found]
            fingerprints[misfits[own]] = _fingerprints(scene, column, rows)
        kind, required, wraps, emails = cells.of_columns(
            lambda c: (
                _KINDS.index(c.kind()),
                c.required,
                any(each.cyclic for each in c.features[:1]),
                isinstance(c, Category | Text) and c.shape == EMAIL,
            )
        )
        yield ALL, {
            "blank": cells.blank,
            "misfit": cells.misfit,
            "misfit cause": cause,
            "blank where required": cells.blank * required,
            "broken address": cells.misfit * emails,
            "kind": kind,
            "wraps at midnight": wraps,
            "columns": np.log(np.count_nonzero(scene.schema.first_features >= 0)),
        }  # fmt: skip
        if not self.columns:
            return
        starts, level_rows, strays = self.prepared(Fit._counted, scene)
        first, last = starts[cells.columns], starts[cells.columns + 1] - 1
        alike = level_rows[np.where(last < first, 0, np.fmin(first + cells.values, last)).astype(np.int64)]
        alike[misfits] = strays.others(cells.columns[misfits], fingerprints[misfits])
        rows, blanks, misfits, distinct, singletons, commonest = cells.of_columns(
            lambda column: msgspec.structs.astuple(self.columns[column.name])[:6]
        )
        alike, filled = (
            np.where(cells.blank & ~cells.misfit, np.maximum(blanks - 1, 0), alike),
            np.maximum(rows - blanks, 1),
        )
        yield ALL, {
            "rows": np.log(filled),
            "distinct": np.log1p(distinct),
            "distinct share": distinct / filled,
            "singleton share": log_share(singletons, filled),
            "commonest share": commonest / filled,
            "blank share": np.where(cells.blank, log_share(blanks, rows), np.nan),
            "misfit share": np.where(cells.misfit, log_share(misfits, filled), np.nan),
            "alike": np.log1p(alike),
            "alike share": log_share(alike, rows),
        }  # fmt: skip

    def _counted(self, scene: Scene) -> tuple[Ints, Floats, Tallies]:
        """Each column's first place among the sample's other rows at each level; those; and the strays."""
        levels, strays = [], []
        for column in scene.schema.by_name:
            census, counts = self.columns[column.name], np.empty(0)
            if isinstance(column, Category) and column.levels:
                counts = np.array([*column.counts, 0])  # They were counted in the whole table.
                counts = np.maximum(counts - 1, 0) * min((census.rows - census.blanks) / counts.sum(), 1)
            levels.append(counts)
            strays.append(census.strays)
        return Shelves(levels).starts, Shelves.beside(levels, np.nan), Tallies(strays)


def _fingerprints(scene: Scene, column: Column, rows: Ints) -> Ints:
    if not len(rows):
        return rows
    texts = scene.parsed.columns[column.name].cells.take(rows).row_text()
    return np.asarray(forms_of(pl.Series(texts, dtype=pl.String))[FINGERPRINT])
