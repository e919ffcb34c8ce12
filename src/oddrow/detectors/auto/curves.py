"""From the counts of a binned feature in each node to how surprising each bin is there."""

import math

import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.compiled import kernel

_SUSPECT = 0.055
"""The share of a node's rows, in its sparsest bins, that may be faults; more in a small node. The other bins
are established, wherever they lie."""
_QUANTILES = np.array([0.02, 0.1, 0.5, 0.9, 0.98])
_STEEP, _GENTLE = 6.0, 0.65
"""The least fall in log density over one reach: through a bump, and anywhere else."""


@kernel
def smoothed(counts: Floats, places: Floats, widths: Floats, blurs: Floats) -> tuple[Floats, Floats, Floats]:
    """Each node's counts under a Parzen window, the part of them that one row gives its own bin, and the
    distances from the node's median to its 10% and 90% quantiles.
    """
    nodes, bins = counts.shape
    result, own, reaches = np.zeros((nodes, bins)), np.zeros((nodes, bins)), np.ones((nodes, 2))
    window = np.empty(bins)
    for node in range(nodes):
        below = np.cumsum(counts[node])
        if not below[-1]:
            continue
        lowest, low, median, high, highest = np.searchsorted(below, _QUANTILES * below[-1])
        reaches[node, 0] = max(places[median] - places[low], blurs[median])
        reaches[node, 1] = max(places[high] - places[median], blurs[median])
        doubt = 1 + 10 / below[-1]  # A few rows often lie closer together than their kind does.
        reaches[node] *= doubt
        spread = 0.33 * (places[high] - places[low])
        for source in np.flatnonzero(counts[node]):
            # Where many rows end sharply, as the ages of adults do, the window is narrower.
            tail = places[low] - places[lowest] if source < median else places[highest] - places[high]
            sharp = min(spread, max(1.5 * tail, spread / 3)) if below[-1] >= 200 else spread
            bandwidth = sharp * below[-1] ** -0.2 * doubt
            precision = 1 / (5 * max(bandwidth, 0.4 * blurs[source]) ** 2)
            for b in range(bins):  # Student's t with 5 degrees of freedom
                decay = 1 / (1 + (places[b] - places[source]) ** 2 * precision)
                window[b] = widths[b] * decay * decay * decay
            total = window.sum()
            own[node, source] = window[source] / total
            for b in range(bins):
                result[node, b] += counts[node, source] / total * window[b]
    return result, own, reaches


@kernel
def shrunk(counts: Floats, totals: Floats, parents: Ints, strengths: Floats) -> Floats:
    """Each node's probabilities, drawn toward its parent's, and the root's toward equal ones."""
    result = np.empty(counts.shape)
    for node, parent in enumerate(parents):
        for b in range(counts.shape[1]):
            prior = result[parent, b] if node else 1 / counts.shape[1]
            strength = strengths[node] if node else 0.5
            result[node, b] = (counts[node, b] + strength * prior) / (totals[node] + strength)
    return result


@kernel
def envelopes(density: Floats, counts: Floats, places: Floats, reaches: Floats) -> Floats:
    """Log densities that only fall on the way out from the established bins.

    So faults that are alike, and form a small bump beyond a valley, do not vouch for each other.
    """
    nodes, bins = density.shape
    result = np.full((nodes, bins), -np.inf)
    for node in range(nodes):
        rows = counts[node].sum()
        left = rows - min(_SUSPECT * rows + 0.4 * math.sqrt(rows), 0.12 * rows)
        for b in np.argsort(-density[node]):
            lowest_established, left = density[node, b], left - counts[node, b]
            if left <= 0:
                break
        for side, way in enumerate((-1, 1)):
            height, valley, steepest = -np.inf, 0.0, 0.0
            for b in range(bins) if way > 0 else range(bins - 1, -1, -1):
                here = math.log(density[node, b])
                if density[node, b] >= lowest_established:
                    height = valley = steepest = here
                elif height > -np.inf:
                    step = abs(places[b] - places[b - way]) / reaches[node, side]
                    valley, steepest = min(valley, here), steepest - _STEEP * step
                    height -= (_STEEP if here > valley + math.log(1.5) else _GENTLE) * step
                    # A narrow gap, as between orders of 5 and of 10, is no valley however empty it is.
                    height = min(here, max(height, steepest))
                result[node, b] = max(result[node, b], height)
    return result


def tail_surprise(rank: Floats, mass: Floats) -> Floats:
    """-log of the mass, in each node, of the codes that rank no higher than each code."""
    order = np.argsort(rank, axis=1)
    ranked, below = np.take_along_axis(rank, order, 1), np.take_along_axis(mass, order, 1).cumsum(axis=1)
    below[:, :-1][ranked[:, :-1] == ranked[:, 1:]] = np.inf
    tail = np.empty_like(mass)
    np.put_along_axis(tail, order, np.minimum.accumulate(below[:, ::-1], axis=1)[:, ::-1], 1)
    return np.asarray(-np.log(np.maximum(tail / below[:, -1:], 1e-300)))
