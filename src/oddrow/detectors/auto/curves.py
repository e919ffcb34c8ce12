"""From the counts of a binned feature in each node to how surprising each bin is there."""

import math

import numpy as np

from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.detectors.compiled import kernel

_SUSPECT, _SUSPECT_NOISE, _MOST_SUSPECT = 0.055, 0.4, 0.12
"""Of a node's n rows, the 0.055 n + 0.4 sqrt(n) in its sparsest bins may be faults, but at most 12%. The
other bins are established. More would expose larger clusters of errors, but also small legitimate groups."""
_QUANTILES = np.array([0.02, 0.1, 0.5, 0.9, 0.98])
"""A node's reach on each side is from its median to the inner pair, and its tail from there to the outer."""
_STEEP, _GENTLE = 6.0, 0.65
"""The least fall in log density over one reach: through a bump, and anywhere else. An exponential tail falls
by 1.6, so the gentle slope spares tails that are a good deal heavier."""
_BUMP = math.log(1.5)
"""A bump rises by half above the valley before it. A smaller rise is taken for noise."""
_FEW_ROWS = 10
"""The spread of few rows is often too small, so it is widened by 10 / n: doubled for ten rows."""
_SPREAD = 0.33
"""Of the 10% to 90% range, which is 2.56 standard deviations. So it is near the 0.9 of Silverman's rule."""
_SHARP_ROWS, _SHARP_TAILS, _MOST_NARROWING = 200, 1.5, 3
"""Where so many rows end sharply, as the ages of adults do, the spread is cut to 1.5 tails, by at most 3."""
_LEAST_BANDWIDTH = 0.4
"""Of a bin's resolution, so that a node with one value still gives its neighbours some probability."""
_FREEDOM = 5
"""The window is Student's t, which has heavy tails. With 5 degrees of freedom its power is a plain cube."""
_ROOT_PRIOR = 0.5
"""Rows, spread over all codes, so that none has probability 0."""


def smoothed(counts: Floats, places: Floats, widths: Floats, blurs: Floats) -> tuple[Floats, Floats, Floats]:
    """Each node's counts under a Parzen window, the part of them that one row gives its own bin, and the
    distances from the node's median to its 10% and 90% quantiles.
    """
    below = counts.cumsum(axis=1)
    rows = np.maximum(below[:, -1:], 1)
    bins = (below >= _QUANTILES[:, None, None] * rows).argmax(axis=2, keepdims=True)
    (lowest, low, median, high, highest), middle = places[bins], bins[2]
    widening = 1 + _FEW_ROWS / rows
    reaches = np.maximum(np.hstack([median - low, high - median]), blurs[middle]) * widening
    spread = _SPREAD * (high - low)
    tail = np.where(np.arange(len(places)) < middle, low - lowest, highest - high)
    narrowed = np.minimum(spread, np.maximum(_SHARP_TAILS * tail, spread / _MOST_NARROWING))
    sharp = np.where(rows >= _SHARP_ROWS, narrowed, spread)
    # Silverman's rule: the bandwidth falls with the fifth root of the rows.
    bandwidths = np.maximum(sharp * rows**-0.2 * widening, _LEAST_BANDWIDTH * blurs)
    result, own = np.zeros((2, *counts.shape))
    _add_windows(counts, places, widths, bandwidths, np.empty(len(places)), result, own)
    return result, own, np.where(below[:, -1:] > 0, reaches, 1)


@kernel
def _add_windows(
    counts: Floats,
    places: Floats,
    widths: Floats,
    bandwidths: Floats,
    window: Floats,
    result: Floats,
    own: Floats,
) -> None:
    for node in range(len(counts)):
        for source in range(len(places)):
            if counts[node, source]:
                bandwidth, place, total = bandwidths[node, source], places[source], 0.0
                precision = 1 / (_FREEDOM * (bandwidth * bandwidth))
                for b in range(len(places)):
                    decay = 1 / (1 + (places[b] - place) * (places[b] - place) * precision)
                    window[b] = widths[b] * decay * decay * decay
                for b in range(len(places)):
                    total += window[b]
                own[node, source], weight = window[source] / total, counts[node, source] / total
                for b in range(len(places)):
                    result[node, b] += weight * window[b]


def shrunk(counts: Floats, totals: Floats, parents: Ints, strengths: Floats) -> Floats:
    """Each node's probabilities, drawn toward its parent's, and the root's toward equal ones."""
    result = counts.copy()
    result[0] = (counts[0] + _ROOT_PRIOR / counts.shape[1]) / (totals[0] + _ROOT_PRIOR)
    _shrink(result, totals, parents, strengths)
    return result


@kernel
def _shrink(table: Floats, totals: Floats, parents: Ints, strengths: Floats) -> None:
    for node in range(1, len(parents)):
        parent, strength, total = parents[node], strengths[node], totals[node]
        for b in range(table.shape[1]):
            table[node, b] = (table[node, b] + strength * table[parent, b]) / (total + strength)


def envelopes(density: Floats, counts: Floats, places: Floats, reaches: Floats) -> Floats:
    """Log densities that only fall on the way out from the established bins.

    So faults that are alike, and form a small bump beyond a valley, do not make each other look usual.
    """
    nodes, order = np.arange(len(density))[:, None], np.argsort(-density, axis=1)
    denser = counts[nodes, order].cumsum(axis=1)
    rows = denser[:, -1:]
    established = rows - np.minimum(_SUSPECT * rows + _SUSPECT_NOISE * np.sqrt(rows), _MOST_SUSPECT * rows)
    least = density[nodes, order[nodes, (denser >= established).argmax(axis=1, keepdims=True)]]
    result = np.full(density.shape, -np.inf)
    _descend(np.log(density), density >= least, places, reaches, result)
    return result


@kernel
def _descend(log_density: Floats, established: Bools, places: Floats, reaches: Floats, out: Floats) -> None:
    for node in range(len(out)):
        for side in range(2):
            height, valley, steepest = -math.inf, 0.0, 0.0
            for step in range(len(places)):
                b = step if side else len(places) - 1 - step
                here = log_density[node, b]
                if established[node, b]:
                    height = valley = steepest = here
                elif height > -math.inf:
                    distance = abs(places[b] - places[b - 1 if side else b + 1]) / reaches[node, side]
                    valley, steepest = min(valley, here), steepest - _STEEP * distance
                    height -= (_STEEP if here > valley + _BUMP else _GENTLE) * distance
                    # A narrow gap, as between orders of 5 and of 10, is no valley however empty it is.
                    height = min(here, max(height, steepest))
                out[node, b] = max(out[node, b], height)


def tail_surprise(rank: Floats, mass: Floats) -> Floats:
    """-log of the mass, in each node, of the codes that rank no higher than each code."""
    order = np.argsort(rank, axis=1) + rank.shape[1] * np.arange(len(rank))[:, None]
    ranked, below = rank.take(order), mass.take(order).cumsum(axis=1)
    below[:, :-1][ranked[:, :-1] == ranked[:, 1:]] = np.inf
    tail = np.empty(mass.shape)
    tail.put(order, np.minimum.accumulate(below[:, ::-1], axis=1)[:, ::-1])
    return np.asarray(-np.log(np.maximum(tail / below[:, -1:], 1e-300)))
