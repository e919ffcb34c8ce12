"""Whether the cells that are odd in one way share something in another column. Then they are a group.

Credit notes have a negative amount and a second form of number; a peak falls on every first of the month.
"""

from typing import Self

import numpy as np

from oddrow.checks.cells.forms import RUNS
from oddrow.checks.cells.scene import Scene, Selection, is_quantity
from oddrow.checks.cells.witnesses.association import Association
from oddrow.checks.cells.witnesses.base import ALL, Testimony, Witness
from oddrow.checks.cells.witnesses.context import SUSPECT, evidence_by_column
from oddrow.checks.cells.witnesses.digits import filler_likeness
from oddrow.checks.cells.witnesses.spread import spreads_of
from oddrow.checks.cells.witnesses.tallies import Shelves, Tally
from oddrow.columns.base import Measure
from oddrow.columns.category import Category
from oddrow.columns.datetime import Datetime
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Floats, Ints

ORDINARY, BLANK, UNREAD, ZERO, FILLER, NEGATIVE, LOW, HIGH, IN_CONTEXT, RARE_LEVEL, FIRST_FORM = range(11)
"""The ways in which a cell can stand apart. A text's commonest forms follow, and the last is any other."""
_FORMS = 12
WAYS = FIRST_FORM + _FORMS + 1
_LABELS = 256
"""A label is a way to stand apart, or else a level or a day of the month. The last means nothing."""
_SMALLEST_MINORITY, _LARGEST_MINORITY = 3, 0.25
"""In rows, and as a share of them. Fewer share a label by chance, and more do not stand apart."""
_SEARCHED_CELLS = 500_000
"""It bounds the time that learning takes."""


class Companions(Witness, frozen=True):
    quick = False

    bulks: dict[str, tuple[float, float]]
    forms: dict[str, Floats]
    common: dict[str, int]
    """Where rare levels are a minority of a category's rows: how many of its levels are not rare."""
    labels: Ints
    """For each column and way, what its rows best share: (2 x a column's place + 1 if by level) x _LABELS +
    the label. -1 where they are no minority."""
    overlaps: Floats
    """Shape (5, columns, WAYS): the rows that stand apart; of the other rows with the label, the share that
    do too; of the others that do, the share with the label; and the two measures of their `Association`."""

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        columns = sample.schema.by_name
        rows = np.arange(0, len(sample), -(-len(sample) * len(columns) // _SEARCHED_CELLS))
        learned = cls(
            bulks={name: spread.bulk for name, spread in spreads_of(sample).items()},
            forms={
                c.name: Tally.of(sample.forms_at(c, rows)[RUNS], _FORMS).keys
                for c in columns
                if not isinstance(c, Measure)
            },
            common={c.name: n for c in columns if isinstance(c, Category) and (n := _common_levels(c))},
            labels=np.full((len(columns), WAYS), -1),
            overlaps=np.zeros((5, len(columns), WAYS)),
        )
        cells = Selection(sample, np.arange(len(columns)).repeat(len(rows)), np.tile(rows, len(columns)))
        ways, levels = (each.reshape(len(columns), -1) for each in (learned._ways(cells), _levels(cells)))
        labels = np.stack([ways.T, levels.T], axis=2).reshape(len(rows), -1) + _LABELS * np.arange(
            2 * len(columns)
        )
        totals = np.bincount(labels.ravel())
        # Few of the possible labels occur, so those are numbered anew.
        found = np.flatnonzero(totals)
        labels, totals = (np.cumsum(totals > 0) - 1)[labels], totals[found]
        usable, owners = (found % _LABELS != _LABELS - 1) & (totals < len(rows) / 2), found // (2 * _LABELS)
        association = Association(sample, rows)
        for place, own in enumerate(ways):
            for way, count in enumerate(np.bincount(own).tolist()):
                if _SMALLEST_MINORITY <= count <= _LARGEST_MINORITY * len(rows) and way != ORDINARY:
                    shared = np.bincount(labels[own == way].ravel(), minlength=len(found))
                    others = (shared - 1) * (usable & (owners != place))
                    best = np.where(shared > 0, others / (totals + count), -1).argmax()
                    learned.labels[place, way] = found[best]
                    learned.overlaps[:, place, way] = (
                        count,
                        others[best] / max(totals[best] - 1, 1),
                        others[best] / (count - 1),
                        *association.of(own == way, sample.schema.spans[columns[place].name]),
                    )
        return learned

    def validate(self, schema: Schema) -> None:
        shape = (len(schema.columns), WAYS)
        if (
            self.labels.shape != shape
            or self.overlaps.shape != (5, *shape)
            or self.labels.max() >= 2 * _LABELS * len(schema.columns)
            or any(forms.ndim != 1 or len(forms) > _FORMS for forms in self.forms.values())
        ):
            raise ValueError("the companions do not match the columns")

    def measure(self, cells: Selection) -> Testimony:
        ways = self._ways(cells)
        yield ALL, {"apart": np.minimum(ways, FIRST_FORM), "way": ways}
        labels = self.labels[cells.columns, ways]
        if not len(which := np.flatnonzero(labels >= 0)):
            return
        which = which[np.argsort(labels[which], kind="stable")]
        source, label = np.divmod(labels[which], _LABELS)
        by_level, beside = source % 2 == 1, Selection(cells.scene, source // 2, cells.rows[which])
        present = np.where(by_level, _levels(beside), self._ways(beside)) == label
        rows, precision, recall, z, strength = self.overlaps[:, cells.columns[which], ways[which]]
        yield which, {
            "companion": precision * recall * present,
            "companion precision": precision * present,
            "companion recall": recall * present,
            "companion absent": precision * recall * ~present,
            "companion sort": np.where(by_level, -1, np.minimum(label, FIRST_FORM)),
            "apart rows": np.log(rows),
            "association z": np.log1p(z),
            "association": np.log(strength + 1e-3),
        }  # fmt: skip

    def _ways(self, cells: Selection) -> Ints:
        facts, forms = self.prepared(Companions._facts, cells.scene)
        low, high, dates, has_forms, common, category = facts.take(cells.columns, axis=1)
        values, ways = cells.values, np.zeros(len(cells), np.int64)
        outside = np.flatnonzero((values < low) | (values > high))
        ways[cells.at(cells.scene.shared(evidence_by_column)) > SUSPECT] = IN_CONTEXT
        ways[outside] = np.where(values[outside] < low[outside], LOW, HIGH)
        ways[values < 0] = NEGATIVE
        ways[outside[filler_likeness(values[outside], dates[outside] > 0) >= 2]] = FILLER
        ways[values == 0], ways[np.isnan(values)] = ZERO, UNREAD
        ways[np.isnan(low)] = ORDINARY
        if len(written := np.flatnonzero(has_forms)):
            places = forms.find(cells.columns[written], cells.take(written).forms[RUNS])
            ways[written] = FIRST_FORM + np.where(
                places, places - forms.starts[cells.columns[written]], _FORMS
            )
        # A misspelt level has the value of the one that it is read as.
        ways[(values >= common) | (cells.misfit & (category > 0))] = RARE_LEVEL
        ways[cells.blank] = BLANK
        return ways

    def _facts(self, scene: Scene) -> tuple[Floats, Shelves]:
        """What `_ways` needs of each column, in its order, and their forms."""
        columns = scene.schema.by_name
        facts = [
            (
                *self.bulks.get(column.name, (np.nan, np.nan)),
                isinstance(column, Datetime),
                column.name in self.forms,
                self.common.get(column.name, np.nan),
                isinstance(column, Category),
            )
            for column in columns
        ]
        return np.transpose(facts), Shelves([self.forms.get(column.name, np.empty(0)) for column in columns])


def _common_levels(column: Category) -> int:
    counts = np.array(column.counts)
    common = counts[counts >= _SMALLEST_MINORITY]
    return len(common) * bool(common.sum() >= (1 - _LARGEST_MINORITY) * counts.sum())


def _levels(cells: Selection) -> Ints:
    """A level, a small whole number, or the day of the month, with 0 for its last."""
    values = cells.values.copy()
    for column, own in cells.by_column:
        if isinstance(column, Datetime) and is_quantity(column):
            instants = cells.scene.true_values(column)[cells.rows[own]]
            days = np.floor(np.nan_to_num(instants).clip(-1e6, 1e7) + 1e-7).astype("datetime64[D]")
            day, following = (
                (each - each.astype("datetime64[M]")).astype(np.int64) + 1 for each in (days, days + 1)
            )
            values[own] = np.where(np.isnan(instants), np.nan, day * (following > 1))
    small = (values >= 0) & (values < _LABELS) & (values == np.floor(values))
    return np.where(small, values, _LABELS - 1).astype(np.int64)
