"""Every feature given the rest of its row: its bins, its tree and, for some numbers, a relation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import msgspec
import numpy as np

from oddrow.detectors.auto.grid import Bins, Codes, Grid, Levels
from oddrow.detectors.auto.growth import grow, root_gains
from oddrow.detectors.auto.relations import Relation, Scaled, Search
from oddrow.detectors.auto.trees import Table, Tree
from oddrow.detectors.base import Encoded, Feature, Floats, Ints
from oddrow.detectors.scales import xlogx

P = dict(parents=12)
_GROWING_ROWS = 12_000
_RELATION_ROWS = 3000
_SCREENING_STEPS = 10_000_000
_MOST_TABLE_CELLS = 1 << 17


@dataclass(frozen=True)
class Coded:
    """Rows in terms of targets: first the features, then the residual of each relation."""

    codes: Codes
    """Shape (targets, rows)."""
    residuals: list[Floats]
    beyond: Floats
    """For each row, the sum over targets of the log distance past the last bin."""


class Conditionals(msgspec.Struct, frozen=True, eq=False):
    grids: list[Grid]
    relations: list[Relation]
    trees: list[Tree]
    """One for each target, like `grids`."""

    MARGIN: ClassVar[float] = 6.0
    """How far beyond chance a row's evidence must go for a flag."""

    def check(self, features: tuple[Feature, ...]) -> None:
        """Kernels check no bounds, so every index in a model file must be one that exists."""
        sizes = [grid.size for grid in self.grids]
        if not len(sizes) == len(self.trees) == len(features) + len(self.relations):
            raise ValueError("the trees do not match the features")
        for size, tree in zip(sizes, self.trees, strict=True):
            tree.check(size, sizes[: len(features)])

    @property
    def chance(self) -> float:
        return _chance(len(self.grids) - len(self.relations))

    @property
    def enough(self) -> float:
        """The evidence with which one cell alone flags its row."""
        return self.chance + self.MARGIN

    def excess(self, target: int) -> Table:
        """The surprise of each code over that of the node's likeliest."""
        surprise = self.trees[target].surprise
        excess = surprise - surprise.min(axis=1, keepdims=True)
        if target >= len(self.trees) - len(self.relations):
            excess[:, -1] = 0.5  # A relation that cannot be worked out counts as an average one.
        return np.asarray(excess)

    def views(self, target: int) -> list[Table]:
        """What each node and code adds to the marginal, conditional, contrast and relation views of a row."""
        tree = self.trees[target]
        nothing = np.zeros_like(tree.surprise)
        if target >= len(self.trees) - len(self.relations):
            return [nothing, nothing, nothing, self.excess(target)]
        contrast = np.logaddexp(0, 2 * (tree.surprise - tree.surprise[0] - 1.5)) / 2
        return [nothing + np.minimum(tree.evidence[0], 10), tree.surprise, contrast, nothing]

    @classmethod
    def learn(cls, rows: Encoded) -> "Conditionals":
        """`rows` are in random order, since the costlier steps use only the first of them."""
        share = len(rows) / (rows.table_rows or len(rows))
        grids: list[Grid] = [
            Levels.learn(feature, share) if feature.discrete else Bins.learn(values[:_GROWING_ROWS])
            for feature, values in zip(rows.features, rows.values, strict=True)
        ]
        features = len(grids)
        codes = cls(grids, [], []).code(rows.values).codes
        nodes = list(_grown(grids, codes, features, {target: target for target in range(features)}))

        relations = _relations(rows.values, codes, grids, nodes)
        scaled = Scaled(rows.values[:, :_GROWING_ROWS])
        grids += [Bins.learn(r.residual(scaled, codes[:, :_GROWING_ROWS]), r.finest) for r in relations]
        coded = cls(grids, relations, []).code(rows.values)
        nodes += _grown(
            grids, coded.codes, features, {t: r.target for t, r in enumerate(relations, features)}
        )
        values = [*rows.values, *coded.residuals]
        enough = _chance(features) + cls.MARGIN
        trees = [Tree.count(nodes[t], grids, coded.codes, t, values[t], enough) for t in range(len(grids))]
        for tree in trees[features:]:
            tree.evidence[:, -1] = 0
        return cls(grids, relations, trees)

    def code(self, values: Floats) -> Coded:
        codes, beyond = np.empty((len(self.grids), values.shape[1]), np.uint16), np.zeros(values.shape[1])
        for target, own in enumerate(values):
            self.grids[target].encode(own, codes[target], beyond)
        scaled = Scaled(values)
        residuals = [relation.residual(scaled, codes) for relation in self.relations]
        for target, own in enumerate(residuals, len(values)):
            self.grids[target].encode(own, codes[target], beyond)
        return Coded(codes, residuals, beyond)


def _chance(features: int) -> float:
    """Evidence that some cell of a legitimate row often reaches."""
    return math.log(features) + 1.5


def _grown(grids: list[Grid], codes: Codes, features: int, targets: dict[int, int]) -> Iterator[Ints]:
    """The nodes of each target's tree. `targets` gives the feature that it may not split on: its own."""
    sizes, ordered = np.array([grid.size for grid in grids]), np.array([isinstance(g, Bins) for g in grids])
    growing = np.ascontiguousarray(codes[:, :_GROWING_ROWS])
    screening = np.ascontiguousarray(growing[:, : max(400, _SCREENING_STEPS // features**2)])
    terms = xlogx(np.arange(growing.shape[1] + 2.0))
    for target, own in targets.items():
        parents = np.delete(np.arange(features), own)
        if len(parents) > P["parents"]:
            gains = root_gains(screening, sizes, ordered, terms, target, parents)
            parents = parents[np.argsort(-gains, kind="stable")[: P["parents"]]]
        yield grow(growing, sizes, ordered, terms, target, parents, -1, _MOST_TABLE_CELLS // sizes[target])


def _relations(values: Floats, codes: Codes, grids: list[Grid], nodes: list[Ints]) -> list[Relation]:
    numbers = np.flatnonzero([isinstance(grid, Bins) for grid in grids])
    if len(numbers) < 2:
        return []
    search = Search(Scaled(values[:, :_RELATION_ROWS]), codes[:, :_RELATION_ROWS], grids, numbers)
    found = []
    for place, target in enumerate(numbers.tolist()):
        categories = (
            split
            for split in nodes[target][:4, 1].tolist()
            if split >= 0 and isinstance(grids[split], Levels)
        )
        found.append(search.best(place, next(categories, -1)))
    return [relation for relation in found if relation]
