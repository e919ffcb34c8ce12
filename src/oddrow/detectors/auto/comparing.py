"""The rows that a cell should be compared with, and what they hold."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from oddrow.detectors.auto.conditionals import Conditionals
from oddrow.detectors.auto.grid import Bins
from oddrow.detectors.auto.relations import Relation, Scaled
from oddrow.detectors.auto.trees import HIGH, LOW, PARENT, SPLIT
from oddrow.detectors.base import Condition, Feature, Floats, Ints, Peers

_LEVELS_SHOWN = 6


@dataclass(frozen=True)
class Comparer:
    features: tuple[Feature, ...]
    conditionals: Conditionals
    _known: dict[tuple[int, int], Peers] = field(default_factory=dict)

    def peers(self, values: Floats, features: Ints) -> list[Peers]:
        """From the feature's own tree, unless only its relation shows what is odd."""
        conditionals, trees = self.conditionals, self.conditionals.trees
        coded, scaled = conditionals.code(values), Scaled(values)
        nodes = conditionals.reached(coded)
        relations = {r.target: (target, r) for target, r in enumerate(conditionals.relations, len(values))}
        predictions = {j: r.prediction(scaled, coded.codes) for j, (_, r) in relations.items()}
        found = []
        for row, feature in enumerate(features.tolist()):
            own = int(nodes[feature][row]), int(coded.codes[feature, row])
            if feature in relations:
                target, relation = relations[feature]
                related = int(nodes[target][row]), int(coded.codes[target, row])
                if trees[feature].evidence[own] < min(
                    0.7 * trees[target].evidence[related], conditionals.enough
                ):
                    found.append(
                        self._predicted(self._widest(target, *related), relation, predictions[feature][row])
                    )
                    continue
            found.append(self._widest(feature, *own))
        return found

    def _predicted(self, residuals: Peers, relation: Relation, prediction: float) -> Peers:
        quantiles = relation.in_units(prediction + np.array(residuals.quantiles))
        if self.conditionals.trees[relation.target].quantiles[0, 0] >= 0:
            quantiles = quantiles.clip(min=0)
        said = {condition.feature for condition in residuals.where if condition.low == condition.high}
        given = {*relation.terms.tolist(), relation.category} - {-1} - (said - {*relation.terms.tolist()})
        return replace(residuals, given=tuple(sorted(given)), blanks=0, quantiles=tuple(quantiles.tolist()))

    def _widest(self, target: int, leaf: int, code: int) -> Peers:
        """The rows of the highest node below the root in which the code is about as odd as in the leaf."""
        tree = self.conditionals.trees[target]
        odd = min(0.75 * tree.evidence[leaf, code], self.conditionals.enough)
        for node in tree.branches.path(leaf)[1:]:
            if tree.evidence[node, code] >= odd and (
                len(tree.quantiles) or tree.usual[node] == tree.usual[leaf]
            ):
                return self._of_node(target, node)
        return self._of_node(target, leaf)

    def _of_node(self, target: int, node: int) -> Peers:
        if (target, node) not in self._known:
            tree = self.conditionals.trees[target]
            counts, discrete = tree.counts[node], not len(tree.quantiles)
            commonest = np.argsort(-counts[:-2], kind="stable")[: _LEVELS_SHOWN * discrete].tolist()
            self._known[target, node] = Peers(
                rows=int(counts.sum()),
                where=self._conditions(target, tree.branches.path(node)[1:]),
                blanks=int(counts[-1]),
                levels=tuple((level, int(counts[level])) for level in commonest if counts[level]),
                quantiles=() if discrete or not counts[:-1].any() else tuple(tree.quantiles[node].tolist()),
            )
        return self._known[target, node]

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
