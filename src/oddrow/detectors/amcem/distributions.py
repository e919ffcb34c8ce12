"""The column distributions, each an exponential family: log f_k(x) = T(x) . natural_k.

A missing cell enters the statistics with the expectation of T, and the prior is a set of made-up statistics.
So the Q-function and the log prior are both statistics times natural parameters.
"""

import math
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats, Ints
from oddrow.core.cached import cached_property
from oddrow.detectors.compiled import kernel
from oddrow.detectors.mixture import Cells, Mixture, weighted_counts

MIN_VARIANCE = 0.01
"""Of a standardised number. Without a floor, a class collapses onto one repeated value."""


class Categorical(msgspec.Struct, tag="categorical", frozen=True, dict=True, eq=False):
    """A cell is a slot, or one past the last slot if it is missing."""

    natural: NDArray[np.float64]
    """log theta, of shape (slots, classes)."""

    @property
    def prior(self) -> Floats:
        """Half a row at each level."""
        return np.full((len(self.natural), 1), 0.5)

    @cached_property
    def expectation(self) -> Floats:
        """E[T(x) | class], which here is theta."""
        return np.exp(self.natural)

    @cached_property
    def _table(self) -> Floats:
        return np.pad(self.natural, [(0, 1), (0, 0)])

    def missing(self, cells: Cells) -> NDArray[np.bool_]:
        return np.asarray(cells == len(self.natural))

    def log_prob(self, cells: Cells) -> Floats:
        return self._table.take(cells, axis=0)

    def statistics(self, cells: Cells, resp: Floats) -> Floats:
        counts = weighted_counts(cells, resp, len(self._table))
        return np.asarray(counts[:-1] + counts[-1] * self.expectation)

    def updated(self, statistics: Floats) -> "Categorical":
        counts = statistics + self.prior
        return Categorical(np.log(counts / counts.sum(axis=0)))

    def draw(self, classes: Ints, rng: np.random.Generator) -> Cells:
        # Shifting class k's distribution function up by k lets one search serve every class.
        slots, count = self.natural.shape
        ladder = (self.expectation.cumsum(axis=0).clip(max=1) + np.arange(count)).T.ravel()
        return np.asarray(ladder.searchsorted(classes + rng.random(len(classes))) - classes * slots).clip(
            0, slots - 1
        )


class Gaussian(msgspec.Struct, tag="gaussian", frozen=True, dict=True, eq=False):
    """A cell is a standardised value, or NaN. T(x) = (1, x, x^2)."""

    mean: NDArray[np.float64]
    variance: NDArray[np.float64]

    @property
    def prior(self) -> Floats:
        """One standard normal cell in each class."""
        return np.array([[1.0], [0.0], [1.0]])

    @cached_property
    def natural(self) -> Floats:
        constant = self.mean**2 / self.variance + np.log(2 * np.pi * self.variance)
        return np.array([-constant / 2, self.mean / self.variance, -0.5 / self.variance])

    @cached_property
    def expectation(self) -> Floats:
        return np.array([np.ones_like(self.mean), self.mean, self.variance + self.mean**2])

    def missing(self, cells: Cells) -> NDArray[np.bool_]:
        return np.asarray(np.isnan(cells))

    def log_prob(self, cells: Cells) -> Floats:
        log_prob = np.zeros((len(cells), len(self.mean)))
        _quadratic(cells, self.natural, log_prob)
        return log_prob

    def statistics(self, cells: Cells, resp: Floats) -> Floats:
        missing = np.isnan(cells)
        x = np.where(missing, 0, cells)
        sums = np.array([~missing, x, x * x, missing]) @ resp
        return np.asarray(sums[:-1] + sums[-1] * self.expectation)

    def updated(self, statistics: Floats) -> "Gaussian":
        total, first, second = statistics + self.prior
        return Gaussian(first / total, np.maximum(MIN_VARIANCE, second / total - (first / total) ** 2))

    def draw(self, classes: Ints, rng: np.random.Generator) -> Cells:
        return self.mean[classes] + np.sqrt(self.variance[classes]) * rng.standard_normal(len(classes))


Column = Categorical | Gaussian
Model = Mixture[Column]
Data = Sequence[Cells]


def expected_log_prob(column: Column, cells: Cells, under: Column) -> Floats:
    """`log_prob`, with a missing cell averaged over what `under` would put there."""
    log_prob = column.log_prob(cells)
    log_prob[column.missing(cells)] = (under.expectation * column.natural).sum(axis=0)
    return log_prob


def q_function(model: Model, statistics: Sequence[Floats]) -> float:
    """The expected log-likelihood of the completed rows that gave these statistics."""
    naturals = [model.log_weights, *(column.natural for column in model.columns)]
    return sum(float((s * natural).sum()) for s, natural in zip(statistics, naturals, strict=True))


def log_prior(model: Model) -> float:
    """Up to a constant."""
    return q_function(model, [np.ones(1), *(column.prior for column in model.columns)])


def objective(model: Model, data: Data) -> float:
    """The log posterior per row, which exact EM never lowers."""
    return float(model.e_step(data)[0].sum() + log_prior(model)) / len(data[0])


def take(data: Data, rows: Ints | slice) -> Data:
    return [cells[rows] for cells in data]


@kernel
def _quadratic(x: Floats, coefficients: Floats, out: Floats) -> None:
    for i in range(len(x)):
        if not math.isnan(x[i]):
            for k in range(out.shape[1]):
                out[i, k] = coefficients[0, k] + x[i] * (coefficients[1, k] + x[i] * coefficients[2, k])
