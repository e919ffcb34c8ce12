"""The outlier factor, OF(x) = e_0(x) + sum_j w_j e_j(x), averaged over mixtures of several sizes.

e_0 = -sum_k r_k log pi_k is the rarity of the row's class, and e_j = -sum_k r_k log f_kj(x_j) that of a cell.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats
from oddrow.core.cached import cached_property
from oddrow.core.encoded import Encoded
from oddrow.detectors.amcem.ascent import Trace
from oddrow.detectors.amcem.coding import MAX_LEVELS, Levels, Real
from oddrow.detectors.amcem.distributions import Categorical, Data, Gaussian, expected_log_prob
from oddrow.detectors.amcem.samples import BATCH
from oddrow.detectors.base import Blame, Scorer
from oddrow.detectors.compiled import kernel
from oddrow.detectors.mixture import Mixture, normalise
from oddrow.detectors.scales import pool_surprise


class AMCEMScorer(Scorer, frozen=True, dict=True, eq=False):
    codings: list[Levels | Real]
    weights: NDArray[np.float64]
    mixtures: list[Mixture[Categorical | Gaussian]]
    traces: list[Trace]
    """How each mixture was fitted."""
    usual: NDArray[np.float64]
    """The training means of e_0 and of each w_j e_j, with numbers clipped."""

    def __post_init__(self) -> None:
        count = len(self.features)
        if not self.mixtures or (self.weights.shape, self.usual.shape) != ((count,), (count + 1,)):
            raise ValueError("the weights do not match the features")
        for feature, coding in zip(self.features, self.codings, strict=True):
            if isinstance(coding, Levels):
                fits = feature.discrete and 0 <= coding.own <= min(feature.levels, MAX_LEVELS)
            else:
                fits = not feature.discrete and coding.spread > 0
            if not fits:
                raise ValueError("a coding does not match its feature")
        for mixture in self.mixtures:
            classes = max(mixture.log_weights.size, 1)
            wanted = [_shapes(coding.blank(classes)) for coding in self.codings]
            if mixture.log_weights.shape != (classes,) or list(map(_shapes, mixture.columns)) != wanted:
                raise ValueError("a mixture does not match the features")

    def score(self, rows: Encoded) -> Floats:
        return np.concatenate([sum(self.shares(batch), np.zeros(len(batch))) for batch in batches(rows)])

    def floor(self) -> float:
        """Rows above the training mean are the candidates. The margin keeps rounding from making any."""
        return float(self.usual.sum()) + 1e-10

    def blame(self, rows: Encoded) -> Blame:
        shares = np.concatenate([self.shares(batch) for batch in batches(rows)], axis=1)
        expected = np.concatenate([self._expected(batch) for batch in batches(rows)], axis=1)
        return Blame((shares - self.usual[:, None])[1:], expected)

    def shares(self, rows: Encoded, clip: bool = False) -> Floats:
        """e_0, then each w_j e_j. Shape (1 + features, rows)."""
        cells, clipped = self._cells(rows)
        shares = np.zeros((1 + len(cells), len(rows)))
        for mixture in self.mixtures:
            resp = mixture.e_step(clipped)[1]
            shares[0] -= _row_dot(resp, np.tile(mixture.log_weights, (len(rows), 1)))
            for share, column, x in zip(shares[1:], mixture.columns, clipped if clip else cells, strict=True):
                share -= _row_dot(resp, expected_log_prob(column, x, column))
        shares /= len(self.mixtures)
        for j, (own, pool) in self._pools.items():
            pooled = np.flatnonzero(cells[j] == own)
            shares[1 + j, pooled] += pool.take(rows.values[j, pooled].astype(np.int64), mode="clip")
        shares[1:] *= self.weights[:, None]
        return shares

    @cached_property
    def _pools(self) -> dict[int, tuple[int, Floats]]:
        return {
            j: (coding.own, pool_surprise(self.features[j], coding.own))
            for j, coding in enumerate(self.codings)
            if isinstance(coding, Levels)
        }

    def _cells(self, rows: Encoded) -> tuple[Data, Data]:
        cells = [coding.cells(values) for coding, values in zip(self.codings, rows.values, strict=True)]
        return cells, [coding.clipped(x) for coding, x in zip(self.codings, cells, strict=True)]

    def _expected(self, rows: Encoded) -> Floats:
        """What the largest mixture predicts for each cell from the rest of its row."""
        mixture, cells = max(self.mixtures, key=lambda m: len(m.log_weights)), self._cells(rows)[1]
        log_joint, expected = mixture.log_joint(cells), np.empty(rows.values.shape)
        for j, (coding, column) in enumerate(zip(self.codings, mixture.columns, strict=True)):
            mean = normalise(log_joint - column.log_prob(cells[j]))[1] @ column.expectation.T
            if isinstance(coding, Real):
                expected[j] = coding.values(mean[:, 1])
            else:
                likelihood = mean * np.exp(-self._pools[j][1][: coding.own + 1])
                expected[j] = likelihood[:, : max(self.features[j].levels, 1)].argmax(axis=1)
        return expected


def batches(rows: Encoded) -> Iterator[Encoded]:
    """At least one, so that no rows give empty results of the right shape."""
    return (rows.take(slice(first, first + BATCH)) for first in range(0, max(len(rows), 1), BATCH))


def _shapes(column: Categorical | Gaussian) -> list[tuple[int, ...]]:
    return [getattr(column, name).shape for name in column.__struct_fields__]


def _row_dot(left: Floats, right: Floats) -> Floats:
    total = np.zeros(len(left))
    _add_row_dot(left, right, total)
    return total


@kernel
def _add_row_dot(left: Floats, right: Floats, total: Floats) -> None:
    for i in range(len(left)):
        for k in range(left.shape[1]):
            total[i] += left[i, k] * right[i, k]
