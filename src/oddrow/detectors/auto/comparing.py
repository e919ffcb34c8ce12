"""The rows that a cell should be compared with, and what they hold."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from oddrow.core.arrays import Ints
from oddrow.core.encoded import Encoded, Feature
from oddrow.detectors.auto.conditionals import Conditionals
from oddrow.detectors.auto.grid import Bins, Levels
from oddrow.detectors.auto.relations import Relation
from oddrow.detectors.auto.trees import HIGH, LOW, PARENT, SPLIT
from oddrow.detectors.base import MEDIAN, QUANTILES, Condition, Peers

_LEVELS_SHOWN = 6
"""The commonest of a node, for which the page has room in a chart."""
_TREE_SUFFICES = 0.7
"""A tree's reason is plainer than a relation's, so it is given if it has this share of the evidence."""
_NODE_SUFFICES = 0.75
"""Likewise a node with fewer conditions is quoted if it has this share of the leaf's evidence."""
_ODDER_OVERALL = 1
"""The nats by which an ordinary cell must be odder in the whole table for the table to be quoted instead."""


@dataclass(frozen=True)
class Comparer:
    features: tuple[Feature, ...]
    conditionals: Conditionals
    _by_node: dict[tuple[int, int], Peers] = field(default_factory=dict)
    _by_cell: dict[tuple[int, int, int], Peers] = field(default_factory=dict)

    def peers(self, encoded: Encoded, features: Ints) -> list[Peers]:
        """From the feature's own tree, unless only its relation shows what is odd."""
        conditionals, coded = self.conditionals, self.conditionals.code(encoded)

        def of_cells(targets: Ints, rows: Ints) -> list[Peers]:
            nodes, codes = coded.at(targets, rows)
            return list(map(self._of_cell, targets.tolist(), nodes.tolist(), codes.tolist()))

        found, first = of_cells(features, np.arange(len(features))), len(self.features)
        telling = conditionals.plausible(conditionals.usual(coded)[first:]) & ~np.isnan(coded.residuals)
        places, rows = np.nonzero(telling & (conditionals.formulas.targets[:, None] == features))
        own, related = coded.evidence(features[rows], rows), coded.evidence(first + places, rows)
        tells_more = own < np.minimum(_TREE_SUFFICES * related, conditionals.convincing)
        places, rows = places[tells_more], rows[tells_more]
        for place, row, peers in zip(places, rows, of_cells(first + places, rows), strict=True):
            found[row] = self._predicted(peers, conditionals.relations[place], coded.predictions[place, row])
        return found

    def _predicted(self, residuals: Peers, relation: Relation, prediction: float) -> Peers:
        quantiles = relation.in_units(prediction + np.array(residuals.quantiles))
        if self.conditionals.trees[relation.target].quantiles[0, 0] >= 0:
            quantiles = quantiles.clip(min=0)
        finest = relation.finest * (abs(quantiles[MEDIAN]) if relation.logged[0] else 1)
        digits = 2 - math.floor(math.log10(max(finest, 1e-300)))
        said = {condition.feature for condition in residuals.where if condition.low == condition.high}
        given = {*relation.terms.tolist(), relation.category} - {-1} - (said - {*relation.terms.tolist()})
        return replace(
            residuals,
            given=tuple(sorted(given)),
            blanks=0,
            quantiles=tuple(round(q, digits) for q in quantiles.tolist()),
        )

    def _of_cell(self, target: int, leaf: int, code: int) -> Peers:
        if (target, leaf, code) not in self._by_cell:
            node, grid = self._quoted_node(target, leaf, code), self.conditionals.grids[target]
            peers = self._of_node(target, node)
            if isinstance(grid, Levels) and code < grid.own:
                peers = replace(peers, alike=int(self.conditionals.trees[target].counts[node, code]))
            self._by_cell[target, leaf, code] = peers
        return self._by_cell[target, leaf, code]

    def _quoted_node(self, target: int, leaf: int, code: int) -> int:
        """The node with the fewest conditions that shows the code as about as odd as the leaf does."""
        tree = self.conditionals.trees[target]
        path, evidence = tree.branches.path(leaf), tree.evidence[:, code]
        if evidence[leaf] < min(evidence[0] - _ODDER_OVERALL, self.conditionals.chance):
            return 0
        odd = min(_NODE_SUFFICES * evidence[leaf], self.conditionals.convincing)
        if not len(tree.quantiles):
            return next((n for n in path if evidence[n] >= odd and tree.usual[n] == tree.usual[leaf]), leaf)
        # One condition is worth stating if it halves the usual range.
        widths = tree.quantiles[path[:2], -1] / 2 - tree.quantiles[path[:2], 0] / 2
        showing = [node for node in path[int(widths[-1] < widths[0] / 2) :] if evidence[node] >= odd]
        # A value can be odd in a gap within the usual range, but quoting that range would convince nobody.
        below = tree.counts[showing, :code].sum(axis=1) / np.maximum(tree.counts[showing, :-1].sum(axis=1), 1)
        inside = (below > QUANTILES[0]) & (below < QUANTILES[-1])
        return next((node for node, hidden in zip(showing, inside, strict=True) if not hidden), leaf)

    def _of_node(self, target: int, node: int) -> Peers:
        if (target, node) not in self._by_node:
            tree = self.conditionals.trees[target]
            counts, discrete = tree.counts[node], not len(tree.quantiles)
            commonest = np.argsort(-counts[:-2], kind="stable")[: _LEVELS_SHOWN * discrete].tolist()
            self._by_node[target, node] = Peers(
                rows=int(counts.sum()),
                where=self._conditions(target, tree.branches.path(node)[1:]),
                blanks=int(counts[-1]),
                levels=tuple((level, int(counts[level])) for level in commonest if counts[level]),
                quantiles=() if discrete or not counts[:-1].any() else tuple(tree.quantiles[node].tolist()),
            )
        return self._by_node[target, node]

    def _conditions(self, target: int, path: list[int]) -> tuple[Condition, ...]:
        nodes = self.conditionals.trees[target].branches.nodes
        ranges: dict[int, tuple[int, int]] = {}
        for node in path:
            feature, low, high = int(nodes[nodes[node, PARENT], SPLIT]), nodes[node, LOW], nodes[node, HIGH]
            before = ranges.get(feature, (low, high))
            ranges[feature] = max(low, before[0]), min(high, before[1])
        return tuple(self._condition(feature, *codes) for feature, codes in ranges.items())

    def _condition(self, feature: int, first: int, stop: int) -> Condition:
        grid = self.conditionals.grids[feature]
        if stop == grid.size:
            return Condition(feature, math.nan, math.nan)
        if not isinstance(grid, Bins):
            return Condition(feature, float(first), float(first))
        low, high = np.array([-np.inf, *grid.edges, np.inf])[[first, stop]].tolist()
        single = self.features[feature].type == "count" and high - max(low, 0) == 1
        return Condition(feature, high - 1, high - 1) if single else Condition(feature, low, high)
