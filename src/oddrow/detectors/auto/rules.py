"""Levels that contradict a rule between categories, even where several rows make the same mistake."""

import numpy as np

from oddrow.core.arrays import Bools, Floats, Ints
from oddrow.detectors.auto.grid import OPEN_ENDED

FAULT_RATE = 0.035
"""The most exceptions that a rule can have and still be a rule."""
STRAY_RATE = 0.012
"""The same, for a level that does not belong in a node that has several."""


def contradictions(counts: Floats, parents: Ints, exact: Bools) -> Bools:
    """Shape (nodes, codes). Only `exact` nodes make rules: those reached with no cut in a number."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    broken = _exceptions(counts, parents, exact) | _strays(counts, shares, parents, exact)
    # Where every level is well established, one that is new or occurs once is not just the next of many.
    own = counts.shape[1] - 2
    broken[0, own] = counts[0, own] <= 1 and own < OPEN_ENDED and counts[0].sum() >= max(200, 50 * own)
    for node, parent in enumerate(parents[1:].tolist(), 1):
        broken[node] |= broken[parent] & (shares[node] < 0.2)
    return broken


def _within_chance_of(rate: float, counts: Floats, rows: Floats) -> Bools:
    return np.asarray(counts <= rate * rows + 2 * np.sqrt(rate * rows))


def _exceptions(counts: Floats, parents: Ints, exact: Bools) -> Bools:
    """All but each node's commonest level, if the column follows from others, as currency from country."""
    rows, commonest = counts.sum(axis=1), counts.argmax(axis=1)
    exceptions = rows - counts.max(axis=1)
    ruled = exact & _within_chance_of(FAULT_RATE, exceptions, rows)
    ruled[0] = False
    highest = ruled & ~ruled[parents]
    without_rule = rows[highest] @ (1 - counts[0, commonest[highest]] / rows[0])
    covered, broken = rows[highest].sum(), exceptions[highest].sum()
    follows = (
        covered >= 0.8 * rows[0] and broken <= FAULT_RATE * covered and without_rule >= max(5 * broken, 30)
    )
    return np.asarray((ruled & follows)[:, None] & (np.arange(counts.shape[1]) != commonest[:, None]))


def _strays(counts: Floats, shares: Floats, parents: Ints, exact: Bools) -> Bools:
    """Levels that are at home elsewhere and all but absent here, if few are between absent and usual."""
    rows = counts.sum(axis=1, keepdims=True)
    deepest = exact & ~np.isin(np.arange(len(exact)), parents[exact])
    at_home = (counts * shares)[deepest].sum(axis=0) / np.maximum(counts[deepest].sum(axis=0), 1)
    missed = rows * shares[0] >= np.maximum(10, 3 * counts)
    absent = exact[:, None] & missed & _within_chance_of(STRAY_RATE, counts, rows) & (15 * shares <= at_home)
    absent &= rows * at_home >= 40
    between = ~absent & (shares <= 5 * STRAY_RATE) & (4 * shares <= at_home)
    gap = (counts * between)[deepest].sum() <= (counts * absent)[deepest].sum() / 3 + 1
    return np.asarray(absent & gap)
