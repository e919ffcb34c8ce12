"""The one EM loop: Caffo, Jank and Jones's ascent rule, which takes a step once it is sure that Q rises."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np

from oddrow.detectors.amcem.distributions import Data, Model, log_prior
from oddrow.detectors.amcem.samples import Sample

Z_ALPHA = Z_BETA = 0.6745
Z_GAMMA = 1.6449
"""Upper normal quantiles for 0.25 (accepting a step; its power) and 0.05 (stopping).

These levels are those of public implementations of the rule.
"""

Stop = Literal["converged", "sample limit", "iteration limit"]


class Pass(msgspec.Struct, frozen=True):
    """One proposal, and what became of it."""

    size: int
    gain: float
    error: float
    low: float
    """The check sample's estimate of the rise in Q per row, its standard error and its lower bound."""
    up: float
    """The upper bound, from the fit sample."""
    decision: Literal["accept", "enlarge", "reject"]


class Trace(msgspec.Struct, frozen=True):
    passes: list[Pass]
    stop: Stop

    @property
    def drawn(self) -> int:
        """The final sizes of all the fit samples. The check samples hold as many again."""
        return sum(step.size for step in self.passes if step.decision != "enlarge")


@dataclass(frozen=True)
class Ascent:
    sample: Callable[[Model, Data, int, int], Sample]
    """Takes the model, the data, a size and a seed."""
    size: int
    max_size: int
    tolerance: float
    check_sample: bool = True
    """Judge a proposal on fresh draws. On the draws that made it, noise alone passes for a gain."""
    min_iterations: int = 1
    max_iterations: int = 200

    def run(self, model: Model, data: Data, rng: np.random.Generator) -> tuple[Model, Trace]:
        passes: list[Pass] = []
        size = self.size
        for iteration in range(1, self.max_iterations + 1):
            start_size, seeds = size, rng.integers(2**63, size=2).tolist()
            while True:
                proposal, step = self._propose(model, data, size, *seeds)
                passes.append(step)
                if step.decision != "enlarge":
                    break
                size = min(size + math.ceil(size / 2), self.max_size)
            if step.decision == "reject":
                return model, Trace(passes, "converged" if step.up < self.tolerance else "sample limit")
            model = proposal
            if step.up < self.tolerance and iteration >= self.min_iterations:
                return model, Trace(passes, "converged")
            needed = math.ceil(size * (step.error * (Z_ALPHA + Z_BETA) / step.gain) ** 2)
            size = min(self.max_size, max(start_size, needed))
        return model, Trace(passes, "iteration limit")

    def _propose(self, model: Model, data: Data, size: int, seed: int, check_seed: int) -> tuple[Model, Pass]:
        fit = self.sample(model, data, size, seed)
        proposal = model.m_step(fit.statistics)
        prior_gain = (log_prior(proposal) - log_prior(model)) / len(data[0])
        gain, error = fit.gain(proposal)
        up = float(gain + prior_gain + Z_GAMMA * error)
        if self.check_sample:
            gain, error = self.sample(model, data, size, check_seed).gain(proposal)
        gain = float(gain + prior_gain)
        low = gain - Z_ALPHA * error
        undecided = up >= self.tolerance and size < self.max_size
        return proposal, Pass(
            size, gain, error, low, up, "accept" if low > 0 else "enlarge" if undecided else "reject"
        )
