"""Which cell of a row is at fault, and which rows it should be compared with."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from oddrow.detectors.auto.conditionals import Coded, Conditionals
from oddrow.detectors.auto.grid import Bins
from oddrow.detectors.auto.relations import Scaled
from oddrow.detectors.auto.trees import HIGH, LOW, PARENT, SPLIT
from oddrow.detectors.base import Blame, Condition, Feature, Floats, Ints, Peers

_SUSPECTS = 4
_LEVELS_SHOWN = 6


@dataclass(frozen=True)
class Explainer:
    features: tuple[Feature, ...]
    conditionals: Conditionals
    _known: dict[tuple[int, int, int], Peers] = field(default_factory=dict)

    def blame(self, values: Floats) -> Blame:
        """A wrong cell makes others look wrong too, so blame goes by how far a repair lowers the row's cost."""
        coded, nodes, costs = self._costs(values)
        rows, features = np.arange(values.shape[1]), len(values)
        expected = np.array([usual[at] for usual, at in zip(self._usual, nodes, strict=True)])
        own, scaled = costs[:features].copy(), Scaled(values)
        for target, relation in enumerate(self.conditionals.relations, features):
            predicted = relation.in_units(relation.prediction(scaled, coded.codes) + expected[target])
            known = np.isfinite(predicted) & ~np.isnan(expected[relation.target])
            expected[relation.target, known] = predicted[known]
            own[relation.target] += costs[target]
        surprise, before = own.copy(), sum(costs) + coded.beyond
        for suspects in np.argsort(-own, axis=0, kind="stable")[:_SUSPECTS]:
            repaired = values.copy()
            repaired[suspects, rows] = expected[suspects, rows]
            after, _, costs = self._costs(repaired)
            fall = before - sum(costs) - after.beyond
            surprise[suspects, rows] = np.maximum(fall, 0) * P["fall"] + own[suspects, rows] * (1 - P["fall"])
        return Blame(surprise, expected[:features])

    def peers(self, values: Floats, features: Ints) -> list[Peers]:
        coded, nodes, _ = self._costs(values)
        trees, scaled = self.conditionals.trees, Scaled(values)
        relations = {r.target: (t, r) for t, r in enumerate(self.conditionals.relations, len(values))}
        predictions = {
            j: relations[j][1].prediction(scaled, coded.codes) for j in {*features.tolist()} & {*relations}
        }
        found = []
        for row, feature in enumerate(features.tolist()):
            own = (feature, int(nodes[feature, row]), int(coded.codes[feature, row]))
            if feature in relations:
                target, relation = relations[feature]
                related = (target, int(nodes[target, row]), int(coded.codes[target, row]))
                if trees[feature].evidence[own[1:]] < min(
                    0.7 * trees[target].evidence[related[1:]], self.conditionals.enough
                ):
                    peers = self._peers(*related)
                    quantiles = relation.in_units(predictions[feature][row] + np.array(peers.quantiles))
                    given = {*relation.terms.tolist(), relation.category} - {
                        -1,
                        *(c.feature for c in peers.where if c.low == c.high),
                    }
                    found.append(
                        replace(
                            peers, given=tuple(sorted(given)), blanks=0, quantiles=tuple(quantiles.tolist())
                        )
                    )
                    continue
            found.append(self._peers(*own))
        return found

    def _costs(self, values: Floats) -> tuple[Coded, Ints, Floats]:
        """Each target's node and cost. Shape (targets, rows)."""
        coded = self.conditionals.code(values)
        nodes = np.array([tree.branches.reached(coded.codes) for tree in self.conditionals.trees])
        costs = np.array(
            [
                table[at]
                for table, *at_ in zip(self._cost_tables, nodes, coded.codes, strict=True)
                for at in [tuple(at_)]
            ]
        )
        return coded, nodes, costs

    @cached_property
    def _cost_tables(self) -> list[Floats]:
        conditionals = self.conditionals
        return [
            (
                P["x"] * conditionals.excess(target)
                + P["e"] * np.minimum(tree.evidence, 30)
                + P["c"] * conditionals.views(target)[2]
            ).astype(np.float64)
            for target, tree in enumerate(conditionals.trees)
        ]

    @cached_property
    def _usual(self) -> list[Floats]:
        """For each target and node: the median or the commonest level, or NaN if most cells are blank."""
        usual = []
        for tree in self.conditionals.trees:
            counts = tree.counts
            middle = tree.quantiles[:, 2] if len(tree.quantiles) else counts[:, :-1].argmax(axis=1)
            usual.append(np.where(2 * counts[:, -1] > counts.sum(axis=1), np.nan, middle))
        return usual

    def _peers(self, target: int, leaf: int, code: int) -> Peers:
        """The rows of the widest node in which the code is about as odd as in the leaf."""
        if (target, leaf, code) not in self._known:
            tree, usual = self.conditionals.trees[target], self._usual[target]
            path, discrete = tree.branches.path(leaf), not len(tree.quantiles)
            odd = min(0.75 * tree.evidence[leaf, code], self.conditionals.enough)
            fitting = (
                n
                for n in path[1:]
                if tree.evidence[n, code] >= odd and (not discrete or usual[n] == usual[leaf])
            )
            node = next(fitting, leaf)
            counts = tree.counts[node]
            commonest = np.argsort(-counts[:-2], kind="stable")[: _LEVELS_SHOWN * discrete].tolist()
            self._known[target, leaf, code] = Peers(
                rows=int(counts.sum()),
                where=self._conditions(target, path[1 : path.index(node) + 1]),
                blanks=int(counts[-1]),
                levels=tuple((level, int(counts[level])) for level in commonest if counts[level]),
                quantiles=() if discrete or not counts[:-1].any() else tuple(tree.quantiles[node].tolist()),
            )
        return self._known[target, leaf, code]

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


P = dict(fall=1.0, x=0.5, e=0.5, c=0.0)
