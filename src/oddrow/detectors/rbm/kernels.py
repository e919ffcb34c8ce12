"""The loops of scoring. Each adds in a fixed order, so that a row's result never depends on its batch."""

import math

import numpy as np

from oddrow.core.arrays import Floats
from oddrow.detectors.compiled import kernel
from oddrow.detectors.rbm.units import GAUSSIAN, LOG_POISSON, POISSON, SOFTMAX, Mask

SMALL = 1024
"""Counts below this are looked up. Raw counts beyond it grow on a log scale."""
LOG_FACTORIAL = np.array([math.lgamma(count + 1) for count in range(SMALL)])
COMPRESSED = np.rint(np.log1p(np.arange(SMALL)))


@kernel
def to_cells(values: Floats, kind: int, width: int, out: Floats) -> None:
    """The values of a feature that is not Gaussian as the machine sees them. NaN stays NaN."""
    last = width - 1 if kind == SOFTMAX else 1
    for i in range(len(values)):
        x = values[i]
        if kind == POISSON:
            out[i] = np.rint(SMALL * (1 + math.log(x / SMALL)) if x > SMALL else x)
        elif kind == LOG_POISSON:
            out[i] = COMPRESSED[np.uint32(x)] if 0 <= x < SMALL else np.rint(math.log(1 + x))
        else:
            out[i] = last if x > last else x


@kernel
def project(
    cells: Floats,
    kind: int,
    unit: int,
    visible_bias: Floats,
    weights: Floats,
    energy: Floats,
    drive: Floats,
    incomplete: Mask,
) -> None:
    """Add E_i(x_i) and u_ik(x_i) of one feature's observed cells, and mark the others, which become 0.

    `unit` is the feature's first, and `drive` has shape (hidden, rows).
    """
    if kind == SOFTMAX:
        for i in range(len(cells)):
            if math.isnan(cells[i]):
                incomplete[i] = True
            else:
                slot = np.uint32(unit + cells[i])
                energy[i] -= visible_bias[slot]
                for k in range(len(drive)):
                    drive[k, i] += weights[slot, k]
        return
    bias, curvature = visible_bias[unit], 0.5 if kind == GAUSSIAN else 0.0
    for i in range(len(cells)):
        incomplete[i] |= math.isnan(cells[i])
        cells[i] = 0.0 if math.isnan(cells[i]) else cells[i]
        energy[i] += (curvature * cells[i] - bias) * cells[i]
    if kind >= POISSON:
        for i in range(len(cells)):
            x = cells[i]
            energy[i] += LOG_FACTORIAL[np.uint32(x)] if 0 <= x < SMALL else math.lgamma(x + 1)
    for k in range(len(drive)):
        weight = weights[unit, k]
        for i in range(len(cells)):
            drive[k, i] += weight * cells[i]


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
