"""E-steps. Each gives statistics for the M-step, and an estimate of how much a proposal raises Q.

A sample is fixed by its seed and size and is drawn again when needed, which keeps memory bounded.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Protocol

import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.core.cached import cached_property
from oddrow.detectors.amcem.distributions import Data, Model, expected_log_prob, q_function, take
from oddrow.detectors.amcem.samplers import Sampler
from oddrow.detectors.mixture import Cells

BATCH, DRAWN_BATCH = 4096, 250
"""Rows at a time, to bound memory: with a value for each class, and with up to thousands of draws each."""


class Sample(Protocol):
    @property
    def statistics(self) -> list[Floats]: ...

    def gain(self, proposal: Model) -> tuple[float, float]:
        """The rise in Q per row, without the prior, and its standard error."""


@dataclass(frozen=True)
class AllRows:
    """Exact EM: nothing is drawn, so the size and seed play no part."""

    model: Model
    data: Data
    size: int = 0
    seed: int = 0

    @cached_property
    def statistics(self) -> list[Floats]:
        batches = _batches(self.data, BATCH)
        return _total(self.model.statistics(batch, self.model.e_step(batch)[1]) for batch in batches)

    def gain(self, proposal: Model) -> tuple[float, float]:
        rise = q_function(proposal, self.statistics) - q_function(self.model, self.statistics)
        return rise / len(self.data[0]), 0.0


@dataclass(frozen=True)
class DrawnRows:
    """Q is a mean over rows, so rows drawn with replacement estimate it. The sum over classes stays exact."""

    model: Model
    data: Data
    size: int
    seed: int

    @cached_property
    def _rows(self) -> Data:
        return take(self.data, np.random.default_rng(self.seed).integers(len(self.data[0]), size=self.size))

    @cached_property
    def _resp(self) -> Floats:
        return self.model.e_step(self._rows)[1]

    @property
    def statistics(self) -> list[Floats]:
        return self.model.statistics(self._rows, self._resp)

    def gain(self, proposal: Model) -> tuple[float, float]:
        log_ratio = proposal.log_weights - self.model.log_weights
        for new, old, cells in zip(proposal.columns, self.model.columns, self._rows, strict=True):
            log_ratio = log_ratio + expected_log_prob(new, cells, old) - expected_log_prob(old, cells, old)
        terms = np.einsum("ik,ik->i", self._resp, log_ratio)
        return float(terms.mean()), float(terms.std() / np.sqrt(self.size))


class Completed(NamedTuple):
    """A batch of rows, with draws of their classes and missing cells."""

    data: Data
    tours: Ints
    rows: Ints
    classes: Ints
    weights: Floats
    """They sum to 1 within a row."""
    fills: list[tuple[Ints, Cells]]
    """For each column, the draws whose row lacks that cell, and the cell drawn for each."""


@dataclass(frozen=True)
class DrawnCompletions:
    """Monte Carlo EM proper. Each row is sampled on its own: weights over a whole table would degenerate."""

    sampler: Sampler
    model: Model
    data: Data
    size: int
    seed: int

    @property
    def statistics(self) -> list[Floats]:
        return _total(map(self._statistics, self._complete()))

    def gain(self, proposal: Model) -> tuple[float, float]:
        total = variance = 0.0
        for data, tours, rows, classes, weights, fills in self._complete():
            log_ratio = (proposal.log_joint(data) - self.model.log_joint(data))[rows, classes]
            for new, old, (draws, cells) in zip(proposal.columns, self.model.columns, fills, strict=True):
                log_ratio[draws] += (new.log_prob(cells) - old.log_prob(cells))[
                    np.arange(len(draws)), classes[draws]
                ]
            row_gain = np.bincount(rows, weights * log_ratio)
            total += row_gain.sum()
            # The delta-method variance of a ratio estimator; tours are the independent units.
            variance += (np.bincount(tours, weights * (log_ratio - row_gain[rows])) ** 2).sum()
        return total / len(self.data[0]), float(np.sqrt(variance)) / len(self.data[0])

    def _complete(self) -> Iterator[Completed]:
        for number, data in enumerate(_batches(self.data, DRAWN_BATCH)):
            tours, classes, weights = self.sampler(self.model, data, self.size, self._rng(number, 0))
            rows, fills = tours % len(data[0]), []
            for j, (column, cells) in enumerate(zip(self.model.columns, data, strict=True), start=1):
                missing = column.missing(cells)
                draws = np.flatnonzero(missing[rows]) if missing.any() else rows[:0]
                drawn = column.draw(classes[draws], self._rng(number, j)) if len(draws) else cells[:0]
                fills.append((draws, drawn.astype(cells.dtype)))
            yield Completed(data, tours, rows, classes, weights / np.bincount(rows, weights)[rows], fills)

    def _rng(self, batch: int, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, batch, stream])

    def _statistics(self, batch: Completed) -> list[Floats]:
        data, _, rows, classes, weights, fills = batch
        count = len(self.model.log_weights)
        resp = np.zeros((len(data[0]), count))
        np.add.at(resp.reshape(-1), rows * count + classes, weights)
        statistics = [resp.sum(axis=0)]
        for column, cells, (draws, drawn) in zip(self.model.columns, data, fills, strict=True):
            observed, drawn_resp = (
                ~column.missing(cells),
                np.eye(count)[classes[draws]] * weights[draws, None],
            )
            statistics.append(
                column.statistics(cells[observed], resp[observed]) + column.statistics(drawn, drawn_resp)
            )
        return statistics


def _batches(data: Data, size: int) -> Iterator[Data]:
    return (take(data, slice(first, first + size)) for first in range(0, len(data[0]), size))


def _total(batches: Iterable[list[Floats]]) -> list[Floats]:
    return reduce(lambda total, more: [a + b for a, b in zip(total, more, strict=True)], batches)
