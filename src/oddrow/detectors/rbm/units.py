"""The visible units. Given the hidden units, each cell follows an exponential family with parameter eta."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from oddrow.core.arrays import Floats, Ints
from oddrow.core.cached import cached_property

Mask = NDArray[np.bool_]

GAUSSIAN: Final = 0
BERNOULLI: Final = 1
SOFTMAX: Final = 2
POISSON: Final = 3
LOG_POISSON: Final = 4
"""Poisson in round(log(1 + x))."""

MAX_LOG_RATE = 7.0
"""Keeps a Poisson rate finite. At e^7, about 1,100, it is above the mean of any count that gets one."""


def sigmoid(x: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


@dataclass(frozen=True)
class Units:
    """A category has one unit for each slot, and any other feature has one unit."""

    kinds: Ints
    widths: Ints
    """Both have shape (features,)."""

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.widths) - self.widths

    @cached_property
    def owner(self) -> Ints:
        """The feature of each unit."""
        return np.repeat(np.arange(len(self.widths)), self.widths)

    @cached_property
    def _by_family(self) -> list[Ints]:
        """The Gaussian, Bernoulli, softmax and Poisson units."""
        family = np.minimum(self.kinds, POISSON)[self.owner]
        return [np.flatnonzero(family == kind) for kind in (GAUSSIAN, BERNOULLI, SOFTMAX, POISSON)]

    @cached_property
    def _categories(self) -> "Units":
        return self.only(self.kinds == SOFTMAX)

    def only(self, features: Mask) -> "Units":
        return Units(self.kinds[features], self.widths[features])

    def span(self, feature: int) -> slice:
        return slice(self.starts[feature], self.starts[feature] + self.widths[feature])

    def spread_out(self, cells: Floats) -> tuple[Floats, Mask]:
        """Cells of shape (rows, features) as units, all 0 for a missing cell; and which cells are missing."""
        missing, softmax = np.isnan(cells), self._by_family[SOFTMAX]
        visible = cells.take(self.owner, axis=1)
        visible[:, softmax] = visible[:, softmax] == softmax - self.starts[self.owner[softmax]]
        visible[np.isnan(visible)] = 0
        return visible, missing

    def moments(self, eta: Floats) -> tuple[Floats, Floats]:
        """For each row of eta, the log normaliser A of each feature and the mean of each unit."""
        gaussian, bernoulli, softmax, poisson = self._by_family
        log_normaliser, mean = np.empty((len(eta), len(self.kinds))), eta.copy()

        log_normaliser[:, self.owner[gaussian]] = (eta[:, gaussian] ** 2 + np.log(2 * np.pi)) / 2

        logit = eta.take(bernoulli, axis=1)
        log_normaliser[:, self.owner[bernoulli]], mean[:, bernoulli] = np.logaddexp(0, logit), sigmoid(logit)

        rate = np.exp(np.minimum(eta.take(poisson, axis=1), MAX_LOG_RATE))
        log_normaliser[:, self.owner[poisson]] = mean[:, poisson] = rate

        logits, starts, owner = eta.take(softmax, axis=1), self._categories.starts, self._categories.owner
        peak = np.maximum.reduceat(logits, starts, axis=1)
        odds = np.exp(logits - peak.take(owner, axis=1))
        total = np.add.reduceat(odds, starts, axis=1)
        log_normaliser[:, self.kinds == SOFTMAX] = peak + np.log(total)
        mean[:, softmax] = odds / total.take(owner, axis=1)
        return log_normaliser, mean

    def log_base(self, visible: Floats) -> Floats:
        """The part of log p(row | h) that has no parameter in it: -x^2 / 2 and -log x!."""
        gaussian, _, _, poisson = self._by_family
        counts = visible[:, poisson].astype(np.int64)
        log_factorial = np.log(np.arange(counts.max(initial=0) + 1).clip(min=1)).cumsum()
        return np.asarray(-(visible[:, gaussian] ** 2).sum(axis=1) / 2 - log_factorial[counts].sum(axis=1))

    def sample(self, eta: Floats, rng: np.random.Generator) -> Floats:
        gaussian, bernoulli, softmax, poisson = self._by_family
        visible = self.moments(eta)[1]
        visible[:, gaussian] = rng.normal(visible[:, gaussian])
        visible[:, bernoulli] = rng.random((len(eta), len(bernoulli))) < visible[:, bernoulli]
        visible[:, poisson] = rng.poisson(visible[:, poisson])
        # The Gumbel-max trick draws every category at once.
        noisy = eta[:, softmax] + rng.gumbel(size=(len(eta), len(softmax)))
        peak = np.maximum.reduceat(noisy, self._categories.starts, axis=1)
        visible[:, softmax] = noisy == peak[:, self._categories.owner]
        return visible

    def marginal_eta(self, mean: Floats) -> Floats:
        """The eta of independent columns whose units have these means. Numbers are already centred."""
        _, bernoulli, softmax, poisson = self._by_family
        eta = np.zeros(len(mean))
        eta[bernoulli] = np.log(mean[bernoulli] / (1 - mean[bernoulli]))
        eta[softmax], eta[poisson] = np.log(mean[softmax]), np.log(mean[poisson])
        return eta
