"""The rank that orders all rows. Flags are the work of the checks, and lie above it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats, Ints
from oddrow.core.encoded import Encoded
from oddrow.detectors.auto.blaming import Blamer
from oddrow.detectors.auto.comparing import Comparer
from oddrow.detectors.auto.conditionals import VIEWS, Conditionals
from oddrow.detectors.auto.grid import Codes
from oddrow.detectors.auto.groups import Groups
from oddrow.detectors.auto.trees import Nodes
from oddrow.detectors.base import Blame, Peers, Scorer
from oddrow.detectors.compiled import kernel

THRESHOLD = 10.0
"""Ranks are squeezed below it."""
_ROWS_AT_A_TIME = 16_384


class AutoScorer(Scorer, frozen=True, dict=True, eq=False):
    conditionals: Conditionals
    groups: Groups
    cell_weights: NDArray[np.float64]
    """Of the views of `Conditionals.views`."""
    group_weights: NDArray[np.float64]
    """Of the distance in each mixture."""
    cell_median: float
    group_median: float

    def __post_init__(self) -> None:
        self.conditionals.check(self.features)
        if self.cell_weights.shape != (len(VIEWS),) or self.group_weights.shape != self.groups.ends.shape:
            raise ValueError("the weights do not match the views")
        self.groups.check(self.conditionals.grids[: len(self.features)])

    def score(self, rows: Encoded) -> Floats:
        starts = range(0, len(rows), _ROWS_AT_A_TIME)
        return np.concatenate([[], *(self._score(rows.take(slice(s, s + _ROWS_AT_A_TIME))) for s in starts)])

    def score_features(self, rows: Encoded, features: Ints) -> Floats:
        conditionals, coded = self.conditionals, self.conditionals.code(rows)
        related = [
            t
            for t, relation in enumerate(conditionals.relations, len(self.features))
            if relation.target in features
        ]
        nodes, total = conditionals.reached(coded), np.zeros(len(rows))
        for target in [*features.tolist(), *related]:
            total += conditionals.costs[target][nodes[target], coded.codes[target]]
        return total

    def threshold(self) -> float:
        return THRESHOLD

    def blame(self, rows: Encoded) -> Blame:
        return self._blamer.blame(rows)

    def peers(self, rows: Encoded, features: Ints) -> Sequence[Peers]:
        return self._comparer.peers(rows, features)

    def _score(self, rows: Encoded) -> Floats:
        coded = self.conditionals.code(rows)
        rank = np.full(len(rows), -self.cell_median)
        for nodes, table, codes in zip(
            self.conditionals.reached(coded), self._tables, coded.codes, strict=True
        ):
            _look_up(table, nodes, codes, rank)
        # The trees learn a cluster of outliers too, so fitting them well must not clear a row.
        rank = np.maximum(rank, 0) + coded.beyond - self.group_median
        for weight, distance in zip(self.group_weights, self.groups.distances(coded.codes), strict=True):
            rank += weight * distance
        squeezed = THRESHOLD / 2 * (1 + (rank - 8) / np.sqrt((rank - 8) ** 2 + 64))
        return np.asarray(np.minimum(squeezed, THRESHOLD))

    @cached_property
    def _tables(self) -> list[NDArray[np.float32]]:
        """For each target, what each node and code adds to the rank."""
        views = map(self.conditionals.views, range(len(self.conditionals.trees)))
        return [np.tensordot(self.cell_weights, np.array(each), 1).astype(np.float32) for each in views]

    @cached_property
    def _blamer(self) -> Blamer:
        return Blamer(self.conditionals)

    @cached_property
    def _comparer(self) -> Comparer:
        return Comparer(self.features, self.conditionals)


@kernel
def _look_up(table: NDArray[np.float32], nodes: Nodes, codes: Codes, rank: Floats) -> None:
    for i in range(len(nodes)):
        rank[i] += table[nodes[i], codes[i]]
