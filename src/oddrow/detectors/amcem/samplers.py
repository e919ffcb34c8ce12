"""Three ways to draw the hidden class of each row.

Each draws `size` tours for every row. A tour is one draw, except in the Markov chain. Draws come tour by
tour, so that with the same seed a larger sample begins with the smaller one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.amcem.distributions import Data, Model
from oddrow.detectors.compiled import kernel
from oddrow.detectors.mixture import normalise

DEFENCE = 0.1
"""The uniform share of the importance proposal, which bounds the importance weights."""


class Draws(NamedTuple):
    tours: Ints
    """For each draw, its tour's number times the number of rows, plus its row."""
    classes: Ints
    weights: Floats


Sampler = Callable[[Model, Data, int, np.random.Generator], Draws]


def direct(model: Model, data: Data, size: int, rng: np.random.Generator) -> Draws:
    classes = _draw(model.e_step(data)[1], size, rng).ravel()
    return Draws(np.arange(len(classes)), classes, np.ones(len(classes)))


def importance(
    column_weights: Floats, model: Model, data: Data, size: int, rng: np.random.Generator
) -> Draws:
    """Propose from the posterior in which each column counts by its weight."""
    tempered = sum(w * c.log_prob(x) for w, c, x in zip(column_weights, model.columns, data, strict=True))
    proposal = (1 - DEFENCE) * normalise(model.log_weights + tempered)[1] + DEFENCE / len(model.log_weights)
    classes = _draw(proposal, size, rng)
    ratio = (model.e_step(data)[1] / proposal)[np.arange(len(proposal)), classes]
    return Draws(np.arange(classes.size), classes.ravel(), ratio.ravel())


def chain(model: Model, data: Data, size: int, rng: np.random.Generator) -> Draws:
    """Metropolis with uniform proposals. It regenerates at the likeliest class, so it needs no burn-in."""
    resp, uniform, steps = model.e_step(data)[1], np.empty((0, 2)), -1
    # A tour lasts 1 / p(likeliest class) steps on average. If the draws run out, it starts again with more.
    expected = int(size * (1 / resp.max(axis=1)).sum())
    while steps < 0:
        uniform = np.vstack([uniform, rng.random((2 * expected, 2))])
        tours, classes = np.empty((2, len(uniform)), np.int64)
        steps = _metropolis(resp, resp.argmax(axis=1), size, uniform, tours, classes)
    return Draws(tours[:steps], classes[:steps], np.ones(steps))


def _draw(probabilities: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Shape (size, rows)."""
    uniform = rng.random((size, len(probabilities)))
    classes = np.zeros(uniform.shape, dtype=np.int64)
    for edge in probabilities.cumsum(axis=1).T[:-1]:
        classes += uniform > edge
    return classes


@kernel
def _metropolis(resp: Floats, homes: Ints, size: int, uniform: Floats, tours: Ints, classes: Ints) -> int:
    """The steps that all the tours took, or -1 if that is more than there are pairs of draws."""
    step = 0
    for tour in range(size * len(resp)):
        row = tour % len(resp)
        state = homes[row]
        while True:
            if step == len(uniform):
                return -1
            tours[step], classes[step] = tour, state
            proposed = int(uniform[step, 0] * resp.shape[1])
            if uniform[step, 1] * resp[row, state] < resp[row, proposed]:
                state = proposed
            step += 1
            if state == homes[row]:
                break
    return step
