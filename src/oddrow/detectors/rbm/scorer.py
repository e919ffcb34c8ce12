"""A trained machine, or a stack of them: free energy, embedding and blame."""

from collections.abc import Iterator
from functools import reduce

import msgspec
import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats, Ints
from oddrow.core.cached import cached_property
from oddrow.core.encoded import Encoded, Feature
from oddrow.detectors.base import Blame, Scorer
from oddrow.detectors.rbm.coding import Coding
from oddrow.detectors.rbm.kernels import Pools, project, sum_softplus
from oddrow.detectors.rbm.machine import Machine
from oddrow.detectors.rbm.units import SOFTMAX, Mask, sigmoid
from oddrow.detectors.scales import pool_surprise

BATCH = 1024
"""Rows at a time wherever each needs a value for every hidden state or visible unit."""


class Curves(msgspec.Struct, frozen=True):
    """Mean loss in nats after each of `steps`.

    The loss is the negative log-likelihood, or with more than 10 hidden units that of a row's reconstruction.
    """

    steps: list[int]
    training: list[float]
    held_out: list[float]
    """Empty if no rows were held out."""
    kept: int
    """The step whose parameters were kept."""


class RBMScorer(Scorer, frozen=True, dict=True, eq=False):
    coding: Coding
    visible_bias: NDArray[np.float64]
    hidden_bias: NDArray[np.float64]
    weights: NDArray[np.float64]
    """Shape (visible units, hidden units)."""
    offset: float
    """Added to the free energy so that fits share a scale: log Z, or a stand-in if that is out of reach."""
    curves: Curves
    above: "RBMScorer | None" = None
    """The next machine of a stack. Its visible units are this one's hidden units."""

    def __post_init__(self) -> None:
        if not self.coding.fits(self.features):
            raise ValueError("the visible units do not match the features")
        visible, hidden = int(self.coding.widths.sum()), self.hidden_bias.size
        shapes = (self.visible_bias.shape, self.hidden_bias.shape, self.weights.shape)
        if shapes != ((visible,), (hidden,), (visible, hidden)):
            raise ValueError("the weights and biases do not match the units")
        if self.above is not None and self.above.features != hidden_features(hidden):
            raise ValueError("the machines of the stack do not fit together")

    @cached_property
    def machine(self) -> Machine:
        return Machine(self.coding.units, self.visible_bias, self.hidden_bias, self.weights)

    def free_energy(self, rows: Encoded) -> Floats:
        """F(x) = sum_i E_i(x_i) - sum_k softplus(b_k + sum_i u_ik(x_i)), with missing cells summed out."""
        energy, drive, incomplete = self._project(rows.values)
        activation = self.hidden_bias + drive
        hidden = sum_softplus(activation)
        for batch, missing in _batches(rows, incomplete):
            hidden[batch] = self.machine.inference.sum_out(activation[batch], missing)
        return energy - hidden

    def score(self, rows: Encoded) -> Floats:
        return reduce(np.add, self.scores_by_depth(rows))

    def scores_by_depth(self, rows: Encoded) -> list[Floats]:
        """F + log Z in each machine of the stack, from the bottom up."""
        own = self.free_energy(rows) + self.offset
        return [own] if self.above is None else [own, *self.above.scores_by_depth(self.hidden_rows(rows))]

    def embed(self, rows: Encoded) -> Floats:
        """The hidden posteriors of the top machine, of shape (rows, hidden)."""
        return self._posterior(rows) if self.above is None else self.above.embed(self.hidden_rows(rows))

    def hidden_rows(self, rows: Encoded) -> Encoded:
        """The rows as the next machine sees them."""
        return Encoded(hidden_features(self.hidden_bias.size), self._posterior(rows).T.copy())

    def _posterior(self, rows: Encoded) -> Floats:
        """P(h_k = 1 | row), of shape (rows, hidden)."""
        _, drive, incomplete = self._project(rows.values)
        activation = self.hidden_bias + drive
        posterior = sigmoid(activation)
        for batch, missing in _batches(rows, incomplete):
            posterior[batch] = self.machine.inference.posterior(activation[batch], missing)
        return posterior

    def blame(self, rows: Encoded) -> Blame:
        """A cell's surprise is log p(expected | the rest) - log p(cell | the rest), in the bottom machine."""
        surprise, expected = np.zeros(rows.values.shape), np.zeros(rows.values.shape)
        inference = self.machine.inference
        activations = self.hidden_bias + self._project(rows.values)[1]
        for batch, missing in _batches(rows, np.ones(len(rows), dtype=bool)):
            activation = activations[batch]
            hidden = inference.sum_out(activation, missing)
            for j in range(len(self.features)):
                energy, drive, _ = self._project(rows.values[j, batch][None], j)
                rest, without = activation - drive, missing | (np.arange(len(self.features)) == j)
                expected[j, batch] = self._likeliest(j, inference.expect(rest, without, j))
                repaired_energy, drive, _ = self._project(expected[j, batch][None], j)
                fall = (energy - hidden) - (repaired_energy - inference.sum_out(rest + drive, missing))
                surprise[j, batch] = np.where(missing[:, j], 0, fall.clip(min=0))
        return Blame(surprise, expected)

    @cached_property
    def _pools(self) -> Pools:
        pools = [
            pool_surprise(feature, width - 1) if kind == SOFTMAX else np.empty(0)
            for feature, kind, width in zip(self.features, self.coding.kinds, self.coding.widths, strict=True)
        ]
        return Pools(np.concatenate(pools), np.cumsum([0, *map(len, pools)]))

    def _project(self, values: Floats, first: int = 0) -> tuple[Floats, Floats, Mask]:
        """Over each row's observed cells, sum_i E_i(x_i) and sum_i u_ik(x_i); and whether any is missing.

        `values` begin at feature `first`. The energy includes each level's surprise within its pool.
        """
        coding, values = self.coding, np.ascontiguousarray(values)
        sums = np.zeros((1 + len(self.hidden_bias), values.shape[1]))
        incomplete = np.zeros(values.shape[1], bool)
        project(
            values, coding.cells(values, first), coding.kinds[first:], coding.units.starts[first:],
            self._pools._replace(starts=self._pools.starts[first:]), self.visible_bias, self.weights,
            sums, incomplete,
        )  # fmt: skip
        return sums[0], sums[1:].T.copy(), incomplete

    def _likeliest(self, feature: int, mean: Floats) -> Floats:
        if self.coding.kinds[feature] == SOFTMAX:
            # The pool's slot stands for its commonest level, which has only a share of it.
            mean = mean * np.exp(-self._pools.surprise[self._pools.starts[feature] :][: mean.shape[1]])
        value = self.coding.typical(feature, mean)
        return np.rint(value.clip(min=0)) if self.features[feature].type == "count" else value


def hidden_features(hidden: int) -> tuple[Feature, ...]:
    """Binary units. They are given probabilities, and have no levels to count."""
    return (Feature("binary", (0, 0)),) * hidden


def _batches(rows: Encoded, chosen: Mask) -> Iterator[tuple[Ints, Mask]]:
    """The chosen rows a batch at a time, and which of their cells are missing."""
    indices = np.flatnonzero(chosen)
    for first in range(0, len(indices), BATCH):
        batch = indices[first : first + BATCH]
        yield batch, np.isnan(rows.values.take(batch, axis=1)).T.copy()
