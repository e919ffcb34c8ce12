"""How a cell compares with comparable rows, by the default method's trees and relations."""

import math
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import ALL, Screens, Testimony, Witness
from oddrow.checks.cells.witnesses.nodes import as_targets, as_terms, in_trees
from oddrow.columns.category import Category
from oddrow.columns.schema import Schema
from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.auto.blaming import Blamer

SUSPECT = 4.5
"""Evidence that about one legitimate cell in a hundred has."""
WIDEST = 30
"""The most columns of a training table."""
_FAINT, _ABSENT = 1.0, math.log(4)
"""A level with so much less evidence is a suspect too, if comparable rows have it four times too seldom."""
_TAILS = (0.1, 0.03, 0.01, 0.002)
"""The shares of a column's cells whose least evidence tells how ragged it is."""

Table = NDArray[np.float32]


def width_penalty(columns: int, widest: int) -> float:
    """The nats by which each cell is less likely a slip where a row's chance is spread over more columns."""
    return math.log(max(columns / widest, 1))


class Context(Witness, frozen=True):
    ragged: dict[str, tuple[float, ...]]
    """For each column, the evidence that each of _TAILS of its cells exceed. Empty in a model of format 1."""
    least: float
    """The evidence that makes a cell a suspect."""

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        highest = np.quantile(
            sample.shared(evidence_by_column), 1 - np.array(_TAILS), axis=1, method="lower"
        ).T
        return cls(
            ragged=dict(zip(sample.schema.places, map(tuple, highest.tolist()), strict=True)),
            least=SUSPECT + width_penalty(len(sample.schema.columns), WIDEST),
        )

    def validate(self, schema: Schema) -> None:
        if self.ragged and (
            self.ragged.keys() != schema.places.keys() or {*map(len, self.ragged.values())} != {len(_TAILS)}
        ):
            raise ValueError("a column's evidence is not all there")
        if not 0 <= self.least <= SUSPECT + math.log(len(schema.columns)):
            raise ValueError("the evidence of a suspect is impossible")

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screens]:
        for evidence in (evidence_by_column, _marginal):
            yield Screens(np.arange(len(scene.schema.columns)), scene.shared(evidence) > self.least)
        categories = np.flatnonzero(
            [isinstance(c, Category) and bool(c.levels) for c in scene.schema.by_name]
        )
        faint = scene.shared(evidence_by_column)[categories] > self.least - _FAINT
        lines, rows = np.divmod(np.flatnonzero(faint), len(scene))
        forest, features = scene.conditionals.forest, scene.schema.first_features[categories[lines]]
        faint[lines, rows] = forest.absence[forest.entry(features, *scene.coded.at(features, rows))] > _ABSENT
        yield Screens(categories, faint)

    def measure(self, cells: Selection) -> Testimony:
        scene, rows = cells.scene, cells.rows
        evidence, other = _beside(scene.shared(evidence_by_column), cells)
        marginal, other_marginal = _beside(scene.shared(_marginal), cells)
        yield ALL, {
            "evidence": evidence,
            "row evidence": np.maximum(evidence, other),
            "other evidence": other,
            "evidence lead": evidence - other,
            "other marginal evidence": other_marginal,
            "marginal lead": marginal - other_marginal,
        }  # fmt: skip
        if self.ragged:
            for tail, usual in zip(_TAILS, self._levels.take(cells.columns, axis=1), strict=True):
                yield ALL, {
                    f"column evidence {tail}": usual,
                    f"evidence over {tail}": np.log1p(evidence) - usual,
                }  # fmt: skip
        parts = np.zeros(len(cells), np.int64)
        for column, run in cells.by_column:
            if len(column.features) > 1:
                features = scene.feature(column) + np.arange(len(column.features))
                parts[run] = scene.coded.evidence(features[:, None], rows[run]).argmax(axis=0)
        yield ALL, {"part": parts}
        which = np.flatnonzero(cells.features >= 0)
        yield from in_trees(scene, which, (cells.features + parts)[which], rows[which])
        yield from as_targets(cells)
        yield from as_terms(cells)

    @cached_property
    def _levels(self) -> Floats:
        """The logs of `ragged`. Shape (_TAILS, columns)."""
        return np.asarray(np.log1p([self.ragged[name] for name in sorted(self.ragged)]).T)


class Blame(Witness, frozen=True):
    """How much of its row's oddness goes when the cell gets its expected value."""

    quick = False

    @classmethod
    def learn(cls, sample: Scene) -> Self:
        return cls()

    def measure(self, cells: Selection) -> Testimony:
        scene = cells.scene
        own, other = _beside(scene.shared(evidence_by_column), cells)
        # Trial repairs are slow. In a row with no more evidence than chance gives, that stands for the blame.
        if (odd := np.maximum(own, other) > scene.conditionals.odd).any():
            rows, places = np.unique(cells.rows[odd], return_inverse=True)
            surprise = Blamer(scene.conditionals).blame(scene.parsed.encoded.take(rows)).surprise
            table = np.zeros((len(scene.schema.columns), len(rows)), np.float32)
            places_of, firsts = np.unique(scene.schema.owners, return_index=True)
            table[places_of] = np.maximum.reduceat(surprise.clip(min=0), firsts)
            own[odd], other[odd] = _own_and_other(table, cells.columns[odd], places)
        yield ALL, {"blame": own, "blame lead": own - other}


def _beside(table: Table, cells: Selection) -> tuple[Table, Table]:
    rows, places = cells.distinct_rows
    return _own_and_other(table.take(rows, axis=1), cells.columns, places)


def _own_and_other(table: Table, columns: Ints, rows: Ints) -> tuple[Table, Table]:
    """Each cell's entry in a table of shape (columns, rows), and the highest in the rest of its row."""
    own, first = table[columns, rows], table.max(axis=0)
    leading = table == first
    second = np.where(leading.sum(axis=0) > 1, first, np.where(leading, 0, table).max(axis=0))
    return own, np.where(own < first[rows], first[rows], second[rows])


def evidence_by_column(scene: Scene) -> Table:
    """Each cell's highest evidence, in the trees of its features and of their relations."""
    return _highest(scene, len(scene.conditionals.trees), at_root=False)


def _marginal(scene: Scene) -> Table:
    return _highest(scene, len(scene.schema.features), at_root=True)


def _highest(scene: Scene, targets: int, at_root: bool) -> Table:
    forest, places = scene.conditionals.forest, scene.schema.owners[scene.conditionals.subjects]
    lookup = forest.lookup(forest.evidence, np.arange(targets), at_root)
    return lookup.highest(scene.nodes, scene.coded.codes, places, len(scene.schema.columns))
