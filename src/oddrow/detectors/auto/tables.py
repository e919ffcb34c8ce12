"""Two tables for each tree, both of shape (nodes, codes).

Surprise is -log p(code | node), with one row of that code taken out so that a learned row counts as new.
Evidence is -log of the chance that a legitimate row of the node has a code as unlikely as this one.
"""

import numpy as np

from oddrow.core.arrays import Floats, Ints
from oddrow.detectors.auto.curves import envelopes, shrunk, smoothed, tail_surprise
from oddrow.detectors.auto.grid import OPEN_ENDED, Bins, Levels
from oddrow.detectors.auto.growth import DEPTH, SHRINKAGE

_MOST_PLAIN, _HALF_PLAIN_ROWS = 0.8, 300
"""The weight of a node's plain counts against its smoothed ones, and the rows that earn half of it."""
_DENSITY_SHRINKAGE, _LEVEL_SHRINKAGE = SHRINKAGE / 4, SHRINKAGE / 2
"""A density takes less from its parent, whose wider tails would hide errors. A table of levels takes one
more row for each level that it has, as in Witten-Bell smoothing."""
_NO_MASS = 30
"""A tail of e^-30 is lost in the rounding of a sum."""


def bin_tables(bins: Bins, counts: Floats, parents: Ints) -> tuple[Floats, Floats]:
    """The spike and the blank are levels of their own. All other bins together are a third, with a curve."""
    apart = [bins.size - 1] + [bins.spike] * (bins.spike >= 0)
    on_curve = counts.copy()
    on_curve[:, apart] = 0
    on_curve = on_curve[:, :-1].copy()
    rows, curve_rows = counts.sum(axis=1), on_curve.sum(axis=1)
    widths = np.where(np.arange(bins.size - 1) == bins.spike, 1e-9, bins.widths)
    smooth, own, reaches = smoothed(on_curve, bins.places, widths, bins.blurs)

    others = np.maximum(counts - 1, 0)
    # The more rows, the more their plain counts are trusted, which keeps the ties of rounded values.
    plain = (_MOST_PLAIN * curve_rows / (curve_rows + _HALF_PLAIN_ROWS))[:, None]
    on_window = np.maximum(smooth - own, 0)
    mixed = np.column_stack([plain * others[:, :-1] + (1 - plain) * on_window, others[:, -1]])
    mixed[:, apart] = others[:, apart]
    surprise = -np.log(shrunk(mixed, rows - 1, parents, np.full(len(rows), SHRINKAGE)))
    surprise[:, :-1] += np.log(np.maximum(bins.widths / max(bins.widths.min(), 1), 1))

    density = shrunk(smooth, curve_rows, parents, np.full(len(rows), _DENSITY_SHRINKAGE)) / bins.widths
    if bins.spike >= 0:
        density[:, bins.spike] = density[:, [bins.spike - 1, bins.spike + 1]].max(axis=1)
    height = envelopes(density, on_curve, bins.places, reaches)
    along = tail_surprise(height, np.exp(height) * widths)
    # Where the mass has run out, the height still tells the far from the very far.
    fall = height.max(axis=1, keepdims=True) - height
    along = np.where(along < _NO_MASS, along, np.maximum(_NO_MASS, fall))
    parts = _level_tables(np.column_stack([curve_rows, counts[:, apart]]), parents, 1.0)[1]
    evidence = np.column_stack([np.maximum(along, parts[:, :1]), parts[:, 1]])
    evidence[:, apart] = parts[:, 1:]
    return surprise, evidence


def level_tables(levels: Levels, counts: Floats, parents: Ints) -> tuple[Floats, Floats]:
    shared_by = np.ones(levels.size)
    shared_by[levels.own] = max(levels.pooled, 1)
    surprise, evidence = _level_tables(counts, parents, shared_by)
    if levels.own >= OPEN_ENDED:
        evidence[:, levels.own] = evidence[:, levels.own].clip(max=np.log(OPEN_ENDED))
    return surprise, evidence


def _level_tables(counts: Floats, parents: Ints, shared_by: Floats | float) -> tuple[Floats, Floats]:
    rows = counts.sum(axis=1)
    strengths = _LEVEL_SHRINKAGE + np.count_nonzero(counts, axis=1)
    left_out = shrunk(np.maximum(counts - 1, 0), rows - 1, parents, strengths)
    # A level that a node lacks is no rarer in its children: their rows are the same rows again.
    lacking = (counts[parents] <= 1) & (parents >= 0)[:, None]
    for _ in range(DEPTH):
        np.copyto(left_out, left_out[parents], where=lacking)
    each = left_out / shared_by
    mass = shrunk(counts, rows, parents, strengths)
    tail = np.exp(-tail_surprise(each, mass)) - mass + left_out
    return -np.log(each), -np.log(np.maximum(tail, left_out))
