"""The latent class mixture: each row has a hidden class, and its cells are independent given that class."""

from collections.abc import Sequence
from typing import Any, Generic, Protocol, Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats
from oddrow.detectors.compiled import kernel

Cells = NDArray[Any]
"""One column's cells, shape (rows,), in whatever form its distribution reads."""


class Distribution(Protocol):
    """One column's distribution in each class. It never changes: an update gives a new one."""

    def log_prob(self, cells: Cells) -> Floats:
        """Shape (rows, classes). 0 for a cell that says nothing about the class."""

    def statistics(self, cells: Cells, resp: Floats) -> Floats:
        """Sufficient statistics, weighted by `resp` of shape (rows, classes). They add across batches."""

    def updated(self, statistics: Floats) -> Self:
        """The M-step."""


D = TypeVar("D", bound=Distribution)


class Mixture(msgspec.Struct, Generic[D], frozen=True, eq=False):
    """`data` is always one array of cells for each column, or a matrix of shape (columns, rows)."""

    log_weights: NDArray[np.float64]
    """Log prior of each class."""
    columns: list[D]

    def log_joint(self, data: Sequence[Cells] | Cells) -> Floats:
        """log p(row, class), of shape (rows, classes)."""
        log_joint = np.tile(self.log_weights, (len(data[0]), 1))
        for column, cells in zip(self.columns, data, strict=True):
            log_joint += column.log_prob(cells)
        return log_joint

    def e_step(self, data: Sequence[Cells] | Cells) -> tuple[Floats, Floats]:
        """log p(row), and p(class | row) of shape (rows, classes)."""
        return normalise(self.log_joint(data))

    def statistics(self, data: Sequence[Cells] | Cells, resp: Floats) -> list[Floats]:
        """The class totals, then each column's statistics."""
        columns = (column.statistics(cells, resp) for column, cells in zip(self.columns, data, strict=True))
        return [np.einsum("ik->k", resp), *columns]

    def m_step(self, statistics: Sequence[Floats]) -> "Mixture[D]":
        totals, *rest = statistics
        log_weights = np.log((totals + 1) / (totals + 1).sum())
        return Mixture(log_weights, [c.updated(s) for c, s in zip(self.columns, rest, strict=True)])

    def step(self, data: Sequence[Cells] | Cells, resp: Floats | None = None) -> "Mixture[D]":
        """One step of exact EM. Give `resp` to start from responsibilities of your own."""
        return self.m_step(self.statistics(data, self.e_step(data)[1] if resp is None else resp))


def normalise(log_joint: Floats) -> tuple[Floats, Floats]:
    """Log-sum-exp and softmax of each row, unaffected by the other rows."""
    peak = log_joint.max(axis=1, keepdims=True)
    resp = np.exp(np.subtract(log_joint, peak, order="C"))  # The order of a sum follows the layout.
    total = resp.sum(axis=1, keepdims=True)
    resp /= total
    return (peak + np.log(total))[:, 0], resp


def weighted_counts(codes: Cells, resp: Floats, levels: int) -> Floats:
    """The statistics of any table over codes below `levels`. Shape (levels, classes)."""
    counts = np.zeros((levels, resp.shape[1]))
    _add_rows(codes, resp, counts)
    return counts


@kernel
def _add_rows(codes: Cells, resp: Floats, counts: Floats) -> None:
    for i in range(len(codes)):
        for k in range(resp.shape[1]):
            counts[codes[i], k] += resp[i, k]
