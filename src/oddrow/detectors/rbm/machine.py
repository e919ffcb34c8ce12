"""The machine's parameters, and the two ways of summing out its hidden units and missing cells.

Throughout, `activation` is b_k + sum_i u_ik(x_i) over a row's observed cells, of shape (rows, hidden), and
`missing` has shape (rows, features).
"""

from dataclasses import dataclass

import numpy as np

from oddrow.core.arrays import Floats
from oddrow.core.cached import cached_property
from oddrow.detectors.mixture import normalise
from oddrow.detectors.rbm.kernels import product, sum_softplus
from oddrow.detectors.rbm.units import Mask, Units, sigmoid

MAX_EXACT = 10
"""The most hidden units whose states are enumerated. Each one more doubles the time."""
MEAN_FIELD_STEPS = 10
"""A fixed number, since a test of convergence would make a row's score depend on its batch."""


@dataclass(frozen=True)
class Machine:
    units: Units
    visible_bias: Floats
    hidden_bias: Floats
    weights: Floats
    """Shape (units, hidden)."""

    def eta(self, hidden: Floats) -> Floats:
        return self.visible_bias + hidden @ self.weights.T

    def activation(self, visible: Floats) -> Floats:
        return self.hidden_bias + visible @ self.weights

    def free_energy(self, visible: Floats, missing: Mask) -> Floats:
        activation = self.activation(visible)
        hidden = self.inference.sum_out(activation, missing) if missing.any() else sum_softplus(activation)
        return -self.units.log_base(visible) - visible @ self.visible_bias - hidden

    @cached_property
    def inference(self) -> "Exact | MeanField":
        return Exact.of(self) if len(self.hidden_bias) <= MAX_EXACT else MeanField(self)


@dataclass(frozen=True)
class Exact:
    """The machine as a mixture of 2^K product distributions, one for each state of the hidden units."""

    units: Units
    states: Floats
    """Shape (hidden, states)."""
    log_normalisers: Floats
    """A_i(eta_i(h)), of shape (features, states)."""
    means: Floats
    """Shape (states, units)."""
    prior: Floats
    log_partition: float

    @classmethod
    def of(cls, machine: Machine) -> "Exact":
        hidden = len(machine.hidden_bias)
        states = (np.arange(2**hidden) >> np.arange(hidden)[:, None] & 1).astype(np.float64)
        log_normalisers, means = machine.units.moments(machine.eta(states.T))
        log_partition, prior = normalise((machine.hidden_bias @ states + log_normalisers.sum(axis=1))[None])
        return cls(machine.units, states, log_normalisers.T.copy(), means, prior[0], float(log_partition[0]))

    def e_step(self, activation: Floats, missing: Mask) -> tuple[Floats, Floats]:
        """log sum_h exp(activation . h + sum_{i missing} A_i(h)), and p(h | observed cells)."""
        log_joint = product(activation, self.states)
        if missing.any():
            log_joint += product(missing.astype(np.float64), self.log_normalisers)
        return normalise(log_joint)

    def sum_out(self, activation: Floats, missing: Mask) -> Floats:
        """What the free energy subtracts from the energy of the observed cells."""
        return self.e_step(activation, missing)[0]

    def posterior(self, activation: Floats, missing: Mask) -> Floats:
        """P(h_k = 1 | observed cells)."""
        return product(self.e_step(activation, missing)[1], self.states.T)

    def expect(self, activation: Floats, missing: Mask, feature: int) -> Floats:
        """The mean of a missing feature's units, given the observed cells."""
        return product(self.e_step(activation, missing)[1], self.means[:, self.units.span(feature)])


@dataclass(frozen=True)
class MeanField:
    """The same quantities with missing cells at their mean-field values. Exact for a complete row."""

    machine: Machine

    def fill(self, activation: Floats, missing: Mask) -> tuple[Floats, Floats]:
        """The activation with the missing cells filled in, and each row's sum_{i missing} A_i."""
        gaps = np.asarray(missing.any(axis=0))
        units, kept = self.machine.units.only(gaps), gaps[self.machine.units.owner]
        bias, weights = self.machine.visible_bias[kept], self.machine.weights[kept]
        missing, transposed, filled = missing[:, gaps], weights.T.copy(), activation
        for _ in range(MEAN_FIELD_STEPS):
            log_normaliser, mean = units.moments(bias + product(sigmoid(filled), transposed))
            filled = activation + product(mean * missing.take(units.owner, axis=1), weights)
        log_normaliser = units.moments(bias + product(sigmoid(filled), transposed))[0]
        return filled, _sum_rows(log_normaliser * missing)

    def sum_out(self, activation: Floats, missing: Mask) -> Floats:
        """The variational lower bound, q . activation + entropy(q) + sum_{i missing} A_i(eta_i(q))."""
        filled, log_normaliser = self.fill(activation, missing)
        return sum_softplus(filled) - _sum_rows(sigmoid(filled) * (filled - activation)) + log_normaliser

    def posterior(self, activation: Floats, missing: Mask) -> Floats:
        return sigmoid(self.fill(activation, missing)[0] if missing.any() else activation)

    def expect(self, activation: Floats, missing: Mask, feature: int) -> Floats:
        units, span = self.machine.units, self.machine.units.span(feature)
        drive = product(self.posterior(activation, missing), self.machine.weights[span].T)
        return units.only(np.arange(len(units.kinds)) == feature).moments(
            self.machine.visible_bias[span] + drive
        )[1]


def _sum_rows(terms: Floats) -> Floats:
    return product(terms, np.ones((terms.shape[1], 1)))[:, 0]
