"""The loops of scoring. Each adds in a fixed order, so that a row's result never depends on its batch."""

import math

import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.compiled import kernel
from oddrow.detectors.rbm.units import GAUSSIAN, LOG_POISSON, POISSON, SOFTMAX, Mask
from oddrow.detectors.scales import standardise

BLOCK = 512
"""Rows whose running sums fit in the first-level cache."""
SMALL = 1024
"""Counts below this are looked up. Raw counts beyond it grow on a log scale."""
LOG_FACTORIAL = np.array([math.lgamma(count + 1) for count in range(SMALL)])
COMPRESSED = np.rint(np.log1p(np.arange(SMALL)))


@kernel
def to_cells(values: Floats, kind: int, width: int, centre: float, spread: float, out: Floats) -> None:
    """One feature's values as the machine sees them. NaN stays NaN."""
    if kind == GAUSSIAN:
        standardise(values, centre, spread, out)
    elif kind == POISSON:
        for i in range(len(values)):
            x = values[i]
            out[i] = np.rint(SMALL * (1 + math.log(x / SMALL)) if x > SMALL else x)
    elif kind == LOG_POISSON:
        for i in range(len(values)):
            x = values[i]
            out[i] = COMPRESSED[np.uint32(x)] if 0 <= x < SMALL else np.rint(math.log(1 + x))
    else:
        last = width - 1 if kind == SOFTMAX else 1
        for i in range(len(values)):
            out[i] = last if values[i] > last else values[i]


@kernel
def project(
    values: Floats,
    kinds: Ints,
    starts: Ints,
    widths: Ints,
    centres: Floats,
    spreads: Floats,
    visible_bias: Floats,
    weights: Floats,
) -> tuple[Floats, Floats, Mask]:
    """Over each row's observed cells, sum_i E_i(x_i) and sum_i u_ik(x_i); and whether any is missing."""
    features, rows = values.shape
    hidden = weights.shape[1]
    energies, drives, incomplete = np.zeros(rows), np.empty((rows, hidden)), np.zeros(rows, np.bool_)
    for first in range(0, rows, BLOCK):
        size = min(BLOCK, rows - first)
        energy, lacking = energies[first : first + size], incomplete[first : first + size]
        x, drive = np.empty(size), np.zeros((hidden, size))
        for j in range(features):
            kind, unit = kinds[j], starts[j]
            to_cells(values[j, first : first + size], kind, widths[j], centres[j], spreads[j], x)
            if kind == SOFTMAX:
                for i in range(size):
                    if math.isnan(x[i]):
                        lacking[i] = True
                    else:
                        slot = np.uint32(unit + x[i])
                        energy[i] -= visible_bias[slot]
                        for k in range(hidden):
                            drive[k, i] += weights[slot, k]
                continue
            bias, curvature = visible_bias[unit], 0.5 if kind == GAUSSIAN else 0.0
            for i in range(size):
                lacking[i] |= math.isnan(x[i])
                x[i] = 0.0 if math.isnan(x[i]) else x[i]
                energy[i] += (curvature * x[i] - bias) * x[i]
            if kind >= POISSON:
                for i in range(size):
                    energy[i] += (
                        LOG_FACTORIAL[np.uint32(x[i])] if 0 <= x[i] < SMALL else math.lgamma(x[i] + 1)
                    )
            for k in range(hidden):
                weight, total = weights[unit, k], drive[k]
                for i in range(size):
                    total[i] += weight * x[i]
        for i in range(size):
            for k in range(hidden):
                drives[first + i, k] = drive[k, i]
    return energies, drives, incomplete


@kernel
def sum_softplus(activation: Floats) -> Floats:
    """sum_k softplus(activation_k) of each row, with one logarithm a row. Good for up to 1,023 terms."""
    out = np.empty(len(activation))
    for i in range(len(activation)):
        linear, factors = 0.0, 1.0
        for k in range(activation.shape[1]):
            linear += max(activation[i, k], 0.0)
            factors *= 1 + math.exp(-abs(activation[i, k]))
        out[i] = linear + math.log(factors)
    return out


@kernel
def product(left: Floats, right: Floats) -> Floats:
    """left @ right. BLAS would round differently for different numbers of rows."""
    out = np.zeros((left.shape[0], right.shape[1]))
    for i in range(left.shape[0]):
        for j in range(left.shape[1]):
            factor = left[i, j]
            if factor != 0:
                for k in range(right.shape[1]):
                    out[i, k] += factor * right[j, k]
    return out
