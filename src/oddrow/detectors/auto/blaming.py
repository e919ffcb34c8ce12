"""Which cell of a row is at fault. A wrong cell makes others look wrong too, so each suspect is repaired."""

from dataclasses import dataclass, replace

import numpy as np

from oddrow.core.arrays import Floats
from oddrow.core.encoded import Encoded
from oddrow.detectors.auto.conditionals import Coded, Conditionals
from oddrow.detectors.auto.relations import Scaled
from oddrow.detectors.auto.trees import Nodes
from oddrow.detectors.base import Blame

_SUSPECTS = 4
"""The costliest cells of a row that are repaired in turn. Each takes another walk through all trees."""
_KEPT_SHARE = 1 / 4
"""A suspect keeps this share of its own cost, even if its repair does the row no good."""
_OUTWEIGHED = 5
"""A cell whose cost is so many times below the worst makes a poor reason, whatever its repair does."""
_JUST_BELOW = 0.99
"""Keeps the other cells from tying with the repaired one."""


@dataclass(frozen=True)
class Blamer:
    conditionals: Conditionals

    def blame(self, encoded: Encoded) -> Blame:
        """The worst cell's surprise is how far the row's cost falls when it gets its expected value.

        Any other cell keeps only the cost that it still has after that repair.
        """
        values, rows, coded = encoded.values, np.arange(len(encoded)), self.conditionals.code(encoded)
        nodes = self.conditionals.reached(coded)
        own, expected = self._costs(coded, nodes), self.expected(values, coded, nodes)
        before, worst = sum(own) + coded.beyond, own.max(axis=0)
        surprise, best = own, np.full(len(rows), -np.inf)
        for suspects in np.argsort(-own, axis=0, kind="stable")[:_SUSPECTS]:
            repaired, cells = values.copy(), (suspects, rows)
            repaired[cells] = expected[cells]
            after = self.conditionals.code(replace(encoded, values=repaired))
            left = self._costs(after, self.conditionals.reached(after))
            fall = np.maximum(before - sum(left) - after.beyond, _KEPT_SHARE * own[cells])
            fall = np.where(own[cells] >= worst / _OUTWEIGHED, fall, np.minimum(fall, own[cells]))
            left = np.minimum(np.minimum(left, own), _JUST_BELOW * fall)
            left[cells] = fall
            surprise, best = np.where(fall > best, left, surprise), np.maximum(fall, best)
        return Blame(surprise, expected)

    def expected(self, values: Floats, coded: Coded, nodes: list[Nodes]) -> Floats:
        usual = np.array([tree.usual[at] for tree, at in zip(self.conditionals.trees, nodes, strict=True)])
        scaled = Scaled(values, coded.moved)
        for target, relation in enumerate(self.conditionals.relations, len(values)):
            predicted = relation.in_units(relation.prediction(scaled, coded.codes) + usual[target])
            known = self.conditionals.plausible(relation.target, predicted) & ~np.isnan(
                usual[relation.target]
            )
            usual[relation.target, known] = predicted[known]
        return usual[: len(values)]

    def _costs(self, coded: Coded, nodes: list[Nodes]) -> Floats:
        """Of each cell, in its own tree and in its relation's. Shape (features, rows)."""
        parts = zip(self.conditionals.costs, nodes, coded.codes, strict=True)
        costs = np.array([table[at, codes] for table, at, codes in parts], dtype=np.float64)
        features = len(costs) - len(self.conditionals.relations)
        costs[[relation.target for relation in self.conditionals.relations]] += costs[features:]
        return costs[:features]
