"""Every feature given the rest of its row: its bins, its tree and, for some numbers, a relation."""

import math
from dataclasses import dataclass
from typing import cast

import msgspec
import numpy as np

from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.core.cached import cached_property
from oddrow.core.encoded import Encoded, Feature
from oddrow.detectors.auto.coder import Coder, padded
from oddrow.detectors.auto.forest import Forest, Lookup
from oddrow.detectors.auto.grid import Bins, Codes, Grid, Levels
from oddrow.detectors.auto.relations import Formulas, Relation
from oddrow.detectors.auto.trees import Nodes, Table, Tree
from oddrow.detectors.base import QUANTILES

_CHANCE, _ODD, _CONVINCING = 1.5, 2, 6
"""Nats. Some one of F legitimate cells reaches evidence log F + t with probability about e^-t. So `chance`,
`odd` and `convincing` are reached by about one row in 4, in 30 and in 2,000."""
_EXCESS, _EVIDENCE, _CONTRAST = 0.65, 0.4, 0.5
"""Their weights in a cell's cost. Excess favours unlikely values, evidence far ones, and contrast those
that are odd only among comparable rows. The judge was trained on these costs."""
_MOST_MARGINAL = 6
"""The nats that a value keeps for being rare in the table, however usual it is among comparable rows."""
_KNEE, _SOFTNESS = 12, 8
"""Evidence past the knee counts on a log scale: that far out, more distance adds little certainty."""
_EXCESS_OVER_EVIDENCE = 1
"""The most, in nats. Among a thousand levels each has a large excess, but none has much evidence."""
_MEAN_EXCESS = 0.5
"""That of a normal residual, the mean of z^2 / 2. It stands in where a relation cannot be worked out."""


@dataclass(frozen=True)
class Coded:
    """Rows in terms of targets: first the features, then the residual of each relation."""

    codes: Codes
    """Shape (targets, rows)."""
    predictions: Floats
    residuals: Floats
    """Both have shape (relations, rows)."""
    beyond: Floats
    """For each row, the sum over targets of the log distance past the last bin."""
    routes: Codes
    """`codes`, but with a code that no tree has a branch for in each cell that has `moved`."""
    moved: dict[int, Bools]
    """For each feature that drifts, the cells that lie past its history and so are not judged."""
    forest: Forest

    @cached_property
    def nodes(self) -> Nodes:
        """Each row's node in each tree."""
        nodes = self.forest.routes.reached(self.routes)
        for feature, moved in self.moved.items():
            nodes[feature, moved] = 0
        return nodes

    def at(self, targets: Ints, rows: Ints) -> tuple[Nodes, Codes]:
        """The nodes and the codes of single cells."""
        places = targets * len(self.beyond) + rows
        return self.nodes.take(places), self.codes.take(places)

    def evidence(self, targets: Ints, rows: Ints) -> Table:
        """Of single cells, in their nodes."""
        return self.forest.evidence.take(self.forest.entry(targets, *self.at(targets, rows)))


class Conditionals(msgspec.Struct, frozen=True, dict=True, eq=False):
    grids: list[Grid]
    relations: list[Relation]
    trees: list[Tree]
    """One for each target, like `grids`."""

    def check(self, features: tuple[Feature, ...]) -> None:
        """Kernels check no bounds, so every index in a model file must be one that exists."""
        sizes = [grid.size for grid in self.grids]
        if not len(sizes) == len(self.trees) == len(features) + len(self.relations):
            raise ValueError("the trees do not match the features")
        for size, tree in zip(sizes, self.trees, strict=True):
            tree.check(size, sizes[: len(features)])
        for relation in self.relations:
            relation.check(sizes[: len(features)])
        discrete = [feature.discrete for feature in features] + [False] * len(self.relations)
        for levels, grid, tree in zip(discrete, self.grids, self.trees, strict=True):
            quantiles = (0 if levels else len(tree.counts), len(QUANTILES))
            if levels != isinstance(grid, Levels) or tree.quantiles.shape != quantiles:
                raise ValueError("a tree does not match its feature")

    @property
    def chance(self) -> float:
        """Evidence that some cell of a legitimate row often reaches."""
        return math.log(len(self.grids) - len(self.relations)) + _CHANCE

    @property
    def odd(self) -> float:
        """Evidence that few legitimate rows reach."""
        return self.chance + _ODD

    @property
    def convincing(self) -> float:
        """The most evidence that a reason needs to show."""
        return self.chance + _CONVINCING

    @cached_property
    def forest(self) -> Forest:
        return Forest(self.trees)

    @cached_property
    def coder(self) -> Coder:
        return Coder.of(self.grids)

    @cached_property
    def formulas(self) -> Formulas:
        return Formulas(self.relations)

    @cached_property
    def scales(self) -> tuple[Floats, Floats]:
        """The `places` and the `blurs` of each target's bins."""
        return padded(self.grids, "places"), padded(self.grids, "blurs")

    @cached_property
    def subjects(self) -> Ints:
        """The feature that each target is about."""
        return np.append(np.arange(len(self.grids) - len(self.relations)), self.formulas.targets)

    def costs(self, coded: Coded) -> Floats:
        """What each cell counts for in blame, by its own tree and its relation's. Shape (features, rows)."""
        features = len(self.grids) - len(self.relations)
        return self._costs.summed(coded.nodes, coded.codes, self.subjects, features)

    @cached_property
    def _costs(self) -> Lookup:
        tables = []
        for target, tree in enumerate(self.trees):
            evidence = np.maximum(tree.evidence, tree.evidence[0].clip(0, _MOST_MARGINAL))
            past = np.maximum(evidence - _KNEE, 0)
            evidence = np.minimum(evidence, _KNEE) + _SOFTNESS * np.log1p(past / _SOFTNESS)
            contrast = np.maximum(tree.surprise - tree.surprise[0], 0)
            excess = np.minimum(self.excess(target), evidence + _EXCESS_OVER_EVIDENCE)
            tables.append(_EXCESS * excess + _EVIDENCE * evidence + _CONTRAST * contrast)
        return Lookup.of(range(len(tables)), tables)

    def excess(self, target: int) -> Table:
        """The surprise of each code over that of the node's likeliest."""
        surprise = self.trees[target].surprise
        excess = surprise - surprise.min(axis=1, keepdims=True)
        if target >= len(self.trees) - len(self.relations):
            excess[:, -1] = _MEAN_EXCESS
        return np.asarray(excess)

    def plausible(self, predictions: Floats) -> Bools:
        """Which of each relation's lie among its target's values. One from a wrong cell often does not."""
        return np.asarray((predictions > self._ranges[:, :1]) & (predictions < self._ranges[:, 1:]))

    @cached_property
    def _ranges(self) -> Floats:
        """Of each relation's target: from a bin below its lowest value to the end of its highest."""
        ranges = np.empty((len(self.relations), 2))
        for own, feature in zip(ranges, self.formulas.targets.tolist(), strict=True):
            edges = np.concatenate([[-np.inf], cast(Bins, self.grids[feature]).edges, [np.inf]])
            filled = np.flatnonzero(self.trees[feature].counts[0, :-1])
            own[:] = edges[max(filled[0] - 1, 0)], edges[filled[-1] + 1]
        return ranges

    def usual(self, coded: Coded) -> Floats:
        """What each target's node expects. A relation's is in its feature's units. Shape (targets, rows)."""
        usual = self.forest.usual.take(self.forest.node(np.arange(len(self.trees))[:, None], coded.nodes))
        related = usual[len(self.trees) - len(self.relations) :]
        related[:] = self.formulas.in_units(coded.predictions + related)
        return usual

    def code(self, rows: Encoded) -> Coded:
        derived = {} if rows.derived is None else rows.derived
        if self not in derived:
            derived[self] = self._code(rows)
        return cast(Coded, derived[self])

    def _code(self, rows: Encoded) -> Coded:
        values, moved = rows.values, {feature: ahead != 0 for feature, ahead in rows.ahead.items()}
        codes, beyond = np.zeros((len(self.grids), values.shape[1]), np.uint16), np.zeros(values.shape[1])
        (edges, last), features = self.coder, len(values)
        Coder(edges[:features], last[:features]).encode(values, codes[:features], beyond)
        predictions, residuals = self.formulas.apply(values, codes, moved)
        Coder(edges[features:], last[features:]).encode(residuals, codes[features:], beyond)
        routes = codes.copy() if moved else codes
        for feature, cells in moved.items():
            routes[feature, cells] = self.grids[feature].size
        return Coded(codes, predictions, residuals, beyond, routes, moved, self.forest)
