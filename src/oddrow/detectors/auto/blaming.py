"""Which cell of a row is at fault. A wrong cell makes others look wrong too, so each suspect is repaired."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.core.encoded import Encoded
from oddrow.detectors.auto.conditionals import Coded, Conditionals
from oddrow.detectors.auto.relations import Scaled
from oddrow.detectors.base import Blame

_SUSPECTS = 4
"""The costliest cells of a row that are repaired in turn. Each takes another walk through all trees."""
_FEW_CELLS = 500_000
"""Up to so many, all repairs are tried side by side. More would take too much memory."""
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
        own, expected = self._costs(coded), self.expected(values, coded)
        before, worst = sum(own) + coded.beyond, own.max(axis=0)
        surprise, best = own, np.full(len(rows), -np.inf)
        suspects = np.argsort(-own, axis=0, kind="stable")[:_SUSPECTS]
        for features, (left, beyond) in zip(
            suspects, self._repaired(encoded, suspects, expected), strict=True
        ):
            cells = features, rows
            fall = np.maximum(before - sum(left) - beyond, _KEPT_SHARE * own[cells])
            fall = np.where(own[cells] >= worst / _OUTWEIGHED, fall, np.minimum(fall, own[cells]))
            left = np.minimum(np.minimum(left, own), _JUST_BELOW * fall)
            left[cells] = fall
            surprise, best = np.where(fall > best, left, surprise), np.maximum(fall, best)
        return Blame(surprise, expected)

    def _repaired(
        self, encoded: Encoded, suspects: Ints, expected: Floats
    ) -> Iterator[tuple[Floats, Floats]]:
        """For each line of `suspects`, the costs and distances past the bins after their repair."""
        # A walk through all trees costs much the same for few rows as for four times as many.
        for lines in [suspects] if encoded.values.size <= _FEW_CELLS else suspects[:, None]:
            rows = np.tile(np.arange(len(encoded)), len(lines))
            repaired = encoded.take(rows)
            repaired.values[lines.ravel(), np.arange(len(rows))] = expected[lines.ravel(), rows]
            after = self.conditionals.code(repaired)
            costs, beyond = (
                np.split(each, len(lines), axis=-1) for each in (self._costs(after), after.beyond)
            )
            yield from zip(costs, beyond, strict=True)

    def expected(self, values: Floats, coded: Coded) -> Floats:
        usual = np.array(
            [tree.usual[at] for tree, at in zip(self.conditionals.trees, coded.nodes, strict=True)]
        )
        scaled = Scaled(values, coded.moved)
        for target, relation in enumerate(self.conditionals.relations, len(values)):
            predicted = relation.in_units(relation.prediction(scaled, coded.codes) + usual[target])
            known = self.conditionals.plausible(relation.target, predicted) & ~np.isnan(
                usual[relation.target]
            )
            usual[relation.target, known] = predicted[known]
        return usual[: len(values)]

    def _costs(self, coded: Coded) -> Floats:
        """Of each cell, in its own tree and in its relation's. Shape (features, rows)."""
        parts = zip(self.conditionals.costs, coded.nodes, coded.codes, strict=True)
        costs = np.array([table[at, codes] for table, at, codes in parts], dtype=np.float64)
        features = len(costs) - len(self.conditionals.relations)
        costs[[relation.target for relation in self.conditionals.relations]] += costs[features:]
        return costs[:features]
