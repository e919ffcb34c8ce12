"""Which cell of a row is at fault. A wrong cell makes others look wrong too, so each suspect is repaired."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.core.encoded import Encoded
from oddrow.detectors.auto.conditionals import Coded, Conditionals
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
        rows, coded = np.arange(len(encoded)), self.conditionals.code(encoded)
        own, expected = self.conditionals.costs(coded), self.expected(coded)
        before, worst = _total(own) + coded.beyond, own.max(axis=0)
        surprise, best = own, np.full(len(rows), -np.inf)
        suspects = _costliest(own)
        for features, (left, beyond) in zip(
            suspects, self._repaired(encoded, suspects, expected), strict=True
        ):
            cells = features, rows
            fall = np.maximum(before - _total(left) - beyond, _KEPT_SHARE * own[cells])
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
                np.split(each, len(lines), axis=-1) for each in (self.conditionals.costs(after), after.beyond)
            )
            yield from zip(costs, beyond, strict=True)

    def expected(self, coded: Coded) -> Floats:
        """What each feature's relation, or else its node, expects in each row."""
        targets = self.conditionals.formulas.targets
        usual, predicted = np.split(self.conditionals.usual(coded), [len(coded.codes) - len(targets)])
        known = self.conditionals.plausible(predicted) & ~np.isnan(usual[targets])
        usual[targets] = np.where(known, predicted, usual[targets])
        return usual


def _total(costs: Floats) -> Floats:
    """Of each row. `sum` would add in another order if there were only one."""
    return np.asarray(costs.cumsum(axis=0)[-1])


def _costliest(costs: Floats) -> Ints:
    """Each row's _SUSPECTS costliest features, from the top down."""
    left, rows, found = costs.T.copy(), np.arange(costs.shape[1]), []
    for _ in range(min(_SUSPECTS, len(costs))):
        found.append(left.argmax(axis=1))
        left[rows, found[-1]] = -np.inf
    return np.array(found)
