"""Every feature given the rest of its row: its bins, its tree and, for some numbers, a relation."""

import math
from dataclasses import dataclass
from typing import ClassVar

import msgspec
import numpy as np

from oddrow.detectors.auto.grid import Bins, Codes, Grid, Levels
from oddrow.detectors.auto.nursery import GROWING_ROWS, Nursery
from oddrow.detectors.auto.relations import Relation, Scaled, Search
from oddrow.detectors.auto.trees import SPLIT, Nodes, Table, Tree
from oddrow.detectors.base import Encoded, Feature, Floats

_RELATION_ROWS = 3000
_USUAL_RAGGED = 0.04
"""The share of rows that a little evidence may fall on, by chance and by fault, before it is discounted."""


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
            Levels.learn(feature, share) if feature.discrete else Bins.learn(values[:GROWING_ROWS])
            for feature, values in zip(rows.features, rows.values, strict=True)
        ]
        features = len(grids)
        codes, enough = cls(grids, [], []).code(rows.values).codes, _chance(features) + cls.MARGIN
        nursery = Nursery(grids, codes, features, enough)
        trees = [nursery.tree(feature, feature, values) for feature, values in enumerate(rows.values)]

        relations, scaled = (
            _relations(rows.values, codes, grids, trees),
            Scaled(rows.values[:, :GROWING_ROWS]),
        )
        grids = grids + [Bins.learn(r.residual(scaled, codes[:, :GROWING_ROWS]), r.finest) for r in relations]
        coded = cls(grids, relations, []).code(rows.values)
        nursery = Nursery(grids, coded.codes, features, enough)
        for relation, residual in zip(relations, coded.residuals, strict=True):
            trees.append(nursery.tree(len(trees), relation.target, residual))
            trees[-1].evidence[:, -1] = 0  # A relation that cannot be worked out is no evidence.
        _temper(
            [t for t in enumerate(trees) if isinstance(grids[t[0]], Bins)],
            coded.codes[:, :GROWING_ROWS].copy(),
            _chance(features),
        )
        return cls(grids, relations, trees)

    def reached(self, coded: Coded) -> list[Nodes]:
        """Each row's node in each tree."""
        return [tree.branches.reached(coded.codes) for tree in self.trees]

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


def _temper(trees: list[tuple[int, Tree]], codes: Codes, chance: float) -> None:
    """Discount the evidence of numbers in a table so ragged that many rows have a little of it."""
    squares = np.zeros(codes.shape[1])
    for target, tree in trees:
        squares += np.maximum(tree.evidence[tree.branches.reached(codes), codes[target]] - chance, 0) ** 2
    ragged = max(np.mean((squares > 3**2) & (squares < 25**2)) / _USUAL_RAGGED, 1) ** 1.5
    for _, tree in trees:
        beyond = np.maximum(tree.evidence - chance, 0) / ragged
        # Far past the margin, more distance adds little certainty.
        beyond = np.minimum(beyond, 8) + 8 * np.log1p(np.maximum(beyond - 8, 0) / 8)
        tree.evidence[:] = np.minimum(tree.evidence, chance) + beyond


def _relations(values: Floats, codes: Codes, grids: list[Grid], trees: list[Tree]) -> list[Relation]:
    """Each number's relation, if it has one, within the levels of the first category in its tree."""
    numbers = np.flatnonzero([isinstance(grid, Bins) for grid in grids])
    if len(numbers) < 2:
        return []
    search = Search(Scaled(values[:, :_RELATION_ROWS]), codes[:, :_RELATION_ROWS], grids, numbers)
    found = []
    for place, target in enumerate(numbers.tolist()):
        if trees[target].counts[0].max() > 0.7 * codes.shape[1]:
            continue
        splits = trees[target].branches.nodes[:4, SPLIT].tolist()
        found.append(search.best(place, next((s for s in splits if s >= 0 and s not in numbers), -1)))
    return [relation for relation in found if relation]
