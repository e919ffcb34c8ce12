"""The loops of scoring. Each adds in a fixed order, so that a row's result never depends on its batch."""

import math

import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.compiled import kernel
from oddrow.detectors.rbm.units import GAUSSIAN, LOG_POISSON, POISSON, SOFTMAX, Mask
from oddrow.detectors.scales import standardised

SMALL = 1024
"""Counts below this are looked up. Raw counts beyond it grow on a log scale."""
LOG_FACTORIAL = np.array([math.lgamma(count + 1) for count in range(SMALL)])
COMPRESSED = np.rint(np.log1p(np.arange(SMALL)))


@kernel
def to_cells(
    values: Floats, kinds: Ints, widths: Ints, centres: Floats, spreads: Floats, out: Floats
) -> None:
    """Values of shape (features, rows) as the machine sees them. NaN stays NaN."""
    for j in range(len(values)):
        kind, centre, spread = kinds[j], centres[j], spreads[j]
        last = widths[j] - 1 if kind == SOFTMAX else 1
        for i in range(values.shape[1]):
            x = values[j, i]
            if kind == GAUSSIAN:
                out[j, i] = standardised(x, centre, spread)
            elif kind == POISSON:
                out[j, i] = np.rint(SMALL * (1 + math.log(x / SMALL)) if x > SMALL else x)
            elif kind == LOG_POISSON:
                out[j, i] = COMPRESSED[np.uint32(x)] if 0 <= x < SMALL else np.rint(math.log(1 + x))
            else:
                out[j, i] = last if x > last else x


def project(
    cells: Floats, kinds: Ints, starts: Ints, visible_bias: Floats, weights: Floats
) -> tuple[Floats, Floats, Mask]:
    """Over each row's observed cells, sum_i E_i(x_i) and sum_i u_ik(x_i); and whether any is missing."""
    rows, incomplete = cells.shape[1], np.isnan(cells).any(axis=0)
    energy, drive = np.zeros(rows), np.zeros((weights.shape[1], rows))
    _project(cells, kinds, starts, visible_bias, weights, energy, drive)
    return energy, drive.T.copy(), np.asarray(incomplete)


@kernel
def _project(
    cells: Floats,
    kinds: Ints,
    starts: Ints,
    visible_bias: Floats,
    weights: Floats,
    energy: Floats,
    drive: Floats,
) -> None:
    for j in range(len(cells)):
        kind, unit = kinds[j], starts[j]
        bias, curvature = visible_bias[unit], 0.5 if kind == GAUSSIAN else 0.0
        for i in range(len(energy)):
            x = cells[j, i]
            if math.isnan(x):
                continue
            if kind == SOFTMAX:
                slot = np.uint32(unit + x)
                energy[i] -= visible_bias[slot]
                for k in range(len(drive)):
                    drive[k, i] += weights[slot, k]
            else:
                energy[i] += (curvature * x - bias) * x
                if kind >= POISSON:
                    energy[i] += LOG_FACTORIAL[np.uint32(x)] if 0 <= x < SMALL else math.lgamma(x + 1)
        for k in range(0 if kind == SOFTMAX else len(drive)):
            weight = weights[unit, k]
            for i in range(len(energy)):
                drive[k, i] += 0.0 if math.isnan(cells[j, i]) else weight * cells[j, i]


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
