"""Which cell of a row is at fault. A wrong cell makes others look wrong too, so each suspect is repaired."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddrow.detectors.auto.conditionals import Coded, Conditionals
from oddrow.detectors.auto.relations import Scaled
from oddrow.detectors.auto.trees import Nodes, Table
from oddrow.detectors.base import Blame, Floats

_SUSPECTS = 4


@dataclass(frozen=True)
class Blamer:
    conditionals: Conditionals

    def blame(self, values: Floats) -> Blame:
        """A cell's surprise is how far the cost of the whole row falls when it gets its expected value."""
        conditionals, features, rows = self.conditionals, len(values), np.arange(values.shape[1])
        coded = conditionals.code(values)
        nodes, scaled = conditionals.reached(coded), Scaled(values)
        costs = self._costs(coded, nodes)
        own, before = costs[:features].copy(), sum(costs) + coded.beyond
        expected = np.array([tree.usual[at] for tree, at in zip(conditionals.trees, nodes, strict=True)])
        for target, relation in enumerate(conditionals.relations, features):
            predicted = relation.in_units(relation.prediction(scaled, coded.codes) + expected[target])
            known = np.isfinite(predicted) & ~np.isnan(expected[relation.target])
            expected[relation.target, known] = predicted[known]
            own[relation.target] += costs[target]

        surprise = own / 2
        for suspects in np.argsort(-own, axis=0, kind="stable")[:_SUSPECTS]:
            repaired, cells = values.copy(), (suspects, rows)
            repaired[cells] = expected[cells]
            after = conditionals.code(repaired)
            fall = before - sum(self._costs(after, conditionals.reached(after))) - after.beyond
            # Within bounds, so that a cell that looks ordinary is never the one that a reason names.
            surprise[cells] = fall.clip(own[cells] / 2, 3 * own[cells])
        return Blame(surprise, expected[:features])

    def _costs(self, coded: Coded, nodes: list[Nodes]) -> Floats:
        """Shape (targets, rows)."""
        parts = zip(self._tables, nodes, coded.codes, strict=True)
        return np.array([table[at, codes] for table, at, codes in parts], dtype=np.float64)

    @cached_property
    def _tables(self) -> list[Table]:
        return [
            0.5 * self.conditionals.excess(target) + 0.3 * np.maximum(tree.evidence, 0)
            for target, tree in enumerate(self.conditionals.trees)
        ]
