"""The RBM's settings, and stochastic gradient ascent under them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from msgspec import Meta, structs

from oddrow.core.arrays import Floats
from oddrow.core.encoded import Encoded
from oddrow.core.errors import OddrowError
from oddrow.detectors.base import Scorer
from oddrow.detectors.rbm.coding import Coding
from oddrow.detectors.rbm.gradients import Centring, contrastive_divergence, exact_gradient
from oddrow.detectors.rbm.machine import MAX_EXACT, Exact, Machine
from oddrow.detectors.rbm.scorer import Curves, RBMScorer
from oddrow.detectors.rbm.thinning import without_floods
from oddrow.detectors.rbm.units import Units
from oddrow.detectors.settings import Positive, check_settings

Fraction = Annotated[float, Meta(ge=0, lt=1)]
Share = Annotated[float, Meta(ge=0, le=0.5)]

WATCHED_ROWS = 1000
"""The most rows on which each learning curve is measured."""
MAX_GRADIENT = 10.0
"""A Poisson rate can leap by orders of magnitude in one step, and its gradient with it."""
INITIAL_SPREAD = 0.01
"""Of the first weights: the usual small noise, which lets the hidden units come to differ."""


@dataclass(frozen=True)
class RBM:
    """The mixed-variate restricted Boltzmann machine."""

    hidden: Annotated[int, Meta(ge=1, le=1000)] = 5
    training: Literal["auto", "exact", "cd"] = "auto"
    """`auto` is the exact gradient up to 10 hidden units, and contrastive divergence above."""
    gibbs_steps: Positive = 1
    """The n of CD-n."""
    steps: Positive = 300
    """The most parameter updates."""
    batch_size: Positive | None = 256
    """None for every row at every step."""
    optimiser: Literal["adam", "momentum"] = "adam"
    rate: Annotated[float, Meta(gt=0, le=1)] = 0.02
    momentum: Fraction = 0.8
    """The decay of the velocity, or of Adam's first moment."""
    second_moment: Fraction = 0.995
    """The decay of Adam's second moment."""
    centred: bool = True
    """Step in coordinates where the units have mean zero. It is the same model, and it is learned sooner."""
    trim: Share = 0.07
    """The share of each batch left out, highest free energy first, so that outliers are not learned."""
    max_copies: Positive | None = 5
    """In a table of mostly unique rows, learn from no more copies of one row than this. None for all."""
    held_out: Share = 0.1
    """The share of rows, up to 1,000, kept back for the second learning curve and early stopping."""
    check_every: Positive = 25
    """Steps between points of the learning curves."""
    patience: Positive | None = 4
    """Stop after this many checks with no better held-out loss and keep the best step. None never stops."""
    depth: Annotated[int, Meta(ge=1, le=10)] = 1
    """The machines in the stack. Each learns, with these settings, from the posteriors of the one below."""

    scorer: ClassVar[type[Scorer]] = RBMScorer
    sample_rows: ClassVar[int] = 100_000

    def __post_init__(self) -> None:
        check_settings(self)
        if self.training == "exact" and self.hidden > MAX_EXACT:
            raise OddrowError(
                f"RBM(hidden={self.hidden}): exact training sums over 2^hidden states. "
                f'Use at most {MAX_EXACT} hidden units, or training="cd".'
            )

    def fit(self, rows: Encoded, rng: np.random.Generator) -> RBMScorer:
        rows = without_floods(rows, self.max_copies) if self.max_copies else rows
        bottom = self._fit_one(rows, rng)
        if self.depth == 1:
            return bottom
        # Different rows often share their posteriors, and those are no flood.
        rest = replace(self, depth=self.depth - 1, max_copies=None)
        return structs.replace(bottom, above=rest.fit(bottom.hidden_rows(rows), rng))

    def _fit_one(self, rows: Encoded, rng: np.random.Generator) -> RBMScorer:
        coding = Coding.learn(rows)
        order = rng.permutation(len(rows))
        cells = coding.training_cells(rows)[order]
        held_out, training = np.split(cells, [min(int(self.held_out * len(rows)), WATCHED_ROWS)])
        machine, curves = self._train(coding.units, training, held_out, rng)

        def scorer(of: Machine, offset: float) -> RBMScorer:
            return RBMScorer(
                rows.features, coding, of.visible_bias, of.hidden_bias, of.weights, offset, curves
            )

        if isinstance(machine.inference, Exact):
            return scorer(machine, machine.inference.log_partition)
        # Z is out of reach, so put the median row where independent columns put it.
        marginals = coding.units.marginal_eta(_mean_visible(coding.units, training))
        plain = Machine(coding.units, marginals, np.zeros(1), np.zeros((len(marginals), 1)))
        sample = rows.take(order[:WATCHED_ROWS])
        reference = scorer(plain, Exact.of(plain).log_partition).score(sample)
        unshifted = scorer(machine, 0.0)
        return structs.replace(unshifted, offset=float(np.median(reference - unshifted.score(sample))))

    def _train(
        self, units: Units, training: Floats, held_out: Floats, rng: np.random.Generator
    ) -> tuple[Machine, Curves]:
        steps: list[int] = []
        training_loss: list[float] = []
        held_out_loss: list[float] = []
        for step, machine in enumerate(self._ascend(units, training, rng)):
            if step % self.check_every and step < self.steps:
                continue
            steps.append(step)
            training_loss.append(_loss(machine, training[:WATCHED_ROWS]))
            if len(held_out):
                held_out_loss.append(_loss(machine, held_out))
            if not held_out_loss or self.patience is None or held_out_loss[-1] <= min(held_out_loss):
                best, kept = machine, step
            elif step - kept >= self.patience * self.check_every:
                break
        return best, Curves(steps, training_loss, held_out_loss, kept)

    def _ascend(self, units: Units, cells: Floats, rng: np.random.Generator) -> Iterator[Machine]:
        """The machine at the start and after each step."""
        mean = _mean_visible(units, cells)
        centring = Centring(mean, 0.5) if self.centred else Centring(np.zeros_like(mean), 0.0)
        parameters, velocity, square = np.zeros((3, len(mean) + 1, self.hidden + 1))
        parameters[:-1, :-1] = rng.normal(0, INITIAL_SPREAD, (len(mean), self.hidden))
        parameters[:-1, -1] = units.marginal_eta(mean)
        batches = _batches(cells, self.batch_size or len(cells), rng)
        yield (machine := centring.machine(units, parameters))
        for step in range(1, self.steps + 1):
            visible, missing = units.spread_out(next(batches))
            if dropped := int(self.trim * len(visible)):
                kept = np.argsort(machine.free_energy(visible, missing))[:-dropped]
                visible, missing = visible[kept], missing[kept]
            if self.training == "cd" or self.hidden > MAX_EXACT:
                gradient = contrastive_divergence(machine, visible, missing, self.gibbs_steps, rng)
            else:
                gradient = exact_gradient(machine, visible, missing)
            gradient = centring.gradient(gradient).clip(-MAX_GRADIENT, MAX_GRADIENT)
            velocity = self.momentum * velocity + gradient
            if self.optimiser == "adam":
                square = self.second_moment * square + (1 - self.second_moment) * gradient**2
                first = velocity * (1 - self.momentum) / (1 - self.momentum**step)
                parameters += self.rate * first / (np.sqrt(square / (1 - self.second_moment**step)) + 1e-8)
            else:
                parameters += self.rate * velocity
            yield (machine := centring.machine(units, parameters))


def _mean_visible(units: Units, cells: Floats) -> Floats:
    """The mean of each unit over the observed cells, smoothed so that it is never 0 or 1."""
    batches = np.split(cells, range(WATCHED_ROWS, len(cells), WATCHED_ROWS))
    totals = sum(units.spread_out(batch)[0].sum(axis=0) for batch in batches)
    return np.asarray((totals + 0.5) / ((~np.isnan(cells)).sum(axis=0)[units.owner] + 1))


def _batches(cells: Floats, size: int, rng: np.random.Generator) -> Iterator[Floats]:
    while True:
        for batch in np.array_split(rng.permutation(len(cells)), -(-len(cells) // size)):
            yield cells[batch]


def _loss(machine: Machine, cells: Floats) -> float:
    visible, missing = machine.units.spread_out(cells)
    inference = machine.inference
    if isinstance(inference, Exact):
        return float(machine.free_energy(visible, missing).mean() + inference.log_partition)
    eta = machine.eta(inference.posterior(machine.activation(visible), missing))
    log_prob = (visible * eta).sum(axis=1) - (machine.units.moments(eta)[0] * ~missing).sum(axis=1)
    return -float((log_prob + machine.units.log_base(visible)).mean())
