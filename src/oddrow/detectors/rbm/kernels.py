"""The loops of scoring. Each adds in a fixed order, so that a row's result never depends on its batch."""

import math
from typing import NamedTuple

import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.compiled import kernel
from oddrow.detectors.rbm.units import GAUSSIAN, LOG_POISSON, POISSON, SOFTMAX, Mask

SMALL = 1024
"""Counts below this are looked up. Raw counts beyond it grow on a log scale."""
LOG_FACTORIAL = np.array([math.lgamma(count + 1) for count in range(SMALL)])
COMPRESSED = np.rint(np.log1p(np.arange(SMALL)))


class Pools(NamedTuple):
    """The `pool_surprise` of each category, end to end."""

    surprise: Floats
    starts: Ints
    """Each feature's first entry, and one past the last."""


@kernel
def to_cells(values: Floats, kinds: Ints, widths: Ints, out: Floats) -> None:
    """Fills the lines of the features that are not Gaussian, as the machine sees them. NaN stays NaN."""
    for j in range(len(kinds)):
        kind, given, own = kinds[j], values[j], out[j]
        last = widths[j] - 1 if kind == SOFTMAX else 1
        for i in range(0 if kind == GAUSSIAN else len(given)):
            x = given[i]
            if kind == POISSON:
                own[i] = np.rint(SMALL * (1 + math.log(x / SMALL)) if x > SMALL else x)
            elif kind == LOG_POISSON:
                own[i] = COMPRESSED[np.uint32(x)] if 0 <= x < SMALL else np.rint(math.log(1 + x))
            else:
                own[i] = last if x > last else x


@kernel
def project(
    values: Floats,
    cells: Floats,
    kinds: Ints,
    units: Ints,
    pools: Pools,
    visible_bias: Floats,
    weights: Floats,
    sums: Floats,
    incomplete: Mask,
) -> None:
    """Add E_i(x_i) and each u_ik(x_i) of observed cells to `sums`, and mark the others, which become 0.

    `units` has each feature's first, and `sums` has shape (1 + hidden, rows).
    """
    energy = sums[0]
    for j in range(len(cells)):
        own, kind, unit = cells[j], kinds[j], units[j]
        if kind == SOFTMAX:
            first, last = pools.starts[j], pools.starts[j + 1] - 1
            for i in range(len(own)):
                if math.isnan(own[i]):
                    incomplete[i] = True
                else:
                    slot, level = np.uint32(unit + own[i]), first + values[j, i]
                    energy[i] -= visible_bias[slot]
                    energy[i] += pools.surprise[np.uint32(level if level < last else last)]
                    for k in range(weights.shape[1]):
                        sums[k + 1, i] += weights[slot, k]
            continue
        bias, curvature = visible_bias[unit], 0.5 if kind == GAUSSIAN else 0.0
        for i in range(len(own)):
            incomplete[i] |= math.isnan(own[i])
            own[i] = 0.0 if math.isnan(own[i]) else own[i]
            energy[i] += (curvature * own[i] - bias) * own[i]
        for i in range(len(own) if kind >= POISSON else 0):
            x = own[i]
            energy[i] += LOG_FACTORIAL[np.uint32(x)] if 0 <= x < SMALL else math.lgamma(x + 1)
        for k in range(weights.shape[1]):
            weight, drive = weights[unit, k], sums[k + 1]
            for i in range(len(own)):
                drive[i] += weight * own[i]


def sum_softplus(activation: Floats) -> Floats:
    """sum_k softplus(activation_k) of each row, with one logarithm a row. Good for up to 1,023 terms."""
    activation = np.ascontiguousarray(activation)  # The order of a sum follows the layout.
    factors = 1 + np.exp(-np.abs(activation))
    return np.asarray(np.maximum(activation, 0).sum(axis=1) + np.log(factors.prod(axis=1)))


def product(left: Floats, right: Floats) -> Floats:
    """left @ right. BLAS would round differently for different numbers of rows."""
    out = np.zeros((left.shape[0], right.shape[1]))
    _add_product(np.ascontiguousarray(left), np.ascontiguousarray(right), out)
    return out


@kernel
def _add_product(left: Floats, right: Floats, out: Floats) -> None:
    for i in range(left.shape[0]):
        for j in range(left.shape[1]):
            factor = left[i, j]
            if factor != 0:
                for k in range(right.shape[1]):
                    out[i, k] += factor * right[j, k]
