"""How a cell compares with comparable rows, by the default method's trees and relations."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from oddrow.checks.cells.scene import Scene, Selection
from oddrow.checks.cells.witnesses.base import ALL, Screen, Testimony, Witness
from oddrow.checks.cells.witnesses.nodes import in_relations, in_trees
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

    def suspects(self, scene: Scene, muted: Collection[str]) -> Iterator[Screen]:
        yield Screen(ALL, scene.shared(evidence_by_column) > self.least)
        yield Screen(ALL, scene.shared(_marginal) > self.least)
        for place, (column, feature) in enumerate(
            zip(scene.schema.by_name, scene.features.tolist(), strict=True)
        ):
            if isinstance(column, Category) and feature >= 0:
                faint = scene.shared(evidence_by_column)[place] > self.least - _FAINT
                if len(rows := faint.nonzero()[0]):
                    absence = scene.conditionals.trees[feature].absence
                    faint[rows] = (
                        absence[scene.nodes[feature][rows], scene.coded.codes[feature][rows]] > _ABSENT
                    )
                    yield Screen(place, faint)

    def measure(self, cells: Selection) -> Testimony:
        scene, rows = cells.scene, cells.rows
        evidence, other = scene.shared(_Leaders.of, evidence_by_column).beside(cells.columns, rows)
        marginal, other_marginal = scene.shared(_Leaders.of, _marginal).beside(cells.columns, rows)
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
        features = scene.features[cells.columns]
        parts = np.zeros(len(cells), np.int64)
        for column, run in cells.by_column:
            if len(column.features) > 1:
                own_features = range(len(scene.schema.features))[scene.schema.spans[column.name]]
                parts[run] = np.argmax([scene.coded.evidence(j, rows[run]) for j in own_features], axis=0)
        yield ALL, {"part": parts}
        which = np.flatnonzero(features >= 0)
        which = which[np.argsort((features + parts)[which], kind="stable")]
        yield from in_trees(scene, which, (features + parts)[which], rows[which])
        yield from in_relations(cells)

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
        own, other = scene.shared(_Leaders.of, evidence_by_column).beside(cells.columns, cells.rows)
        # Trial repairs are slow. In a row with no more evidence than chance gives, that stands for the blame.
        if (odd := np.maximum(own, other) > scene.conditionals.odd).any():
            rows, places = np.unique(cells.rows[odd], return_inverse=True)
            surprise = Blamer(scene.conditionals).blame(scene.parsed.encoded.take(rows)).surprise
            table = _highest_of_each_column(scene, enumerate(surprise.astype(np.float32)), len(rows))
            own[odd], other[odd] = _Leaders.among(table).beside(cells.columns[odd], places)
        yield ALL, {"blame": own, "blame lead": own - other}


class _Leaders(NamedTuple):
    """A table of shape (columns, rows), and the two highest entries of each row."""

    table: Table
    first: Table
    second: Table

    @classmethod
    def of(cls, scene: Scene, table: Callable[[Scene], Table]) -> Self:
        return cls.among(scene.shared(table))

    @classmethod
    def among(cls, table: Table) -> Self:
        first, second = np.zeros((2, table.shape[1]), np.float32)
        for line in table:
            np.maximum(second, np.minimum(first, line), out=second)
            np.maximum(first, line, out=first)
        return cls(table, first, second)

    def beside(self, columns: Ints, rows: Ints) -> tuple[Table, Table]:
        """Each cell's entry, and the highest in the rest of its row."""
        own, first = self.table[columns, rows], self.first[rows]
        return own, np.where(own < first, first, self.second[rows])


def _highest_of_each_column(scene: Scene, lines: Iterable[tuple[int, Table]], rows: int) -> Table:
    """`lines` are of features, with an entry for each row."""
    result = np.zeros((len(scene.schema.columns), rows), np.float32)
    for feature, line in lines:
        own = result[scene.place(scene.schema.parts[feature][0])]
        np.maximum(own, line, out=own)
    return result


def evidence_by_column(scene: Scene) -> Table:
    """Each cell's highest evidence, in the trees of its features and of their relations."""
    features = [*range(len(scene.schema.features)), *(each.target for each in scene.conditionals.relations)]
    lines = ((feature, scene.coded.evidence(target)) for target, feature in enumerate(features))
    return _highest_of_each_column(scene, lines, len(scene))


def _marginal(scene: Scene) -> Table:
    trees, codes = scene.conditionals.trees, scene.coded.codes
    lines = ((j, trees[j].evidence[0].take(codes[j])) for j in range(len(scene.schema.features)))
    return _highest_of_each_column(scene, lines, len(scene))
