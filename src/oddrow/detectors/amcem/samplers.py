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
    tours, classes = _metropolis(model.e_step(data)[1], size, rng)
    return Draws(tours, classes, np.ones(len(classes)))


def _draw(probabilities: Floats, size: int, rng: np.random.Generator) -> Ints:
    """Shape (size, rows)."""
    uniform = rng.random((size, len(probabilities)))
    classes = np.zeros(uniform.shape, dtype=np.int64)
    for edge in probabilities.cumsum(axis=1).T[:-1]:
        classes += uniform > edge
    return classes


@kernel
def _metropolis(resp: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    rows, count = resp.shape
    homes = resp.argmax(axis=1)
    tours, classes = [], []
    for tour in range(size * rows):
        row = tour % rows
        state = homes[row]
        while True:
            tours.append(tour)
            classes.append(state)
            proposed = int(rng.random() * count)
            if rng.random() * resp[row, state] < resp[row, proposed]:
                state = proposed
            if state == homes[row]:
                break
    return np.array(tours), np.array(classes)
