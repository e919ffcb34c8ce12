"""The gradient of the mean log-likelihood: data statistics minus model statistics.

It is one matrix, the difference in the mean of outer([x, 1], [h, 1]): the weights, with the visible bias as
a last column and the hidden bias as a last row.
"""

from dataclasses import dataclass

import numpy as np

from oddrow.core.arrays import Floats
from oddrow.detectors.rbm.machine import Exact, Machine, MeanField
from oddrow.detectors.rbm.units import Mask, Units, sigmoid


@dataclass(frozen=True)
class Centring:
    """Coordinates, laid out as the gradient is, in which the coupling is (x - visible) . W (h - hidden)."""

    visible: Floats
    hidden: float

    def machine(self, units: Units, parameters: Floats) -> Machine:
        weights = parameters[:-1, :-1].copy()
        visible_bias = parameters[:-1, -1] - self.hidden * weights.sum(axis=1)
        return Machine(units, visible_bias, parameters[-1, :-1] - self.visible @ weights, weights)

    def gradient(self, plain: Floats) -> Floats:
        centred = plain.copy()
        centred[:-1, :-1] -= self.hidden * plain[:-1, -1:] + np.outer(self.visible, plain[-1, :-1])
        return centred


def exact_gradient(machine: Machine, visible: Floats, missing: Mask) -> Floats:
    exact, activation = Exact.of(machine), machine.activation(visible)
    states = _with_ones(exact.states.T)
    model = _with_ones(exact.means).T @ (exact.prior[:, None] * states)
    if not missing.any():
        return _statistics(visible, sigmoid(activation)) - model
    resp = exact.e_step(activation, missing)[1]
    data = _statistics(visible, resp @ exact.states.T)
    data[:-1] += (exact.means * (resp.T @ missing)[:, machine.units.owner]).T @ states / len(visible)
    return data - model


def contrastive_divergence(
    machine: Machine, visible: Floats, missing: Mask, gibbs_steps: int, rng: np.random.Generator
) -> Floats:
    """CD-n: the model's statistics come from n Gibbs steps started at the data."""
    posterior = MeanField(machine).posterior(machine.activation(visible), missing)
    if missing.any():
        visible = visible + missing[:, machine.units.owner] * machine.units.moments(machine.eta(posterior))[1]
    data = _statistics(visible, posterior)
    for _ in range(gibbs_steps):
        hidden = (rng.random(posterior.shape) < posterior).astype(np.float64)
        visible = machine.units.sample(machine.eta(hidden), rng)
        posterior = sigmoid(machine.activation(visible))
    return data - _statistics(visible, posterior)


def _statistics(visible: Floats, posterior: Floats) -> Floats:
    return _with_ones(visible).T @ _with_ones(posterior) / len(visible)


def _with_ones(matrix: Floats) -> Floats:
    return np.concatenate([matrix, np.ones((len(matrix), 1))], axis=1)
