"""Whether the cells that are odd in one way share something in another column. Then they are a group.

Credit notes have a negative amount and a second form of number; a peak falls on every first of the month.
"""

from typing import Self

import msgspec
import numpy as np

from oddrow.checks.cells.forms import RUNS
from oddrow.checks.cells.scene import Measurements, Scene, Tally, Witness, is_quantity, look_up
from oddrow.checks.cells.witnesses.numbers import Spread, filler_likeness
from oddrow.columns.base import Column, Measure
from oddrow.columns.datetime import Datetime
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Floats, Ints

ORDINARY, BLANK, UNREAD, ZERO, FILLER, NEGATIVE, LOW, HIGH, FIRST_FORM = range(9)
"""The ways in which a cell can stand apart. A text's forms follow, and the last is any rarer one."""
_FORMS = 12
_LABELS = 256
_LARGEST_MINORITY = 0.25
_MOST_ROWS = 20_000


class Companion(msgspec.Struct, frozen=True):
    """What the rows share in which a column stands apart in some way."""

    way: int
    rows: int
    column: str
    by_level: bool
    """The label is that column's level or day of the month, not a way to stand apart."""
    label: int
    precision: float
    """Of the other rows with the label, the share that stand apart too."""
    recall: float


class Companions(Witness, frozen=True):
    bulks: dict[str, tuple[float, float]]
    forms: dict[str, Floats]
    found: dict[str, list[Companion]]

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        sample = sample.take(np.arange(0, len(sample), -(-len(sample) // _MOST_ROWS)))
        bulks, forms, columns, everyone = {}, {}, sample.schema.by_name, np.arange(len(sample))
        for column in columns:
            if is_quantity(column) and len(values := sample.values(column)[~np.isnan(sample.values(column))]):
                bulks[column.name] = Spread.of(values, isinstance(column, Datetime)).bulk
            elif not isinstance(column, Measure):
                forms[column.name] = Tally.of(
                    sample.forms(column)[RUNS, sample.places(column, everyone)], most=_FORMS
                ).keys
        learned = cls(bulks=bulks, forms=forms, found={})
        labels = np.array(
            [
                learned._labels(sample, column, by_level, everyone)
                for column in columns
                for by_level in (False, True)
            ]
        )
        labels += _LABELS * np.arange(len(labels))[:, None]
        totals = np.bincount(labels.ravel(), minlength=_LABELS * len(labels))
        usable = (np.arange(len(totals)) % _LABELS != _LABELS - 1) & (totals < len(sample) / 2)
        for place, column in enumerate(columns):
            ways, others = (
                labels[2 * place] % _LABELS,
                usable & (np.arange(len(totals)) // (2 * _LABELS) != place),
            )
            for way, rows in enumerate(np.bincount(ways).tolist()):
                if 3 <= rows <= _LARGEST_MINORITY * len(sample) and way != ORDINARY:
                    shared = np.bincount(labels[:, ways == way].ravel(), minlength=len(totals)) * others
                    best = int((np.maximum(shared - 1, 0) / (totals + rows)).argmax())
                    other, label = divmod(best, _LABELS)
                    precision, recall = (
                        max(shared[best] - 1, 0) / max(among - 1, 1) for among in (totals[best], rows)
                    )
                    companion = Companion(
                        way,
                        rows,
                        columns[other // 2].name,
                        bool(other % 2),
                        label,
                        float(precision),
                        float(recall),
                    )
                    learned.found.setdefault(column.name, []).append(companion)
        return learned

    def validate(self, schema: Schema) -> None:
        if not all(each.column in schema.kinds for found in self.found.values() for each in found):
            raise ValueError("a companion names no column")

    def measure(self, scene: Scene, column: Column, rows: Ints) -> Measurements:
        ways, details = self._labels(scene, column, False, rows), np.full((6, len(rows)), np.nan)
        for each in self.found.get(column.name, ()):
            if len(own := np.flatnonzero(ways == each.way)):
                present = (
                    self._labels(scene, scene.schema[each.column], each.by_level, rows[own]) == each.label
                )
                sort = -1 if each.by_level else min(each.label, FIRST_FORM)
                measured = (
                    each.precision * present,
                    each.recall * present,
                    each.precision * each.recall * ~present,
                    sort,
                    np.log(each.rows),
                    each.precision * each.recall * present,
                )
                details[:, own] = np.broadcast_arrays(*measured)
        names = (
            "companion precision",
            "companion recall",
            "companion absent",
            "companion sort",
            "apart rows",
            "companion",
        )
        return {"apart": np.minimum(ways, FIRST_FORM), **dict(zip(names, details, strict=True))}

    def _labels(self, scene: Scene, column: Column, by_level: bool, rows: Ints) -> Ints:
        """Below _LABELS, of which the last means nothing."""
        if by_level:
            return _levels(scene, column, rows)
        ways = np.zeros(len(rows), np.int64)
        if column.name in self.bulks:
            values, (low, high) = scene.values(column)[rows], self.bulks[column.name]
            outside = (values < low) | (values > high)
            filler = outside & (filler_likeness(np.nan_to_num(values), isinstance(column, Datetime)) >= 2)
            sorts = [np.isnan(values), values == 0, filler, values < 0, values < low, values > high]
            ways = np.select(sorts, [UNREAD, ZERO, FILLER, NEGATIVE, LOW, HIGH], ORDINARY)
        elif column.name in self.forms:
            places, known = look_up(
                self.forms[column.name], scene.forms(column)[RUNS, scene.places(column, rows)]
            )
            ways = FIRST_FORM + np.where(known, places, _FORMS)
        return np.where(scene.marked(column, "blank")[rows], BLANK, ways)


def _levels(scene: Scene, column: Column, rows: Ints) -> Ints:
    """A level, a small whole number, or the day of the month, with 0 for its last."""
    if scene.feature(column) < 0:
        return np.full(len(rows), _LABELS - 1)
    values = scene.values(column)[rows]
    if isinstance(column, Datetime) and is_quantity(column):
        values = values + scene.parsed.encoded.ahead.get(scene.feature(column), np.zeros(len(scene)))[rows]
        days = np.floor(np.nan_to_num(values).clip(-1e6, 1e7) + 1e-7).astype("datetime64[D]")
        day, following = (
            (each - each.astype("datetime64[M]")).astype(np.int64) + 1 for each in (days, days + 1)
        )
        values = np.where(np.isnan(values), np.nan, day * (following > 1))
    return np.where(
        (values >= 0) & (values < _LABELS) & (values == np.floor(values)), values, _LABELS - 1
    ).astype(np.int64)
